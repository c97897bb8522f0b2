"""`streamdetect run`: the Kafka worker."""

from pathlib import Path
from typing import Annotated

import typer

Config = Annotated[Path | None, typer.Option("--config", "-c", help="The configuration file (TOML).")]
AcceptGap = Annotated[
    bool,
    typer.Option("--accept-gap", help="Go on where input, offsets or snapshots have been lost, instead of stopping."),
]


def command(
    config: Config = None,
    accept_gap: AcceptGap = False,
    until_end: Annotated[bool, typer.Option("--until-end", help="Stop once nothing is left to read.")] = False,
) -> None:
    """Detect anomalies in a Kafka topic. More copies with the same group_id share the partitions."""
    from streamdetect.kafka.worker import Worker

    Worker(config, accept_gap=accept_gap, until_end=until_end).run()
