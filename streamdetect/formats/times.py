"""Times in their many spellings, as microseconds since 1970. One without a zone is naive: `zones` places it."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from itertools import repeat
from operator import floordiv, itemgetter, sub
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamdetect.readings import EARLIEST, LATEST
from streamdetect.settings.input import DateOrder, InputSettings, TimeUnit

UNREADABLE = np.iinfo(np.int64).min
SECOND, MINUTE, HOUR, DAY = 10**6, 60 * 10**6, 3_600 * 10**6, 86_400 * 10**6
EPOCH = datetime(1970, 1, 1)
UTC_EPOCH, MICROSECOND = EPOCH.replace(tzinfo=UTC), timedelta(microseconds=1)

# The times, and which of them are naive.
Times = tuple[NDArray[np.int64], NDArray[np.bool_]]

_EXCEL_EPOCH = 25_569  # 1970-01-01 in a spreadsheet's days
_MONTHS = "january february march april may june july august september october november december"
_MONTH = {name[:length]: number for number, name in enumerate(_MONTHS.split(), 1) for length in (3, 4, 9)}
# Hours ahead of UTC. Other abbreviations, such as CST and IST, mean several zones, and count as no zone.
ZONES = {"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9}
ZONES |= {"EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
ZONES |= {"AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13}

OFFSET = r"(?P<offset>[+-]\d\d?(?::?\d\d)?)"
CLOCK = r"(?P<H>\d\d?)[:.](?P<M>\d\d)(?:[:.](?P<S>\d\d)(?P<f>[.,]\d+|:\d{3})?)?(?:\s?(?P<p>[ap]m))?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
SPELLED = re.compile(
    rf"{_WEEKDAY}(?P<a>\d{{4}}|\d\d?|[a-z]{{3,9}})[-/. 年년] ?(?P<b>\d\d?|[a-z]{{3,9}})[-/., 月월] ?"
    rf"(?P<c>\d{{4}}|\d\d?)[.日일]?(?:(?:[T_:]|,?\s+(?:at |[@-] )?){CLOCK}"
    rf" ?(?:(?:UTC|GMT)?{OFFSET}(?: [a-z]+| \(.*\)|\[.*\])?|(?P<zone>Z|UTC|[a-z]{{2,3}}T)(?:\[UTC\])?)?"
    r"(?:\s(?:[-\u2013]|to)\s\d.*)?)?",  # an interval stands for its start
    re.IGNORECASE,
)
# The time of day before the date, or before its year as in C's `ctime`.
_CLOCK_EARLY = re.compile(
    rf"{_WEEKDAY}(?:([a-z]{{3}}) +(\d\d?) )?(\d\d?:\d\d[\d:.]*(?: [a-z]{{2,4}})?),? ([\d/.-]{{4,10}})", re.IGNORECASE
)
NUMERIC = re.compile(r"[+-]?\d{1,20}(?:[.,]\d*)?(?:[eE][+-]?\d{1,3})?", re.ASCII)
_ISO_SHAPE = re.compile(rb"0000-00-00[T ]00:00:00(?:\.0{1,9})?(Z|\+00:00|)")
_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"0" * 9)


def read_times(values: Sequence[Any] | NDArray[Any], settings: InputSettings) -> Times:
    """Texts, numbers and datetimes as times. Those that are none, or fall outside 1900 to 2200, are UNREADABLE."""
    count, excel = len(values), settings.time_unit == "excel"
    if isinstance(values, np.ndarray):
        if values.dtype.kind == "M":  # instants, in UTC
            return in_range(values.astype("datetime64[us]").view(np.int64)), np.zeros(count, bool)
        if values.dtype == np.int64 and not settings.time_format:
            return from_numbers(values, settings.time_unit), np.full(count, excel)
        return read_times(values.tolist(), settings)
    kinds = set(map(type, values))
    if not settings.time_format:
        if kinds == {str} and (times := _uniform_iso(values) or _zoned_iso(values)):
            return times
        with suppress(OverflowError):
            if kinds in ({float}, {int}):
                numbers = np.fromiter(values, type(values[0]), count)
                return from_numbers(numbers, settings.time_unit), np.full(count, excel)
    micros, naive = np.full(count, UNREADABLE), np.zeros(count, bool)
    parsed = [_parse(value, settings) for value in values]
    for kind in set(map(type, parsed)) - {type(None)}:
        rows = [row for row, each in enumerate(parsed) if type(each) is kind]
        found: list[Any] = [parsed[row] for row in rows]
        if issubclass(kind, datetime):
            naive[rows] = [moment.tzinfo is None for moment in found]
            micros[rows] = list(map(micros_of, found))
        else:
            micros[rows] = from_numbers(np.array(found), settings.time_unit)
            naive[rows] = excel
    return in_range(micros), naive


def read_time(value: Any, settings: InputSettings) -> tuple[int, bool]:
    """One time, and whether it is naive. The usual kinds are spared the cost of an array."""
    if ((kind := type(value)) is int or kind is float) and 0 <= (micros := value * SECOND) < LATEST:
        if settings.time_unit in ("auto", "s") and not settings.time_format:
            return micros if kind is int else round(micros), False
    elif isinstance(moment := _parse(value, settings), datetime):
        micros = micros_of(moment)
        return micros if EARLIEST <= micros < LATEST else UNREADABLE, moment.tzinfo is None
    times, naive = read_times([value], settings)
    return int(times[0]), bool(naive[0])


def from_numbers(numbers: NDArray[Any], unit: TimeUnit) -> NDArray[np.int64]:
    """Epoch numbers as times. By size, seconds reach the year 5138, and the finer units start in 1973."""
    if unit == "excel":  # a spreadsheet's days are not precise to more than a millisecond
        days = np.clip(numbers, -1e6, 1e6) - _EXCEL_EPOCH
        return from_numbers(np.rint(days * (DAY // 1_000)), "ms")
    if numbers.dtype == np.int64 and len(numbers):  # the usual cases need few passes
        least, most = int(numbers.min()), int(numbers.max())
        for name, nanos, smallest in (("s", 10**9, 0), ("ms", 10**6, 1e11), ("us", 1_000, 1e14), ("ns", 1, 1e17)):
            if unit in ("auto", name) and smallest <= least <= most < LATEST * 1_000 // nanos:
                return np.asarray(numbers * (nanos // 1_000) if nanos > 1 else numbers // 1_000)
    size = np.abs(numbers.astype(np.float64))
    if unit != "auto":
        rank: Any = ("s", "ms", "us", "ns").index(unit)
    else:
        rank = np.searchsorted((1e11, 1e14, 1e17), (size.min(initial=np.inf), size.max(initial=0)), "right")
        rank = rank[0] if rank[0] == rank[1] < 3 else np.searchsorted((1e11, 1e14, 1e17), size, "right")
    up, down = np.array((SECOND, 1_000, 1, 1))[rank], np.array((1, 1, 1, 1_000))[rank]
    sane = size < 9e15 * down / up
    numbers = np.where(sane, numbers, 0)
    micros = np.rint(numbers * up / down) if numbers.dtype.kind == "f" else numbers.astype(np.int64) * up // down
    return in_range(np.where(sane, micros.astype(np.int64), UNREADABLE))


def in_range(micros: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.where((micros >= EARLIEST) & (micros < LATEST), micros, UNREADABLE)


def spelling(text: str) -> re.Match[str] | None:
    """The parts of a date, with or without a time of day."""
    if not (spelled := SPELLED.fullmatch(text)) and (early := _CLOCK_EARLY.fullmatch(text)):
        return SPELLED.fullmatch(" ".join(filter(None, early.group(1, 2, 4, 3))))
    return spelled


def fixed_order(spelled: re.Match[str]) -> DateOrder | None:
    """The order of a date's parts, where its spelling leaves no doubt."""
    if spelled["a"].isalpha():
        return "mdy"
    return "ymd" if len(spelled["a"]) == 4 else "dmy" if spelled["b"].isalpha() else None


