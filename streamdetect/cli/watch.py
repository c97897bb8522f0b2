"""`streamdetect watch`: follow the alert topic."""

from typing import Annotated

import typer

from streamdetect.cli.options import Config, Overrides
from streamdetect.cli.terminal import AlertPrinter, say


def command(
    config: Config = None,
    overrides: Overrides = None,
    from_start: Annotated[bool, typer.Option("--from-start", help="Begin with the oldest alert still kept.")] = False,
    until_end: Annotated[bool, typer.Option("--until-end", help="Print what the topic holds, and stop.")] = False,
) -> None:
    """Print alerts as workers commit them: a table on a terminal, JSON Lines otherwise."""
    import msgspec

    from streamdetect.alerts import Alert
    from streamdetect.kafka.streams import follow
    from streamdetect.kafka.topics import connect
    from streamdetect.settings import load_settings

    printer = AlertPrinter()
    with connect(load_settings(config, overrides=overrides or ())) as topics:
        topics.require(topics.alerts, "alert_topic")
        say(f"Watching {topics.alerts!r}.")
        for poll in follow(topics, topics.alerts, from_start=from_start or until_end, until_end=until_end):
            alerts = []
            for partition, messages in poll.items():
                for index, value in enumerate(messages.values):
                    try:
                        alerts.append(Alert.from_json(value or b""))
                    except msgspec.DecodeError, UnicodeError:
                        say(f"Offset {messages.offset(index)} of partition {partition} is not an alert.")
            printer.print(sorted(alerts, key=lambda alert: alert.time))
