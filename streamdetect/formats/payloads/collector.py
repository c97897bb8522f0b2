"""Records, gathered by column, become readings."""

import re
from array import array
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import accumulate, chain, repeat
from math import isnan, nan
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamdetect.formats import fields
from streamdetect.formats.numbers import doubt, is_doubtful, label_of, number_in
from streamdetect.formats.payloads.columns import Coded, Column, Columns, Places, coded, plain, sizes
from streamdetect.formats.payloads.roles import Roles
from streamdetect.formats.reasons import Rejection, Unusable, meaning, quoted
from streamdetect.formats.rows import Rows, starts, without_missing
from streamdetect.formats.times import CLOCK, UNREADABLE, in_range, read_times
from streamdetect.readings import MAX_CHANNELS, MAX_NAME_LENGTH, Readings
from streamdetect.settings.input import InputSettings

Headers = Sequence[tuple[str, bytes | None]]

_TIME_OF_DAY = re.compile(CLOCK)
_NUMBERS = frozenset((int, float, bool, type(None)))
# The origins, positions, sensors, widths, channels and values of no records.
_NOTHING = tuple(np.empty(0, kind) for kind in (np.int64, np.int64, np.int64, np.int64, np.int32, np.float64))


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
        self._count = 0
        self._sensors: list[str] = []
        self._times: list[Column] = []
        self._labels: dict[int, float] = {}
        self._channels: dict[str, int] = {}
        self._parts: list[tuple[NDArray[Any], ...]] = []
        self._partial = False

    def add(self, roles: Roles, columns: Columns, origins: Places, positions: Places) -> None:
        """Records with the same fields, each with its message and its place in that message."""
        if roles.label:
            self._labels.update(enumerate(map(label_of, plain(columns[roles.label])), self._count))
        self._count += (count := len(origins))
        self._times.append(_times_in(roles, columns, count))
        self._partial |= roles.partial
        keys = dict.fromkeys([*roles.channels.values(), *(roles.pair or ())[1:]])
        numbers = {key: self._numbers(key, columns[key], origins) for key in keys}
        if roles.pair:
            cells = self._pairs(roles.pair, roles.channels, plain(columns[roles.pair[0]]), numbers)
        else:
            filled = {
                self._code(name): each for name, key in roles.channels.items() if (each := numbers[key]) is not None
            }
            channel = np.frombuffer(array("i", filled) * count, np.int32)
            cells = np.full(count, len(filled)), channel, np.array(list(filled.values()), np.float64).T.ravel()
        sensors = self._sensors_in(roles, columns, origins)
        self._parts.append((origins, positions, sensors.codes + len(self._sensors), *cells))
        self._sensors += sensors.values

    def reject(self, origins: Sequence[int], fault: Unusable) -> None:
        self.rejected += [(origin, fault.reason, str(fault)) for origin in origins]

    def finish(self) -> Rows:
        """The usable readings, in the order of their records."""
        origin, position, sensor, widths, channel, value = map(np.concatenate, zip(_NOTHING, *self._parts, strict=True))
        raw: Any = self._times[0] if len(self._times) == 1 else _together(self._times)
        time, naive = read_times(raw.values if isinstance(raw, Coded) else raw, self._settings)
        if isinstance(raw, Coded):
            time, naive = time[raw.codes], naive[raw.codes]
        if len(unread := np.flatnonzero(time == UNREADABLE)):
            raw = plain(raw)
            absent = [row for row in unread.tolist() if raw[row] in (None, "")]
            time[absent], naive[absent] = self._context.sent(origin[absent].tolist()), False
        names, sensor = self._sensors, sensor.astype(np.int32)
        readings = without_missing(Readings(names, sensor, time, starts(widths), list(self._channels), channel, value))
        labels = np.array([self._labels.get(row, nan) for row in range(self._count)]) if self._labels else None
        rows = Rows(readings, naive, origin, self.rejected, labels, self._partial)

        widths, lengths = np.diff(readings.start), sizes(names)
        usable = (time != UNREADABLE) & (widths > 0) & (widths <= MAX_CHANNELS)
        usable &= ((lengths > 0) & (lengths <= MAX_NAME_LENGTH))[sensor]
        position = origin * 2**32 + position
        if usable.all() and (position[1:] > position[:-1]).all():
            return rows
        order = np.argsort(position, kind="stable")  # which merges the sorted runs
        for row in order[~usable[order]].tolist():
            fault = _fault(names[sensor[row]], time[row], raw[row] if time[row] == UNREADABLE else None, widths[row])
            self.rejected.append((int(origin[row]), *fault))
        return rows.only(order[usable[order]])

    def _sensors_in(self, roles: Roles, columns: Columns, origins: Places) -> Coded:
        def part(name: str) -> Coded:
            return _texts(columns[name] if name in columns else [context.part(name, at) for at in origins.tolist()])

        context, unnamed = self._context, Coded([""], np.zeros(len(origins), np.int64))
        names = _combined([part(name) for name in roles.sensor] or [unnamed], fields.JOINER.join)
        if all(names.values):
            return names
        last = replace(unnamed, values=[context.default_sensor])
        if roles.maybe_sensor:
            last = _texts(
                [each if type(each) is str else last.values[0] for each in plain(columns[roles.maybe_sensor])]
            )
        elif any(name[0] != "$" for name in roles.sensor or self._settings.sensor):
            last = unnamed  # a file's name does not stand in for a field that should have been there
        return _combined([names, part("$key"), _texts(last)], lambda each: next(each, ""))

    def _numbers(self, key: str, column: Column, origins: Places) -> NDArray[Any] | None:
        """None for a column without a number."""
        if isinstance(column, np.ndarray):
            return None if column.dtype.kind == "M" else column
        if not isinstance(column, Coded):
            with suppress(TypeError, OverflowError, ValueError):
                return np.frombuffer(array("d", column))
            with suppress(OverflowError):
                if _NUMBERS.issuperset(map(type, column)):
                    return np.array(column, np.float64)
            column = coded(column)
        numbers = list(map(_number, column.values, repeat(mark := self._settings.decimal)))
        for code, text in () if mark else enumerate(column.values):
            if type(text) is str and is_doubtful(text) and isnan(numbers[code]):
                self.reject(origins[column.codes == code].tolist(), Unusable("bad_number", doubt(text, quoted(key))))
        return None if all(map(isnan, numbers)) else np.array(numbers)[column.codes]

    def _pairs(
        self, pair: tuple[str, str], channels: dict[str, str], names: Sequence[Any], numbers: dict[str, Any]
    ) -> tuple[NDArray[Any], ...]:
        """The value takes the pair's name as its channel, and any other number is a channel under that name."""
        about, widths, channel, value = fields.usual(channels, fields.ABOUT_VALUE), [], array("i"), array("d")
        numbers = {key: [nan] * len(names) if each is None else each.tolist() for key, each in numbers.items()}
        for row, name in enumerate(names):
            cells = channels
            if (type(name) is str or self._settings.channel) and (name := _text(name)[:MAX_NAME_LENGTH]):
                cells = {
                    f"{name}.{other}": key for other, key in channels.items() if key not in pair and other not in about
                }
                cells = dict(sorted((cells | {name: pair[1]}).items()))
                self._partial = True
            channel.extend(map(self._code, cells))
            value.extend(numbers[key][row] for key in cells.values())
            widths.append(len(cells))
        return np.array(widths), np.array(channel), np.array(value)

    def _code(self, channel: str) -> int:
        return self._channels.setdefault(channel, len(self._channels))


