"""The `[input]` section: where a message or a table holds the sensor, the time and the channels."""

from streamdetect.settings.base import Section


class InputSettings(Section):
    """How messages and files become readings."""

    sensor: str | tuple[str, ...] | None = None
    """Dotted path or column that names the sensor; a list joins several."""
    time: str | None = None
    """Dotted path or column that holds the time."""
