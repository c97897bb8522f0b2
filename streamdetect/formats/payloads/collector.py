"""Records, gathered by column, become readings."""

import re
from array import array
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from itertools import chain, repeat
from math import nan
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamdetect.formats import fields
from streamdetect.formats.numbers import doubt, is_doubtful, label_of, number_in
from streamdetect.formats.payloads.roles import Roles
from streamdetect.formats.payloads.shapes import Columns
from streamdetect.formats.reasons import Rejection, Unusable, meaning, quoted
from streamdetect.formats.rows import Rows, starts, without_missing
from streamdetect.formats.times import CLOCK, UNREADABLE, in_range, read_times
from streamdetect.readings import MAX_CHANNELS, MAX_NAME_LENGTH, Readings
from streamdetect.settings.input import InputSettings

Headers = Sequence[tuple[str, bytes | None]]

_TIME_OF_DAY = re.compile(CLOCK)


@dataclass(frozen=True, slots=True)
class Context:
    """What is known of each message besides its value. A file has only a name to offer."""

    keys: Sequence[bytes | None] | None = None
    timestamps_ms: Sequence[int | None] | None = None
    topic: str | None = None
    headers: Sequence[Headers | None] | None = None
    default_sensor: str = ""

    def part(self, name: str, message: int) -> bytes | str | None:
        if name == "$key":
            return self.keys[message] if self.keys else None
        if name == "$topic":
            return self.topic
        headers = self.headers[message] if self.headers else None
        return dict(headers or ()).get(name.removeprefix("$header."))

    def sent(self, messages: Sequence[int]) -> NDArray[np.int64]:
        """The records' own timestamps. Kafka marks a record without one by -1."""
        stamps = [self.timestamps_ms[message] for message in messages] if self.timestamps_ms else [None] * len(messages)
        micros = [ms * 1_000 if ms is not None and 0 <= ms < 2**50 else UNREADABLE for ms in stamps]
        return in_range(np.array(micros, np.int64))


