"""What kind of thing a column holds, judged by its first cells."""

import re

import polars as pl

from streamdetect.formats.times import CLOCK, OFFSET, SPELLED

_TIME_OF_DAY = re.compile(rf"{CLOCK} ?(?:[a-z]{{1,4}}|{OFFSET})?", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?[\d.,]+(?:[eE][-+]?\d+)?")


def is_date(column: pl.Series) -> bool:
    """Dates, with or without a time of day."""
    return _mostly(column, SPELLED, pl.Date, pl.Datetime)


def is_date_alone(column: pl.Series) -> bool:
    return is_date(column) and all(len(cell.partition(" 00:00:00")[0]) <= 11 for cell in _cells(column))


def is_time_of_day(column: pl.Series) -> bool:
    """`18:30` and `18.30.00` are; `18.30` is a number."""
    return _mostly(column, _TIME_OF_DAY, pl.Time) and any(
        ":" in cell or cell.count(".") == 2 for cell in _cells(column)
    )


def is_number(column: pl.Series) -> bool:
    return column.dtype.is_numeric() or _mostly(column, _NUMBER)


def is_whole(column: pl.Series) -> bool:
    return column.dtype.is_integer() or bool((cells := _cells(column)) and all(map(str.isdecimal, cells)))


def is_epoch(column: pl.Series) -> bool:
    """Numbers large enough to count from 1970 to a day on which sensors were at work."""
    return is_number(column) and bool((column.drop_nulls().head(50).cast(pl.Float64, strict=False) > 1e8).any())


def is_text(column: pl.Series) -> bool:
    return column.dtype in (pl.String, pl.Categorical, pl.Enum) and bool(_cells(column)) and not is_number(column)


def _cells(column: pl.Series) -> list[str]:
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object, pl.Duration):
        return []
    return [cell.strip() for cell in column.drop_nulls().head(50).cast(pl.String)]


def _mostly(column: pl.Series, pattern: re.Pattern[str], *kinds: type[pl.DataType]) -> bool:
    if column.dtype != pl.String:
        return column.dtype in kinds
    cells = _cells(column)
    return sum(bool(pattern.fullmatch(cell)) for cell in cells) * 2 > len(cells)