def date_in(spelled: re.Match[str], order: DateOrder) -> datetime | None:
    """The date's midnight when read in this order, if there is such a day."""
    year, month, day = (spelled["abc"[order.index(part)]] for part in "ymd")
    try:
        century = {2: 1900 if int(year) > 68 else 2000, 4: 0}[len(year)]
        return datetime(century + int(year), _MONTH.get(month.lower()) or int(month), int(day))
    except KeyError, ValueError:
        return None


def zone_in(spelled: re.Match[str], settings: InputSettings) -> int | None:
    """`+02:00`, `+0200`, `+2` or `CEST` in microseconds, or None where the sensor's own time is meant."""
    if not (text := spelled["offset"]):
        zone = (spelled["zone"] or "").upper()
        return ZONES[zone] * HOUR if zone in ZONES and zone not in settings.local_zones else None
    digits = text[1:].replace(":", "")
    hours, minutes = (digits, "0") if len(digits) <= 2 else (digits[:-2], digits[-2:])
    return (int(hours) * HOUR + int(minutes) * MINUTE) * (-1 if text[0] == "-" else 1)


def micros_of(moment: datetime) -> int:
    return (moment - (UTC_EPOCH if moment.tzinfo else EPOCH)) // MICROSECOND


def _parse(value: Any, settings: InputSettings) -> datetime | int | float | None:
    if isinstance(value, date):
        if value != value:  # pandas's NaT
            return None
        return value if isinstance(value, datetime) else datetime(value.year, value.month, value.day)
    if isinstance(value, np.generic):
        return _parse((value.astype("datetime64[us]") if isinstance(value, np.datetime64) else value).item(), settings)
    if type(value) not in (str, int, float) or (type(value) is int and abs(value) >= 2**63):
        return None
    text = str(value).strip()
    try:
        if settings.time_format:
            try:
                return datetime.strptime(text, settings.time_format)
            except ValueError, re.error:
                if text[10:11] != "T" or not text.endswith(("Z", "+00:00")):  # the default form is always understood
                    return None
        elif NUMERIC.fullmatch(text):
            whole = text.lstrip("+-").isdigit() and abs(int(text)) < 2**63
            return int(text) if whole else float(text.replace(",", "."))
        # Only with a colon or a T: Python reads the 18.30 of "2026-03-01 18.30" as a fraction.
        if text[13:14] == ":" or "T" in text[7:11]:
            try:
                return datetime.fromisoformat(text)
            except ValueError:
                pass
        return _from_spelling(text, settings)
    except OverflowError, KeyError:
        return None