class Collector:
    def __init__(self, settings: InputSettings, context: Context) -> None:
        self._settings, self._context = settings, context
        self.rejected: list[Rejection] = []
        self._origin, self._position = array("q"), array("q")
        self._sensors: list[str] = []
        self._times: list[Any] = []
        self._labels: dict[int, float] = {}
        self._channels: dict[str, int] = {}
        self._widths, self._channel, self._value = array("q"), array("i"), array("d")
        self._partial = False

    def add(self, roles: Roles, columns: Columns, origins: Sequence[int], positions: Sequence[int]) -> None:
        """Records with the same fields, each with its message and its place in that message."""
        if roles.label:
            self._labels.update(enumerate(map(label_of, columns[roles.label]), len(self._origin)))
        self._origin.frombytes(_integers(origins))
        self._position.frombytes(_integers(positions))
        self._sensors += self._sensors_in(roles, columns, origins)
        self._times += _times_in(roles, columns, len(origins))
        self._partial |= roles.partial
        keys = dict.fromkeys([*roles.channels.values(), *(roles.pair or ())[1:]])
        numbers: dict[str, Any] = {key: self._numbers(key, columns[key], origins) for key in keys}
        if roles.pair:
            self._add_pairs(roles.pair, roles.channels, columns[roles.pair[0]], numbers)
            return
        values = [numbers[key] for key in roles.channels.values()]
        self._value.extend(values[0] if len(values) == 1 else array("d", _interleaved(values)))
        self._channel.extend(array("i", map(self._code, roles.channels)) * len(origins))
        self._widths.extend(array("q", [len(values)]) * len(origins))

    def reject(self, origins: Sequence[int], fault: Unusable) -> None:
        self.rejected += [(origin, fault.reason, str(fault)) for origin in origins]

    def finish(self) -> Rows:
        """The usable readings, in the order of their records."""
        origin, count = np.array(self._origin), len(self._origin)
        time, naive = read_times(self._times, self._settings)
        unread = np.flatnonzero(time == UNREADABLE).tolist()
        if absent := [row for row in unread if self._times[row] in (None, "")]:
            time[absent], naive[absent] = self._context.sent(origin[absent].tolist()), False
        sensor, start = np.arange(count, dtype=np.int32), starts(np.array(self._widths))
        channel, value = np.array(self._channel, np.int32), np.array(self._value)
        readings = without_missing(Readings(self._sensors, sensor, time, start, list(self._channels), channel, value))
        labels = np.array([self._labels.get(row, nan) for row in range(count)]) if self._labels else None
        rows = Rows(readings, naive, origin, self.rejected, labels, self._partial)

        widths = np.diff(readings.start)
        usable = (time != UNREADABLE) & (widths > 0) & (widths <= MAX_CHANNELS)
        if not all(self._sensors) or max(map(len, self._sensors), default=0) > MAX_NAME_LENGTH:
            usable &= [0 < len(name) <= MAX_NAME_LENGTH for name in self._sensors]
        position = origin * 2**32 + np.array(self._position)
        if usable.all() and (position[1:] > position[:-1]).all():
            return rows
        order = np.argsort(position)
        for row in order[~usable[order]].tolist():
            self.rejected.append((int(origin[row]), *self._fault(row, time[row], widths[row])))
        return rows.only(order[usable[order]])

    def _fault(self, row: int, time: int, width: int) -> tuple[str, str]:
        name, raw = self._sensors[row], self._times[row]
        if not width or not name:
            reason = "no_sensor" if width else "no_values"
        elif len(name) > MAX_NAME_LENGTH:
            reason = "long_name"
        elif time != UNREADABLE:
            return "too_many_channels", f"the reading has {width:,} channels"
        else:
            reason = "no_time" if raw in (None, "") else "bad_time"
        return reason, meaning(reason, raw if reason == "bad_time" else None)

    def _sensors_in(self, roles: Roles, columns: Columns, origins: Sequence[int]) -> list[str]:
        context = self._context
        parts = [
            _texts(columns[part] if part in columns else [context.part(part, message) for message in origins])
            for part in roles.sensor
        ]
        if len(parts) == 1:
            names = parts[0]
        elif parts and all(map(all, parts)):
            names = list(map(fields.JOINER.join, zip(*parts, strict=True)))
        else:
            names = [fields.JOINER.join(filter(None, each)) for each in zip(*parts, strict=True)] or [""] * len(origins)
        if all(names):
            return names
        keys = _texts([context.part("$key", message) for message in origins])
        last: Sequence[Any] = [context.default_sensor] * len(names)
        if roles.maybe_sensor:
            last = [each if type(each) is str else context.default_sensor for each in columns[roles.maybe_sensor]]
        elif any(part[0] != "$" for part in roles.sensor or self._settings.sensor):
            last = [""] * len(names)  # a file's name does not stand in for a field that should have been there
        return [name or key or other for name, key, other in zip(names, keys, _texts(last), strict=True)]

    def _numbers(self, key: str, column: Sequence[Any], origins: Sequence[int]) -> "array[float]":
        with suppress(TypeError, OverflowError, ValueError):
            return array("d", column)
        numbers = array("d", map(_number, column, repeat(mark := self._settings.decimal)))
        for row in () if mark else np.flatnonzero(np.isnan(numbers)).tolist():
            if type(text := column[row]) is str and is_doubtful(text):
                self.reject([origins[row]], Unusable("bad_number", doubt(text, quoted(key))))
        return numbers

    def _add_pairs(
        self, pair: tuple[str, str], channels: dict[str, str], names: Sequence[Any], numbers: Columns
    ) -> None:
        """The value takes the pair's name as its channel, and any other number is a channel under that name."""
        about = fields.usual(channels, fields.ABOUT_VALUE)
        for row, name in enumerate(names):
            cells = channels
            if (type(name) is str or self._settings.channel) and (name := _text(name)[:MAX_NAME_LENGTH]):
                cells = {
                    f"{name}.{other}": key for other, key in channels.items() if key not in pair and other not in about
                }
                cells = dict(sorted((cells | {name: pair[1]}).items()))
                self._partial = True
            self._channel.extend(map(self._code, cells))
            self._value.extend(numbers[key][row] for key in cells.values())
            self._widths.append(len(cells))

    def _code(self, channel: str) -> int:
        return self._channels.setdefault(channel, len(self._channels))


def _integers(numbers: Sequence[int]) -> bytes:
    return (np.arange(len(numbers)) if numbers == range(len(numbers)) else array("q", numbers)).tobytes()


def _interleaved(columns: list["array[float]"]) -> bytes | list[float]:
    if columns and len(columns[0]) > 16:
        return np.stack([np.frombuffer(column) for column in columns], axis=1).tobytes()
    return list(chain.from_iterable(zip(*columns, strict=True)))


def _times_in(roles: Roles, columns: Columns, count: int) -> Sequence[Any]:
    parts = [columns.get(part) or [None] * count for part in roles.time]
    if len(parts) != 1:
        return [" ".join(map(_text, each)).strip() for each in zip(*parts, strict=True)] or [None] * count
    if not roles.date:
        return parts[0]
    pairs = zip(columns[roles.date], parts[0], strict=True)
    return [f"{day} {time}" if type(time) is str and _TIME_OF_DAY.match(time) else time for day, time in pairs]


def _number(value: Any, mark: str | None) -> float:
    if type(value) is str:
        return number_in(value, mark)
    try:
        return float(value) if isinstance(value, int | float | Decimal) else nan
    except (ValueError, OverflowError):
        return nan


def _texts(column: Sequence[Any]) -> list[str]:
    try:
        return fields.tidy_all(column)
    except TypeError:
        return list(map(_text, column))


def _text(value: Any) -> str:
    if isinstance(value, bytes):
        value = value.decode(errors="backslashreplace")
    elif type(value) is float and value.is_integer():
        value = int(value)
    return "" if value is None else fields.tidy(str(value))
