"""`streamdetect notify`: carry the alert topic to people."""

from typing import Annotated

import typer

from streamdetect.cli.options import Config, Overrides


def command(
    config: Config = None,
    overrides: Overrides = None,
    until_end: Annotated[bool, typer.Option("--until-end", help="Deliver what the topic holds, and stop.")] = False,
) -> None:
    """Deliver the alert topic to Alertmanager, chat, mail, pagers and webhooks."""
    from streamdetect.kafka.notifier import notify
    from streamdetect.settings import load_settings

    notify(load_settings(config, overrides=overrides or ()), until_end=until_end)