def _fault(name: str, time: int, raw: Any, width: int) -> tuple[str, str]:
    if not width or not name:
        reason = "no_sensor" if width else "no_values"
    elif len(name) > MAX_NAME_LENGTH:
        reason = "long_name"
    elif time != UNREADABLE:
        return "too_many_channels", f"the reading has {width:,} channels"
    else:
        reason = "no_time" if raw in (None, "") else "bad_time"
    return reason, meaning(reason, raw if reason == "bad_time" else None)


def _combined(parts: list[Coded], name: Callable[[Iterator[str]], str]) -> Coded:
    """A name for each different row of the parts, from those of its texts that are not empty."""
    if len(parts) == 1:
        return parts[0]
    varying = [part for part in parts if len(part.values) > 1] or parts[:1]
    codes, examples = varying[0].codes, None
    for part in (part for part in varying if part.codes is not varying[0].codes):
        _, examples, codes = np.unique(codes * len(part.values) + part.codes, return_index=True, return_inverse=True)
    size = len(varying[0].values)
    texts = (
        Coded(part.values, part.codes[examples])
        if examples is not None
        else list(part.values) * (size // len(part.values))
        for part in parts
    )
    return Coded(list(map(name, map(filter, repeat(None), zip(*texts, strict=True)))), codes)


def _together(parts: list[Column]) -> Column:
    if parts and all(isinstance(part, np.ndarray) and part.dtype == np.int64 for part in parts):
        return np.concatenate(parts)  # type: ignore[arg-type]
    if parts and len(found := [part for part in parts if isinstance(part, Coded)]) == len(parts):
        firsts = accumulate((len(part.values) for part in found), initial=0)
        codes = np.concatenate([part.codes + first for part, first in zip(found, firsts, strict=False)])
        return Coded([value for part in found for value in part.values], codes)
    return list(chain.from_iterable(map(plain, parts)))


def _times_in(roles: Roles, columns: Columns, count: int) -> Column:
    parts = [columns[part] if part in columns else [None] * count for part in roles.time]
    if len(parts) != 1:
        return [" ".join(map(_text, each)).strip() for each in zip(*map(plain, parts), strict=True)] or [None] * count
    if not roles.date:
        return parts[0]
    pairs = zip(plain(columns[roles.date]), plain(parts[0]), strict=True)
    return [f"{day} {time}" if type(time) is str and _TIME_OF_DAY.match(time) else time for day, time in pairs]


def _number(value: Any, mark: str | None) -> float:
    if type(value) is str:
        return number_in(value, mark)
    try:
        return float(value) if isinstance(value, int | float | Decimal) else nan
    except ValueError, OverflowError:
        return nan


def _texts(column: Column) -> Coded:
    found = column if isinstance(column, Coded) else coded(plain(column))
    with suppress(TypeError):
        return Coded(fields.tidy_all(found.values), found.codes)
    if True in found.values or False in found.values:  # they share the codes of 1 and 0
        return coded(list(map(_text, plain(column))))
    return Coded(list(map(_text, found.values)), found.codes)


def _text(value: Any) -> str:
    if isinstance(value, bytes):
        value = value.decode(errors="backslashreplace")
    elif type(value) is float and value.is_integer():
        value = int(value)
    return "" if value is None else fields.tidy(str(value))
