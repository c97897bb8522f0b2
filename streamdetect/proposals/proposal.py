"""One setting that the readings suggest."""

from typing import Any, NamedTuple

from streamdetect.settings.explaining import as_toml


class Proposal(NamedTuple):
    sensors: list[str]
    """The sensors that show it."""
    channel: str | None
    setting: str
    value: Any
    reason: str
    pattern: str | None = None
    """One table stands for them all: that of this pattern, or `[defaults]` for `*`."""

    def paths(self) -> list[tuple[str, ...]]:
        """Where it goes in the configuration."""
        names = [self.pattern] if self.pattern else self.sensors
        tables = [("defaults",) if name == "*" else ("sensors", name) for name in names]
        within = () if self.channel is None else ("channels", self.channel)
        return [(*table, *within, self.setting) for table in tables]

    @property
    def hint(self) -> str:
        """To be shown with the first of its sensors."""
        return f"{self.reason}; set {self.setting} = {as_toml(self.value)}"
