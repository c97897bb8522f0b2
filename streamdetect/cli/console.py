"""`streamdetect console`: the live page of a Kafka group."""

from streamdetect.cli.options import Config, Overrides


def command(config: Config = None, overrides: Overrides = None) -> None:
    """Serve a live page of the open incidents and every sensor's readings, with buttons to mute, relearn and accept."""
    from streamdetect.kafka.console import console
    from streamdetect.settings import load_settings

    console(load_settings(config, overrides=overrides or ()))
