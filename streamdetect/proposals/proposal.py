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
    for_all: bool = False
    """It belongs under `[defaults]`."""

    def paths(self) -> list[tuple[str, ...]]:
        """Where it goes in the configuration."""
        tables = [("defaults",)] if self.for_all else [("sensors", name) for name in self.sensors]
        within = () if self.channel is None else ("channels", self.channel)
        return [(*table, *within, self.setting) for table in tables]

    @property
    def hint(self) -> str:
        """To be shown with the first of its sensors."""
        return f"{self.reason}; set {self.setting} = {as_toml(self.value)}"
