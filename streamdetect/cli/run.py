"""`streamdetect run`: the Kafka worker."""

from typing import Annotated

import typer

from streamdetect.cli.options import Config, Overrides
from streamdetect.service.signals import stop_requested

AcceptGap = Annotated[
    bool,
    typer.Option("--accept-gap", help="Go on where input, offsets or snapshots have been lost, instead of stopping."),
]


def command(
    config: Config = None,
    overrides: Overrides = None,
    accept_gap: AcceptGap = False,
    until_end: Annotated[bool, typer.Option("--until-end", help="Stop once nothing is left to read.")] = False,
) -> None:
    """Detect anomalies in a Kafka topic. More copies with the same group_id share the partitions."""
    stop_requested()  # before the slow imports: a container's first process would not notice a signal
    from streamdetect.kafka.worker import Worker, watch_config

    Worker(watch_config(config, overrides or []), accept_gap=accept_gap, until_end=until_end).run()
