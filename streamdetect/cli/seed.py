"""`streamdetect seed`: warm-start a group from saved state."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from streamdetect.cli.options import Config, Overrides
from streamdetect.cli.publish import Partitions
from streamdetect.cli.terminal import say


def command(
    state: Annotated[Path, typer.Argument(help="From `replay --save-state` or `export`.")],
    config: Config = None,
    overrides: Overrides = None,
    partitioner: Annotated[
        Literal["murmur2", "crc32", "fnv1a"],
        typer.Option(help="The producers' partitioner: Java's, librdkafka's or Sarama's. If wrong, input is re-keyed."),
    ] = "murmur2",
    after: Annotated[str | None, typer.Option(metavar="GROUP", help="Start where this group stopped reading.")] = None,
    partitions: Partitions = None,
) -> None:
    """Give a new Kafka group models that have already learned, so that it is useful at once."""
    from streamdetect.detector import Detector
    from streamdetect.kafka.state.transfer import seed
    from streamdetect.kafka.topics import connect
    from streamdetect.settings import load_settings

    settings = load_settings(config, overrides=overrides or ())
    detector = Detector.load(state)
    with connect(settings) as topics:
        if partitions:
            topics.ensure(topics.input, partitions)
        seed(topics, settings, detector, partitioner, after)
    sensors, group = detector.census().sensors, settings.kafka.group_id
    say(f"Seeded {group!r} with {sensors:,} sensors in {topics.partitions} partitions.")
