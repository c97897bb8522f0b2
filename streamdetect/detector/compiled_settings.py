"""Settings turned into the records that the core reads. Sensors that match the same tables share them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

import numpy as np

from streamdetect.core.cleaning.derived import OPERATIONS
from streamdetect.core.compiling.records import zeros
from streamdetect.core.config import AUTO, ChannelConfig, Config, Instruction, SensorConfig, Span
from streamdetect.core.evidence.views import TABLE, VIEW_CONFIGS, features_in
from streamdetect.core.params import DRIVERS, LEAST_READINGS, NEW_NORMAL_AFTER
from streamdetect.core.units import NEVER
from streamdetect.detector.pool import Pool
from streamdetect.detector.spans import Spans, holiday_spans, pauses, zone_offsets
from streamdetect.detector.times import micros
from streamdetect.settings import ChannelRules, SensorRules, Settings
from streamdetect.settings.expressions import compile_expression
from streamdetect.settings.model import is_pattern, matching
from streamdetect.settings.rules import TimeWindow

_DIRECTIONS = {"both": 0.0, "up": 1.0, "down": -1.0}


@dataclass(slots=True)
class SensorGroup:
    """The rules of all the sensors that match one set of patterns."""

    index: int
    rules: SensorRules
    example: str
    settings: Settings
    is_peer_group: bool
    channels: dict[str, tuple[int, ChannelRules]] = field(default_factory=dict)

    def with_derived(self, channels: Iterable[str]) -> list[str]:
        return list(dict.fromkeys([*channels, *self.rules.derived]))


class CompiledSettings:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.groups: list[SensorGroup] = []
        self.names: list[str] = []
        self.numbers: dict[str, int] = {}
        self._wildcards = {pattern: None for pattern in settings.sensors if is_pattern(pattern)}
        self.peer_groups = settings.peer_groups()
        self._by_patterns: dict[tuple[str, ...], SensorGroup] = {}
        self._span_rows: dict[Spans, tuple[int, int]] = {}
        self._sensors, self._channels = Pool(zeros(SensorConfig, 0)), Pool(zeros(ChannelConfig, 0))
        self._spans, self._programs = Pool(zeros(Span, 0)), Pool(zeros(Instruction, 0))

    def tables(self) -> Config:
        return Config(self._sensors.rows, self._channels.rows, VIEW_CONFIGS, self._spans.rows, self._programs.rows)

    def number(self, channel: str) -> int:
        """The number that stands for a channel's name in the core."""
        if channel not in self.numbers:
            self.numbers[channel] = len(self.names)
            self.names.append(channel)
        return self.numbers[channel]

    def group(self, sensor: str) -> SensorGroup:
        patterns = tuple(matching(self._wildcards, sensor)) if self._wildcards else ()
        if sensor in self.settings.sensors:
            patterns += (sensor,)
        if is_group := sensor in self.peer_groups:
            patterns = ("", "", sensor)
        if patterns not in self._by_patterns:
            settings = self.settings.as_group(sensor) if is_group else self.settings
            rules = settings.for_sensor(sensor)
            fields = self._sensor_fields(rules) | ({"is_group": True, "silent_after": NEVER} if is_group else {})
            group = SensorGroup(_add(self._sensors, fields), rules, sensor, settings, is_group)
            self.groups.append(group)
            self._by_patterns[patterns] = group
        return self._by_patterns[patterns]

    def channel(self, group: SensorGroup, name: str) -> tuple[int, ChannelRules]:
        if name not in group.channels:
            rules = group.settings.for_channel(group.example, name)
            group.channels[name] = _add(self._channels, self._channel_fields(group.rules, rules, name)), rules
        return group.channels[name]

    def _sensor_fields(self, rules: SensorRules) -> dict[str, Any]:
        window, expiry = rules.window, self.settings.limits.idle_expiry
        once, weekly = pauses(rules)
        return {
            "lateness": micros(rules.lateness),
            "capacity": 2 + (rules.lateness_capacity if rules.lateness else 0),  # a suspect and a newcomer fit too
            "panes": window.size // window.stride if isinstance(window, TimeWindow) else window,
            "stride": micros(window.stride) if isinstance(window, TimeWindow) else 0,
            **{name: _both(rules, name) for name in LEAST_READINGS},
            "impatient": rules.new_normal_after == "auto",
            "min_duration": micros(rules.min_duration),
            "silent_after": _length(rules.silent_after, never=NEVER),
            "idle_expiry": _length(expiry or "never", never=NEVER),
            "cycle": _length(rules.cycle, never=0),
            "epanechnikov": rules.kernel == "epanechnikov",
            "multivariate": "multivariate" in rules.models,
            "daily": "day" in rules.seasons,
            "weekly": "week" in rules.seasons,
            "offsets": self._rows_of(zone_offsets(rules.timezone)),
            "holidays": self._rows_of(holiday_spans(rules.holidays, rules.timezone)),
            "pauses": self._rows_of(once),
            "weekly_pauses": self._rows_of(weekly),
        }

    def _channel_fields(self, sensor: SensorRules, rules: ChannelRules, name: str) -> dict[str, Any]:
        lowest, highest = rules.valid_range or (-math.inf, math.inf)
        least, missing = rules.min_deviation, rules.missing_values
        drivers = [self.number(driver) for driver in rules.drivers_of(name)]
        return {
            "views": _views(sensor, rules),
            "features": features_in(_views(sensor, rules)),
            "bandwidth": 0.0 if isinstance(rules.bandwidth, str) else rules.bandwidth,
            "cross_validate": rules.bandwidth == "cv",
            "direction": _DIRECTIONS[rules.direction],
            "min_deviation": 0.0 if isinstance(least, str) else least,
            "min_fraction": float(least.rstrip("% ")) / 100 if isinstance(least, str) else 0.0,
            "filtered": rules.direction != "both" or bool(least),
            "turn": rules.wraps_at or 0.0,
            "driver_count": len(drivers),
            "drivers": drivers + [-1] * (DRIVERS - len(drivers)),
            "lowest": lowest,
            "highest": highest,
            "exponent": rules.exponent,
            "counter": rules.counter,
            "stuck": rules.stuck,
            "ignore": rules.ignore,
            "missing_count": len(missing),
            "missing": np.pad(np.array(missing, float), (0, ChannelConfig.dtype["missing"].shape[0] - len(missing))),
            "program": self._program(sensor.derived[name]) if name in sensor.derived else (0, 0),
        }

    def _rows_of(self, spans: Spans) -> tuple[int, int]:
        if spans not in self._span_rows:
            self._span_rows[spans] = self._spans.extend(np.array(list(spans), Span.dtype)), self._spans.size
        return self._span_rows[spans]

    def _program(self, expression: str) -> tuple[int, int]:
        # A channel's `number` is NaN, which is what it gives while the sensor has no such channel.
        steps = [
            (
                OPERATIONS.index(operation),
                self.number(operand) if isinstance(operand, str) else -1,
                operand if isinstance(operand, float) else math.nan,
            )
            for operation, operand in compile_expression(expression)
        ]
        return self._programs.extend(np.array(steps, Instruction.dtype)), self._programs.size


def _views(sensor: SensorRules, channel: ChannelRules) -> int:
    return sum((view.model in sensor.models and view.feature in channel.features) << n for n, view in enumerate(TABLE))


def _both(rules: SensorRules, name: str) -> tuple[int, int]:
    """A setting that is readings or a duration, as a `Length`."""
    setting = getattr(rules, name)
    if isinstance(setting, int):
        return setting, 0
    return LEAST_READINGS[name], {"auto": NEW_NORMAL_AFTER, "never": NEVER}.get(setting) or micros(setting)


def _add(pool: Pool[Any], fields: dict[str, Any]) -> int:
    index = pool.claim(1)
    for name, value in fields.items():
        pool.rows[name][index] = value
    return index


def _length(setting: timedelta | str, never: int) -> int:
    return micros(setting) if isinstance(setting, timedelta) else AUTO if setting == "auto" else never
