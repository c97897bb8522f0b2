"""The whole configuration, and which of its tables speaks for a sensor or a channel."""

import re
from collections.abc import Collection, Mapping
from datetime import timedelta
from fnmatch import fnmatchcase, translate
from functools import cached_property
from typing import Any, Self, cast

from pydantic import Field, model_validator

from streamdetect.settings.base import Section
from streamdetect.settings.console import ConsoleSettings
from streamdetect.settings.input import InputSettings
from streamdetect.settings.kafka import KafkaSettings
from streamdetect.settings.notify import NotifySettings
from streamdetect.settings.operations import OperationsSettings
from streamdetect.settings.rules import ChannelRules, Limits, SensorRules, SensorTable, TimeWindow

Layers = list[tuple[tuple[str, ...], ChannelRules]]
_OF_MEMBERS = {
    "peers",
    "counter",
    "derived",
    "drivers",
    "valid_range",
    "missing_values",
    "window",
    "lateness",
    "silent_after",
}


def as_glob(pattern: str) -> str:
    # Only * and ? are wildcards: brackets are common in real names.
    return pattern.replace("[", "[[]")


def is_pattern(text: str) -> bool:
    return "*" in text or "?" in text


def matched_by(pattern: str, names: Collection[str]) -> list[str]:
    if not is_pattern(pattern):
        return [pattern] if pattern in names else []
    return list(filter(re.compile(translate(as_glob(pattern))).match, names))


def matching(patterns: Mapping[str, object], name: str) -> list[str]:
    """The patterns that match `name`, least specific first, whatever their order in the file."""

    def specificity(pattern: str) -> tuple[bool, int, int, str]:
        return pattern == name, len(pattern.replace("*", "").replace("?", "")), -pattern.count("*"), pattern

    wild = (each for each in patterns if each == name or is_pattern(each))
    return sorted((each for each in wild if fnmatchcase(name, as_glob(each))), key=specificity)


class Settings(Section):
    """Everything that can be configured. `Settings()` holds the defaults; `load_settings` reads a file."""

    kafka: KafkaSettings = Field(default_factory=KafkaSettings.model_construct)
    operations: OperationsSettings = Field(default_factory=OperationsSettings.model_construct)
    notify: NotifySettings = Field(default_factory=NotifySettings.model_construct)
    console: ConsoleSettings = Field(default_factory=ConsoleSettings.model_construct)
    input: InputSettings = Field(default_factory=InputSettings.model_construct)
    limits: Limits = Field(default_factory=Limits.model_construct)
    defaults: SensorTable = Field(default_factory=SensorTable.model_construct)
    sensors: dict[str, SensorTable] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _no_circle_of_drivers(self) -> Self:
        from streamdetect.settings.drivers import refuse_circles

        refuse_circles(self)
        return self

    @cached_property
    def _wild(self) -> dict[str, SensorTable]:
        """Kept apart, since `tune` may write a table for each of thousands of sensors."""
        return {pattern: table for pattern, table in self.sensors.items() if is_pattern(pattern)}

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        copy = super().model_copy(update=update, deep=deep)
        vars(copy).pop("_wild", None)  # it may have other sensors
        return copy

    def layers(self, sensor: str, channel: str | None = None) -> Layers:
        """The tables that apply, each with its path, weakest first.

        A more specific sensor pattern beats a less specific one, and a channel's table beats any sensor's.
        """
        tables: list[tuple[tuple[str, ...], SensorTable]] = [(("defaults",), self.defaults)]
        possible = self._wild | {sensor: self.sensors[sensor]} if sensor in self.sensors else self._wild
        tables += [(("sensors", pattern), possible[pattern]) for pattern in matching(possible, sensor)]
        layers: Layers = list(tables)
        for path, table in tables:
            for pattern in matching(table.channels, channel) if channel is not None else ():
                layers.append(((*path, "channels", pattern), table.channels[pattern]))
        return layers

    def for_sensor(self, sensor: str) -> SensorRules:
        return _merge(SensorRules, self.layers(sensor))

    def peer_groups(self) -> dict[str, str | None]:
        """Each group, with the first pattern that names it; None stands for `[defaults]`."""
        tables = [(None, self.defaults), *sorted(self.sensors.items())]
        return {table.peers: pattern for pattern, table in reversed(tables) if table.peers}

    def as_group(self, name: str) -> Settings:
        """Settings under which a peer group is judged: its members', less what was done to their values already."""
        pattern = self.peer_groups()[name]
        members = matching(self.sensors, pattern) if pattern is not None else []
        tables = [self.sensors[each] for each in [*members, *[name] * (name in self.sensors)]]
        # Of patterns that match every name, the shorter is the stronger.
        layers = {"*" * (len(tables) - place): _for_group(table) for place, table in enumerate(tables)}
        return Settings.model_construct(limits=self.limits, defaults=_for_group(self.defaults), sensors=layers)

    def for_channel(self, sensor: str, channel: str) -> ChannelRules:
        return _merge(ChannelRules, self.layers(sensor, channel))

    def quiet_seconds(self) -> float:
        """How long an input must be quiet before no reading can be due for anything that a detector holds."""
        tables = [self.defaults, *self.sensors.values()]
        steps = (table.window.stride for table in tables if isinstance(table.window, TimeWindow))
        longest = max(table.lateness for table in tables) + max(steps, default=timedelta(0))
        return (longest + self.kafka.quiet_after).total_seconds()

    def detection(self) -> dict[str, Any]:
        """What shapes detection, as plain data that `Settings.model_validate` reads. It holds no credentials."""
        return self.model_dump(mode="json", include={"limits", "defaults", "sensors"}, exclude_unset=True)


def _for_group[Rules: ChannelRules](table: Rules) -> Rules:
    kept = {key: getattr(table, key) for key in table.model_fields_set - _OF_MEMBERS}
    if "channels" in kept:
        kept["channels"] = {name: _for_group(rules) for name, rules in kept["channels"].items()}
    return cast(Rules, type(table).model_construct(**kept))


def _merge[Rules: ChannelRules](rules: type[Rules], layers: Layers) -> Rules:
    chosen = {key: getattr(table, key) for _, table in layers for key in table.model_fields_set}
    chosen["labels"] = {name: value for _, table in layers for name, value in getattr(table, "labels", {}).items()}
    known = {key: value for key, value in chosen.items() if key in rules.model_fields}
    return cast(Rules, rules.model_construct(**known))
