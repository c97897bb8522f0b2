"""What a sensor is placed by: the name of its peer group, or else its own."""

from typing import Self

import msgspec

from streamdetect.settings import Settings
from streamdetect.settings.model import matching


class Grouping(msgspec.Struct, frozen=True, tag="peers"):
    """All that the settings say about `peers`: under `[defaults]`, and for each pattern."""

    default: str | None = None
    patterns: dict[str, str | None] = {}

    @classmethod
    def of(cls, settings: Settings) -> Self:
        patterns = {name: table.peers for name, table in settings.sensors.items() if "peers" in table.model_fields_set}
        return cls(settings.defaults.peers, patterns)

    def __bool__(self) -> bool:
        return bool(self.default or self.patterns)

    def is_group(self, name: str) -> bool:
        return name == self.default or name in self.patterns.values()

    def key(self, sensor: str) -> str:
        if not self or self.is_group(sensor):
            return sensor
        patterns = matching(self.patterns, sensor)
        return (self.patterns[patterns[-1]] if patterns else self.default) or sensor
