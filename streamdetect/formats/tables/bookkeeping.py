"""Columns of numbers that measure nothing: row numbers, second times, identifiers and quality codes."""

import polars as pl

from streamdetect.formats import fields
from streamdetect.formats.reasons import listed
from streamdetect.formats.tables import contents
from streamdetect.formats.tables.table import Layout

INFLUX_OWN = ("column 1", "result", "table", "_start", "_stop", "_time", "_value", "_field", "_measurement")

_MAYBE_ROW_NUMBER = ("column1", "index", "idx", "id", "no", "nr", "n", "number", "sample", "scan", "seq", "sequence")
_CALENDAR = ("year", "month", "week", "day", "weekday", "dayofweek", "dayofyear", "hour", "minute")
_MILLISECONDS = ("ms", "msec", "millitm", "millisecond", "milliseconds")
_NANOSECONDS = ("ns", "nsec", "nanos", "nanosec", "nanoseconds")


def counters(sample: pl.DataFrame, rest: list[str]) -> set[str]:
    """Columns that only count rows or time."""
    found = {name for name in fields.usual(rest, _MAYBE_ROW_NUMBER) if _is_key(sample[name])}
    if len(rest) > 1 and rest[0] == sample.columns[0] and len(sample) >= 10 and _counts_rows(sample[rest[0]]):
        found.add(rest[0])
    found |= {name for name in fields.usual(rest, fields.TIME) if contents.is_epoch(sample[name])}
    found |= set(filter(fields.is_serial, rest))
    return found | {name for name in rest if fields.speaks_of_time(name) and contents.is_clock(sample[name])}


def descriptions(layout: Layout, sample: pl.DataFrame, rest: list[str]) -> set[str]:
    """Columns that describe a row or its value, unless there are no other numbers."""
    found = {name for name in rest if fields.is_identifier(name) and contents.is_whole(sample[name])}
    found |= {name for name in fields.usual(rest, _CALENDAR) if contents.is_whole(sample[name])}
    if layout.value and contents.is_number(sample[layout.value]):
        found |= set(fields.usual(rest, fields.ABOUT_VALUE))
    if "_time" in layout.time:
        found |= {name for name in rest if name in INFLUX_OWN and name != layout.value}
    return found if any(contents.is_number(sample[name]) for name in rest if name not in found) else set()


def fraction(layout: Layout, sample: pl.DataFrame, rest: list[str]) -> tuple[str, int] | None:
    """The column that holds the part of a second, and its units in a second. Elsewhere, `ms` is a duration."""
    for usual, units, likely in ((_MILLISECONDS, 10**3, len(layout.time) > 1), (_NANOSECONDS, 10**9, layout.value)):
        for name in fields.usual(rest, usual) if likely and len(rest) > 1 else ():
            if contents.is_whole(sample[name]) and sample[name].cast(int, strict=False).is_between(0, units - 1).all():
                return name, units
    return None


def ignoring(names: list[str]) -> str:
    return f"left out as counters, times, identifiers or codes, unless set as channels: {listed(names)}"


def _is_key(column: pl.Series) -> bool:
    return contents.is_whole(column) and (column.name == "column 1" or column.is_unique().all() or _counts_rows(column))


def _counts_rows(column: pl.Series) -> bool:
    if not contents.is_whole(column):
        return False
    steps = column.cast(pl.Int64, strict=False).diff().drop_nulls()
    return max((steps == 1).sum(), (steps == -1).sum()) > 0.98 * len(steps)
