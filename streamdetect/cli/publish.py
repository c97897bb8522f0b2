"""`streamdetect publish`: a recording onto the input topic."""

from functools import cache
from typing import Annotated

import typer

from streamdetect.cli.options import Config, Files, Overrides, Sensor
from streamdetect.cli.terminal import say, say_choices

Partitions = Annotated[int | None, typer.Option(min=1, help="Create the input topic with this many, if it is missing.")]
_USUAL_PARTITIONS = 6


def command(
    files: Files,
    config: Config = None,
    overrides: Overrides = None,
    speed: Annotated[
        float | None, typer.Option(min=1e-6, help="Pace it at this many times real time, instead of at once.")
    ] = None,
    sensor: Sensor = None,
    partitions: Partitions = None,
) -> None:
    """Send recordings to the input topic in time order, keyed by sensor or peer group. A missing topic is created."""
    from streamdetect.formats.recordings import Recording
    from streamdetect.kafka.rekeying.grouping import Grouping
    from streamdetect.kafka.streams import publish
    from streamdetect.kafka.topics import connect
    from streamdetect.settings import load_settings

    settings = load_settings(config, overrides=overrides or ())
    recording = Recording(files, settings, sensor=sensor)
    recording.load()
    say_choices(recording)
    with connect(settings) as topics:
        topics.ensure(topics.input, partitions or _USUAL_PARTITIONS)
        sent = sum(publish(topics, recording.batches(), speed, cache(Grouping.of(settings).key)))
    say(f"Published {sent:,} readings to {topics.input!r}.")
    report_rejected(recording.rejected)


def report_rejected(rejected: dict[str, int]) -> None:
    from streamdetect.formats.reasons import advice

    for reason, count in rejected.items():
        say(f"Left out {count:,} as {reason}: {advice(reason)}.")
