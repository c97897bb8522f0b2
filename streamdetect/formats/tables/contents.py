"""What kind of thing a column holds, judged by its first cells."""

import re
from collections.abc import Callable

import numpy as np
import polars as pl

from streamdetect.formats.times import CLOCK, NUMERIC, OFFSET, SECOND, from_numbers, spelling

_TIME_OF_DAY = re.compile(rf"{CLOCK} ?(?:[a-z]{{1,4}}|{OFFSET})?", re.IGNORECASE)
_NO_NAME = re.compile(r"true|false|on|off|[-+]?[\d.,]+(?: |[%°])\S{0,4}", re.IGNORECASE)
_WHOLE = re.compile(r"-?\d+")
_NUMBER = re.compile(r"[-+]?[\d.,]+(?:[eE][-+]?\d+)?")


def is_date(column: pl.Series) -> bool:
    """Dates, with or without a time of day."""
    return _mostly(column, spelling, pl.Date, pl.Datetime)


def is_date_alone(column: pl.Series) -> bool:
    return is_date(column) and all(len(cell.partition(" 00:00:00")[0]) <= 11 for cell in _cells(column))


def is_time_of_day(column: pl.Series) -> bool:
    """`18:30` and `18.30.00` are; `18.30` is a number."""
    return _mostly(column, _TIME_OF_DAY.fullmatch, pl.Time) and any(
        ":" in cell or cell.count(".") == 2 for cell in _cells(column)
    )


def is_number(column: pl.Series) -> bool:
    return column.dtype.is_numeric() or _mostly(column, _NUMBER.fullmatch)


def is_whole(column: pl.Series) -> bool:
    return column.dtype.is_integer() or bool((cells := _cells(column)) and all(map(_WHOLE.fullmatch, cells)))


def is_epoch(column: pl.Series) -> bool:
    """Numbers large enough to count from 1970 to a day on which sensors were at work."""
    return bool((from_numbers(np.array(_numbers(column)), "auto") > 10**8 * SECOND).any())


def is_clock(column: pl.Series) -> bool:
    """Epoch numbers that lie as close together as the times of neighbouring rows do."""
    numbers = _numbers(column)
    return bool(numbers) and 1e9 < min(numbers) <= max(numbers) < 1.01 * min(numbers)


def is_text(column: pl.Series) -> bool:
    return column.dtype in (pl.String, pl.Categorical, pl.Enum) and bool(_cells(column)) and not is_number(column)


def is_names(column: pl.Series) -> bool:
    """Text that could name series, as times, amounts and the states of a switch cannot."""
    return is_text(column) and not (is_date(column) or is_time_of_day(column) or _mostly(column, _NO_NAME.fullmatch))


def is_half_of_day(column: pl.Series) -> bool:
    return _mostly(column, lambda cell: cell.lower() in ("am", "pm"))


def _numbers(column: pl.Series) -> list[float]:
    cells = filter(NUMERIC.fullmatch, _cells(column)) if is_number(column) else ()
    return [float(cell.replace(",", ".")) for cell in cells]


def _cells(column: pl.Series) -> list[str]:
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object, pl.Duration):
        return []
    filled = column.drop_nulls() if column.has_nulls() else column
    return [cell.strip() for cell in filled[:50].cast(pl.String).to_list()]


def _mostly(column: pl.Series, fits: Callable[[str], object], *kinds: type[pl.DataType]) -> bool:
    if column.dtype != pl.String:
        return column.dtype in kinds
    cells = _cells(column)
    return sum(bool(fits(cell)) for cell in cells) * 2 > len(cells)
