"""Which columns hold the time, when `[input]` does not say."""

import polars as pl

from streamdetect.errors import InputError
from streamdetect.formats import fields
from streamdetect.formats.reasons import listed, quoted
from streamdetect.formats.tables import contents
from streamdetect.settings.input import InputSettings

_HOUR = ("hour", "hr", "hh", "hourofday", "hourending", "stunde")
_PARTS = {
    "%Y": ("year", "yyyy", "yy", "jahr"),
    "%m": ("month", "mo", "monat"),
    "%d": ("day", "dy", "dd", "tag"),
    "%H": _HOUR,
    "%M": ("minute", "mn"),
    "%S": ("second", "sec"),
}


def time_columns(sample: pl.DataFrame, names: list[str], settings: InputSettings) -> tuple[list[str], InputSettings]:
    """The columns, and the settings to read them with."""
    named = fields.usual(names, fields.TIME)
    if named and (sample[named[0]].dtype == pl.Datetime or contents.is_epoch(sample[named[0]])):
        return _sole(sample, named[0]), settings
    undated = [name for name in named if name not in fields.usual(named, fields.DATE)]
    clocks = [name for name in undated if contents.is_time_of_day(sample[name])]  # 18.00.00 could pass for a date
    if dated := _dated(sample, [name for name in names if name not in clocks]):
        told = settings.time_format or settings.time_unit != "auto"
        if not named or clocks or dated[0] in named or (not told and sample[dated[0]].n_unique() > 1):
            return _with_clock(sample, names, undated, _one_of(dated)), settings
    if len(parts := _parts(sample, names)) >= 3 and not settings.time_format:
        if len(parts) == 3 and clocks:
            parts["%H:%M:%S" if sample[clocks[0]].cast(pl.String).str.contains(":.*:").any() else "%H:%M"] = clocks[0]
        return list(parts.values()), settings.model_copy(update={"time_format": " ".join(parts)})
    if clocks and clocks[0] == named[0]:
        if dates := fields.usual(named, fields.DATE):
            return [dates[0], named[0]], settings
        raise InputError(f"the column {quoted(named[0])} holds times of day, and no column holds their dates")
    timely = filter(fields.speaks_of_time, names)
    if found := named[:1] or [name for name in timely if contents.is_clock(sample[name])]:
        return [_one_of(found)], settings
    hint = "encoding" if "\0" in "".join(names) else "separator" if len(names) == 1 else "time"
    raise InputError(f"no column holds the time, among {listed(names)}; set {hint} under [input]")


def _dated(sample: pl.DataFrame, names: list[str]) -> list[str]:
    """The best named column of dates, or else all that there are."""
    if best := next((name for name in fields.usual(names, fields.TIME) if contents.is_date(sample[name])), None):
        return [best]
    dated = [name for name in names if contents.is_date(sample[name])]
    return [name for name in dated if sample[name].n_unique() > 1] or dated


def clock_beside(sample: pl.DataFrame, names: list[str], date: str) -> list[str]:
    """The columns with the time of day, where dates alone repeat. Beside one row a day, 06:12 is a sunrise."""
    if not contents.is_date_alone(sample[date]) or not sample[date].is_duplicated().any():
        return []
    after = [name for name in names[names.index(date) + 1 :][:1] if contents.is_time_of_day(sample[name])]
    likely = after or dict.fromkeys([*_beside(names, date), *filter(_is_own, names)])
    clocks = [name for name in likely if name != date and contents.is_time_of_day(sample[name])]
    return _with_half(sample, names, _one_of(clocks)) if clocks else []


def _with_half(sample: pl.DataFrame, names: list[str], clock: str) -> list[str]:
    return [clock, *(name for name in _beside(names, clock) if contents.is_half_of_day(sample[name]))]


def _with_clock(sample: pl.DataFrame, names: list[str], undated: list[str], date: str) -> list[str]:
    if not contents.is_date_alone(sample[date]):
        return _sole(sample, date)
    for name in (name for name in undated if contents.is_time_of_day(sample[name])):
        return [date, *_with_half(sample, names, name)]
    if clock := clock_beside(sample, names, date):
        return [date, *clock]
    for hours in (name for name in undated + fields.usual(names, _HOUR) if contents.is_number(sample[name])):
        raise InputError(
            f"the time seems split between {listed([date, hours])}; "
            "under [input], set time to both and time_format to their spelling, or time to one"
        )
    return [date]


def _parts(sample: pl.DataFrame, names: list[str]) -> dict[str, str]:
    """The columns for the year, the month and so on, as far as they go, by their `strptime` codes."""
    parts: dict[str, str] = {}
    for code, usual in _PARTS.items():
        found = fields.usual(names, usual)
        if code == "%M":  # anywhere else, `min` is a minimum
            found += fields.usual(_beside(names, parts["%H"]), ("min", "mm"))
        if not (found := [name for name in found if contents.is_whole(sample[name])]):
            break
        parts[code] = found[0]
    return parts


def _beside(names: list[str], name: str) -> list[str]:
    place = names.index(name)
    return names[place + 1 : place + 2] + names[max(place - 1, 0) : place]


def _is_own(name: str) -> bool:
    """Of an interval's two ends, or of a value's own time and a server's, this one is the reading's."""
    return any(word in fields.START or word.startswith(("start", "begin", "source")) for word in fields.words(name))


def _one_of(names: list[str]) -> str:
    if len(own := list(filter(_is_own, names)) or names) > 1:
        raise InputError(f"the time may be any of the columns {listed(names)}; set time under [input]")
    return own[0]


def _sole(sample: pl.DataFrame, name: str) -> list[str]:
    """Some tools save series side by side, each with its own times under the same heading."""
    if (twin := f"{name}_2") in sample.columns and not sample[twin].equals(sample[name]):
        raise InputError(f"{listed([name, twin])} hold different times; set time, and its channels, under [input]")
    return [name]