def _from_spelling(text: str, settings: InputSettings) -> datetime | None:
    spelled = spelling(text)
    order = spelled and (fixed_order(spelled) or settings.date_order)
    if not spelled or not order or not (midnight := date_in(spelled, order)):
        return None
    hour, minute, second = (int(spelled[part] or 0) for part in "HMS")
    if spelled["p"] and hour <= 12:
        hour = hour % 12 + 12 * (spelled["p"].lower() == "pm")
    if (hour, minute, second) > (24, 0, 0) or minute > 59 or second > 60:
        return None
    micros = hour * HOUR + minute * MINUTE + second * SECOND + int((spelled["f"] or ".")[1:7].ljust(6, "0"))
    if (offset := zone_in(spelled, settings)) is None:
        return midnight + timedelta(microseconds=micros)
    return midnight.replace(tzinfo=UTC) + timedelta(microseconds=micros - offset)


def _uniform_iso(texts: Sequence[str]) -> Times | None:
    """All at once, when every text is UTC or naive ISO 8601 of one shape, as one producer's are."""
    joined = ("\n".join(texts) + "\n").encode(errors="replace")
    shapes = joined.translate(_DIGITS_TO_ZERO)
    width = len(texts[0]) + 1
    shape = _ISO_SHAPE.fullmatch(shapes[: width - 1])
    if not shape or shapes != shapes[:width] * len(texts):
        return None
    if len(shape[1]) > 1 and joined.count(b"+00:00\n") != len(texts):
        return None
    local = np.ndarray(len(texts), f"S{min(shape.start(1), 26)}", joined, strides=(width,))
    try:
        return in_range(local.astype("datetime64[us]").view(np.int64)), np.full(len(texts), not shape[1])
    except ValueError:
        return None


def _zoned_iso(texts: Sequence[str]) -> Times | None:
    """The next fastest way, when every text is ISO 8601 with a zone."""
    try:
        if set(map(itemgetter(13), texts)) != {":"}:
            return None
        spans = map(sub, map(datetime.fromisoformat, texts), repeat(UTC_EPOCH))
        micros = np.fromiter(map(floordiv, spans, repeat(MICROSECOND)), np.int64, len(texts))
    except IndexError, TypeError, ValueError:
        return None
    return in_range(micros), np.zeros(len(texts), bool)
