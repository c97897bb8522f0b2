"""Columns of times. A table can show what one value cannot: whether the day or the month comes first."""

import re

import numpy as np
import polars as pl

from streamdetect.errors import InputError
from streamdetect.formats import times
from streamdetect.formats.reasons import quoted
from streamdetect.formats.times import SPELLED, UNREADABLE, Times
from streamdetect.settings.input import DateOrder, InputSettings

_ORDER_NAMES: dict[DateOrder, str] = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
_COMPACT = {8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_COMPACT_SHAPE = r"^(19|20|21)\d\d(0[1-9]|1[0-2])[0-3]\d([0-2]\d([0-5]\d){0,2})?$"
_DATE_PART = r"^\s*(?:[A-Za-z]+,? |\d+:[\d:.]+(?: [AP]M)?,? )?(\d\d?[-/. ] ?\d\d?[-/., ] ?\d{2,4})"
_ZONE_IN_NAME = re.compile(
    rf"(?<![a-z])(?:utc|gmt)(?![a-z]) ?{times.OFFSET}?|\((?P<zone>{'|'.join(times.ZONES)})\)", re.IGNORECASE
)
_FEW = 200  # times that are read sooner without Polars
_SERIAL_DAYS = (20_000, 80_000)  # a spreadsheet's numbers for the years 1954 to 2119


def joined(columns: list[pl.Series]) -> pl.Series:
    """One column of times from its parts, such as a date and a time of day."""
    if len(columns) == 1:
        return columns[0]
    texts = [column.cast(pl.String).str.strip_chars() for column in columns]
    texts[0] = texts[0].str.replace(r"[ T]00:00:00(\.0+)?$", "")
    return pl.select(pl.concat_str(texts, separator=" ").alias(columns[-1].name)).to_series()


class TimeReader:
    """Reads the time column of one table, frame after frame."""

    def __init__(self, settings: InputSettings, notes: list[str]) -> None:
        self.settings, self._notes = settings, notes
        self._orders = list(_ORDER_NAMES)
        self._example = ""

    def survey_numbers(self, column: pl.Series, spreadsheet: bool) -> None:
        """Tell numbers that are dates from those that count from 1970."""
        if self.settings.time_format or self.settings.time_unit != "auto" or column.dtype.is_temporal():
            return
        texts = column.head(1_000).cast(pl.String).str.strip_chars()
        numbers = texts.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        texts, numbers = texts.filter(numbers.is_not_null()), numbers.drop_nulls()
        if len(texts) and texts.str.contains(_COMPACT_SHAPE).all():
            self._choose(f"times are spelled {_COMPACT[len(texts[0])]}", time_format=_COMPACT[len(texts[0])])
        elif len(texts) and numbers.is_between(*_SERIAL_DAYS).all():
            if not spreadsheet:
                raise InputError(
                    f"the time {quoted(texts[0])} may be a spreadsheet's days or seconds; "
                    'set time_unit = "excel" or "s" under [input]'
                )
            self._choose("times are a spreadsheet's day numbers", time_unit="excel")

    def settled_by(self, column: pl.Series) -> bool:
        """Take the evidence in more dates; whether their order is now beyond doubt."""
        if self.settings.date_order or self.settings.time_format or column.dtype != pl.String:
            return True
        if not self._example and not column.drop_nulls().head(100).str.contains(_DATE_PART).any():
            return True
        texts = column.unique(maintain_order=True).str.extract(_DATE_PART).drop_nulls()
        dates = [date for text in texts.unique(maintain_order=True) if (date := SPELLED.fullmatch(text))]
        if not dates:
            return not self._example
        self._example = self._example or dates[0][0]
        possible = {order: [day for date in dates if (day := times.date_in(date, order))] for order in self._orders}
        most = max(map(len, possible.values()))
        self._orders = [order for order, days in possible.items() if len(days) == most]
        if len(texts) > 2 * len(dates):  # readings come several times a day, so days pass faster than years
            days = {order: {day.day for day in possible[order]} for order in self._orders}
            years = {order: {day.year for day in possible[order]} for order in self._orders}
            self._orders = [each for each in self._orders if len(years[each]) <= len(days[each]) + 1] or self._orders
        if self._orders == ["dmy", "mdy"] and "." in self._example:  # no country writes the month first with dots
            self._orders = ["dmy"]
        if len(self._orders) == 1:
            self._choose(f"dates are {_ORDER_NAMES[self._orders[0]]}", date_order=self._orders[0])
        return len(self._orders) == 1

    def doubt(self) -> InputError:
        ways = " or ".join(_ORDER_NAMES[order] for order in self._orders)
        orders = " or ".join(f'"{order}"' for order in self._orders)
        return InputError(
            f"dates such as {quoted(self._example)} may be {ways}; set date_order = {orders} under [input]"
        )

    def read(self, column: pl.Series) -> Times:
        micros, naive = self._read(column)
        zone = _ZONE_IN_NAME.search(column.name) if naive.any() else None
        if not zone or (offset := times.zone_in(zone, self.settings) if zone.lastgroup else 0) is None:
            return micros, naive
        return np.where(naive & (micros != UNREADABLE), micros - offset, micros), np.zeros_like(naive)

    def _choose(self, note: str, **settings: str) -> None:
        self._notes.append(note)
        self.settings = self.settings.model_copy(update=settings)

    def _read(self, column: pl.Series) -> Times:
        if column.dtype in (pl.Date, pl.Datetime):
            return _from_datetimes(column if column.dtype == pl.Datetime else column.cast(pl.Datetime))
        if column.dtype.is_numeric() and not self.settings.time_format:
            return self._from_numbers(column)
        runs = column.cast(pl.String).rle().struct.unnest()  # a fleet's rows share their times
        micros, naive = self._from_texts(runs["value"])
        lengths = runs["len"].to_numpy()
        return (micros, naive) if len(runs) == len(column) else (micros.repeat(lengths), naive.repeat(lengths))

    def _from_texts(self, text: pl.Series) -> Times:
        if len(text) <= _FEW:
            return times.read_times(text.to_list(), self.settings)
        micros, naive = self._like_the_first(text)
        if len(rest := np.flatnonzero(micros == UNREADABLE)):
            # Those spelled otherwise are read one by one, each different text once.
            others = text.gather(rest).fill_null("")
            distinct = others.unique()
            place = others.cast(pl.Enum(distinct)).to_physical().to_numpy()
            found = times.read_times(distinct.to_list(), self.settings)
            micros[rest], naive[rest] = found[0][place], found[1][place]
        return micros, naive

    def _from_numbers(self, column: pl.Series) -> Times:
        numbers = column.cast(pl.Int64 if column.dtype.is_integer() else pl.Float64, strict=False)
        filled = numbers.fill_null(0) if numbers.has_nulls() else numbers
        micros = times.from_numbers(filled.to_numpy(), self.settings.time_unit)
        if numbers.has_nulls():
            micros[numbers.is_null().to_numpy()] = UNREADABLE
        return micros, np.full(len(column), self.settings.time_unit == "excel")

    def _like_the_first(self, text: pl.Series) -> Times:
        """All at once, the times that are spelled as the first is. `times.read_times` has the last word."""
        first = next(iter(text.drop_nulls().head(1)), "")
        if pattern := self.settings.time_format or self._pattern_of(first):
            try:
                parsed = text.str.to_datetime(pattern.replace(".%f", "%.f"), time_unit="us", strict=False, cache=False)
                micros, naive = _from_datetimes(parsed.dt.replace_time_zone("UTC") if pattern[-1] == "Z" else parsed)
                row = text.is_not_null().arg_max() or 0
                expected = times.read_times([first], self.settings)
                if len(text) and (micros[row], naive[row]) == (expected[0][0], expected[1][0]):
                    return micros, naive
            except pl.exceptions.PolarsError:
                pass
        elif times.NUMERIC.fullmatch(first):
            return self._from_numbers(text.cast(pl.Int64 if first.isdigit() else pl.Float64, strict=False))
        return np.full(len(text), UNREADABLE), np.zeros(len(text), bool)

    def _pattern_of(self, first: str) -> str | None:
        """The `strptime` codes for one time's spelling."""
        spelled = SPELLED.fullmatch(first)
        order = spelled and (times.fixed_order(spelled) or self.settings.date_order)
        if not spelled or not order:
            return None
        codes = {"H": "%I" if spelled["p"] else "%H", "M": "%M", "S": "%S", "f": "%.f", "p": "%p", "offset": "%#z"}
        for group, part in zip("abc", order, strict=True):
            year = "%Y" if len(spelled[group]) == 4 else "%y"
            codes[group] = "%b" if spelled[group].isalpha() else {"y": year, "m": "%m", "d": "%d"}[part]
        if len(spelled["f"] or "") in (4, 7, 10):  # a fixed width is read several times faster
            codes["f"] = f"%.{len(spelled['f']) - 1}f"
        pattern = first.removesuffix(" UTC") if spelled["offset"] else first
        for group in sorted(filter(spelled.group, codes), key=spelled.start, reverse=True):
            pattern = pattern[: spelled.start(group)] + codes[group] + pattern[spelled.end(group) :]
        return pattern


def _from_datetimes(column: pl.Series) -> Times:
    micros = column.dt.epoch("us").fill_null(int(UNREADABLE)).to_numpy()
    return times.in_range(micros), np.full(len(column), getattr(column.dtype, "time_zone", None) is None)
