"""`streamdetect publish`: a recording onto the input topic."""

from pathlib import Path
from typing import Annotated

import typer

from streamdetect.cli.run import Config

Partitions = Annotated[int | None, typer.Option(min=1, help="Create the input topic with this many, if it is missing.")]
_USUAL_PARTITIONS = 6


def command(
    files: Annotated[list[Path], typer.Argument(help="Recordings, as for `replay`.")],
    config: Config = None,
    speed: Annotated[
        float | None, typer.Option(min=1e-6, help="Pace it at this many times real time, instead of at once.")
    ] = None,
    sensor: Annotated[str | None, typer.Option(help="The name for a file that has no sensor column.")] = None,
    partitions: Partitions = None,
) -> None:
    """Send recordings to the input topic in time order, keyed by sensor. A missing topic is created."""
    from streamdetect.formats.recordings import Recording
    from streamdetect.kafka.streams import publish
    from streamdetect.kafka.topics import connect
    from streamdetect.settings import load_settings

    settings = load_settings(config)
    recording = Recording(files, settings, sensor=sensor)
    with connect(settings) as topics:
        topics.ensure(topics.input, partitions or _USUAL_PARTITIONS)
        sent = sum(publish(topics, recording.batches(), speed))
    for choice in recording.choices:
        typer.echo(choice, err=True)
    typer.echo(f"Published {sent:,} readings to {topics.input!r}.", err=True)
    report_rejected(recording.rejected)


def report_rejected(rejected: dict[str, int]) -> None:
    from streamdetect.kafka.dead_letters import remedy

    for reason, count in rejected.items():
        typer.echo(f"Left out {count:,} as {reason}: {remedy(reason)}.", err=True)
