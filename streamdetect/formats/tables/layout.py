"""Which columns are the time, the sensor and the channels: by `[input]`, then by name, then by what they hold."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice

import polars as pl

from streamdetect.errors import InputError
from streamdetect.formats import fields
from streamdetect.formats.reasons import quoted
from streamdetect.formats.tables.stamps import joined
from streamdetect.formats.tables.table import OVERFLOW
from streamdetect.formats.times import CLOCK, OFFSET, SPELLED
from streamdetect.settings.input import InputSettings

_TIME_OF_DAY = re.compile(rf"{CLOCK} ?(?:[a-z]{{1,4}}|{OFFSET})?", re.IGNORECASE)
_MAYBE_ROW_NUMBER = ("column1", "index", "idx", "id", "no", "nr", "n", "number", "sample", "scan", "seq", "sequence")
_INFLUX_OWN = ("column 1", "result", "table", "_start", "_stop", "_time", "_value", "_field", "_measurement")


@dataclass(slots=True)
class Layout:
    settings: InputSettings
    time: list[str]
    sensor: list[str] = field(default_factory=list)
    channel: str | None = None  # in a long table, the column that names each row's channel
    value: str | None = None
    label: str | None = None
    channels: dict[str, str] = field(default_factory=dict)  # by name, the columns that are channels if numeric


def find_layout(
    sample: pl.DataFrame, settings: InputSettings, notes: list[str], *, label: str | None, whole: bool = True
) -> Layout:
    """The layout of the table that starts with `sample`.

    Only a `whole` table is searched for row numbers and unnamed sensor columns: one batch of a stream must be read
    like the next, whatever each holds.
    """
    names = [name for name in sample.columns if name != OVERFLOW]
    if (fitting := fields.fitting(settings, names)) is not settings:
        notes.append("it is in the default form, so the fields named under [input] are not looked for")
    layout = Layout(fitting, _given(names, fitting.time, "time") or _time_columns(sample.select(names)))
    rest = [name for name in names if name not in layout.time]
    layout.label = next(iter(_given(names, [label], "label") if label else fields.usual(rest, fields.LABEL)), None)
    rest = [
        name
        for name in rest
        if name != layout.label and (fitting.channels or name not in fields.usual([name], fields.LABEL))
    ]
    _find_series(layout, sample, rest)
    taken = {*layout.sensor, layout.channel or ""}
    if whole and not fitting.channels:
        taken |= {name for name in rest if _counts_rows(sample[name]) or _repeats_the_time(sample[name])}
    if whole and not fitting.sensor:
        _tell_series_apart(layout, sample, [name for name in rest if name not in taken and name != layout.value])
    if layout.channel and not fitting.channels:
        taken |= set(rest) - {layout.value} if fitting.value else set(fields.usual(rest, fields.ABOUT_VALUE))
    layout.channels = fields.channels(fitting, rest, taken | {*layout.sensor, layout.channel or ""})
    if not isinstance(fitting.channels, dict) and not layout.channel:
        _given(names, [name for name in fitting.channels if "*" not in name][: not layout.channels], "channels")
    if not layout.channels:
        raise InputError(f"no column is left to be a channel; its columns are {listed(names)}")
    return layout


def listed(names: Sequence[str], most: int = 12) -> str:
    return ", ".join(map(quoted, names[:most])) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def _given(names: list[str], paths: Sequence[str | None], setting: str) -> list[str]:
    found = []
    for path in paths:
        if path and not path.startswith("$"):  # a file has no keys, topics or headers
            if not (matches := fields.find(names, path)):
                raise InputError(f"{setting} is set to {quoted(path)}, but the columns are {listed(names)}")
            found += matches
    return found


def _time_columns(sample: pl.DataFrame) -> list[str]:
    named = fields.usual(sample.columns, fields.TIME)
    if named and sample[named[0]].dtype == pl.Datetime:
        return named[:1]
    undated = [name for name in named if name not in fields.usual(named, fields.DATE)]
    clocks = [name for name in undated if _mostly(sample[name], _TIME_OF_DAY, pl.Time) and _has_colon(sample[name])]
    if named and not clocks and _is_number(sample[named[0]]):
        return named[:1]
    others = [name for name in dict.fromkeys(named + sample.columns) if name not in clocks]
    dates = (name for name in others if _mostly(sample[name], SPELLED, pl.Date, pl.Datetime))
    dated = list(islice(dates, 1 if named else 5))
    if clocks and dated:
        return [dated[0], clocks[0]]
    if clocks == named[:1] != []:
        raise InputError(f"the column {quoted(clocks[0])} holds times of day, and no column holds their dates")
    if named or len(dated) == 1:
        return dated if set(dated) & set(named) else named[:1] or dated
    if dated:
        raise InputError(f"the time may be any of the columns {listed(dated)}; set time under [input]")
    hint = "encoding" if "\0" in "".join(sample.columns) else "separator" if sample.width == 1 else "time"
    raise InputError(f"no column holds the time, among {listed(sample.columns)}; set {hint} under [input]")


def _find_series(layout: Layout, sample: pl.DataFrame, rest: list[str]) -> None:
    """The columns that name the sensor and, in a long table, the channel."""
    settings = layout.settings
    layout.channel = next(iter(_given(rest, [settings.channel], "channel")), None)
    layout.value = next(iter(_given(rest, [settings.value], "value") or fields.usual(rest, fields.VALUE)), None)
    layout.sensor = _given(rest, settings.sensor, "sensor")
    rest = [name for name in rest if name not in (layout.channel, layout.value)]
    if not layout.sensor and "_measurement" in rest:  # InfluxDB's CSV, named as its line protocol is
        layout.sensor = [
            "_measurement",
            *sorted(name for name in rest if name not in _INFLUX_OWN and _is_text(sample[name])),
        ]
    maybe = [name for name in fields.usual(rest, fields.MAYBE_SENSOR) if _is_text(sample[name])]
    layout.sensor = layout.sensor or (fields.usual(rest, fields.SENSOR) or maybe)[:1]
    if layout.value and not layout.channel:
        named = fields.usual([name for name in rest if name not in layout.sensor], fields.CHANNEL)
        layout.channel = next((name for name in named if _is_text(sample[name])), None)
    if layout.channel and not layout.value:
        numeric = [name for name in rest if name not in layout.sensor and _is_number(sample[name])]
        if len(numeric) != 1:
            raise InputError("channel is set under [input], so set value too, to the column that holds the numbers")
        layout.value = numeric[0]


def _tell_series_apart(layout: Layout, sample: pl.DataFrame, rest: list[str]) -> None:
    """Where times keep repeating, a column under an unusual name may be what tells several series apart."""
    candidates = [
        name for name in rest if _is_text(sample[name]) or ((len(rest) > 1 or layout.value) and _is_whole(sample[name]))
    ]
    if not candidates:
        return
    frame = sample.with_columns(joined([sample[name] for name in layout.time]).alias(OVERFLOW))
    frame = frame.filter(pl.col(OVERFLOW).is_not_null())
    key = [OVERFLOW, *layout.sensor, *filter(None, [layout.channel])]
    distinct = frame.select(key).n_unique()
    if len(frame) < 1.2 * distinct:
        return
    crowd = frame.group_by(key).len().select(pl.col("len").max()).item() or 0
    candidates = [name for name in candidates if 1 < frame[name].n_unique() <= 1.5 * crowd]
    candidates.sort(key=lambda name: not _is_text(sample[name]))
    texts = [name for name in candidates if _is_text(sample[name])]
    for columns in [*([name] for name in candidates), texts]:
        if len(frame) - frame.select(*key, *columns).n_unique() <= 0.02 * (len(frame) - distinct) and columns:
            if layout.sensor and layout.value and not layout.channel and len(columns) == 1:
                layout.channel = columns[0]
            else:
                layout.sensor += columns
            return


def _cells(column: pl.Series) -> list[str]:
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object, pl.Duration):
        return []
    return [cell.strip() for cell in column.drop_nulls().head(50).cast(pl.String)]


def _mostly(column: pl.Series, pattern: re.Pattern[str], *kinds: type[pl.DataType]) -> bool:
    if column.dtype != pl.String:
        return column.dtype in kinds
    cells = _cells(column)
    return sum(bool(pattern.fullmatch(cell)) for cell in cells) * 2 > len(cells)


def _has_colon(column: pl.Series) -> bool:
    """`18.30` is a number; `18:30` and `18.30.00` are times of day."""
    return any(":" in cell or cell.count(".") == 2 for cell in _cells(column))


def _is_number(column: pl.Series) -> bool:
    return column.dtype.is_numeric() or _mostly(column, re.compile(r"[-+]?[\d.,]+(?:[eE][-+]?\d+)?"))


def _is_whole(column: pl.Series) -> bool:
    return column.dtype.is_integer() or bool((cells := _cells(column)) and all(map(str.isdecimal, cells)))


def _is_text(column: pl.Series) -> bool:
    return column.dtype in (pl.String, pl.Categorical, pl.Enum) and bool(_cells(column)) and not _is_number(column)


def _counts_rows(column: pl.Series) -> bool:
    if not fields.usual([column.name], _MAYBE_ROW_NUMBER) or not _is_whole(column):
        return False
    numbers = column.cast(pl.Int64, strict=False).drop_nulls()
    steps = numbers.diff().drop_nulls()
    return column.name == "column 1" or numbers.is_unique().all() or (steps.abs() == 1).sum() > 0.9 * len(steps)


def _repeats_the_time(column: pl.Series) -> bool:
    """A second column of times, as epoch numbers, is no measurement."""
    if not fields.usual([column.name], fields.TIME) or not _is_number(column):
        return False
    return bool((column.head(50).cast(pl.Float64, strict=False) > 1e8).any())
