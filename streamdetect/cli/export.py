"""`streamdetect export`: a group's models as a state file."""

from pathlib import Path
from typing import Annotated

import typer

from streamdetect.cli.options import Config, Overrides, check_outputs
from streamdetect.cli.run import AcceptGap
from streamdetect.cli.terminal import say


def command(
    state: Annotated[Path, typer.Argument(help="The file to write, for `seed` or `replay --load-state`.")],
    config: Config = None,
    overrides: Overrides = None,
    accept_gap: AcceptGap = False,
) -> None:
    """Save a Kafka group's models as they were at its last commits."""
    from streamdetect.kafka.state.transfer import export
    from streamdetect.kafka.topics import connect
    from streamdetect.settings import load_settings

    check_outputs([config], [state])
    settings = load_settings(config, overrides=overrides or ())
    with connect(settings) as topics:
        detector = export(topics, settings, accept_gap=accept_gap)
    detector.save(state)
    say(f"Saved {detector.census().sensors:,} sensors to {state}.")
