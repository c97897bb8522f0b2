"""Which columns are the time, the sensor and the channels: by `[input]`, then by name, then by what they hold."""

from collections.abc import Sequence
from itertools import islice

import polars as pl

from streamdetect.errors import InputError
from streamdetect.formats import fields
from streamdetect.formats.reasons import listed, quoted
from streamdetect.formats.tables import contents
from streamdetect.formats.tables.series import tell_series_apart
from streamdetect.formats.tables.table import OVERFLOW, Layout
from streamdetect.settings.input import InputSettings

_MAYBE_ROW_NUMBER = ("column1", "index", "idx", "id", "no", "nr", "n", "number", "sample", "scan", "seq", "sequence")
_INFLUX_OWN = ("column 1", "result", "table", "_start", "_stop", "_time", "_value", "_field", "_measurement")
_HOUR = ("hour", "hr", "hourofday", "hourending", "stunde")


def find_layout(
    sample: pl.DataFrame, settings: InputSettings, notes: list[str], *, label: str | None, whole: bool = True
) -> Layout:
    """The layout of the table that starts with `sample`.

    Only a `whole` table is searched for row numbers and unusual sensor columns: one batch of a stream must be read
    like the next, whatever each holds.
    """
    names = [name for name in sample.columns if name != OVERFLOW]
    if (fitting := fields.fitting(settings, names)) is not settings:
        notes.append("it is in the default form, so the fields named under [input] are not looked for")
    layout = Layout(fitting, _given(names, fitting.time, "time") or _time_columns(sample, names))
    rest = [name for name in names if name not in layout.time]
    labels = _given(rest, [label], "the label") if label else fields.usual(rest, fields.LABEL)
    layout.label = next(iter(labels), None)
    rest = [name for name in rest if name not in labels or (fitting.channels and not label)]
    _find_series(layout, sample, rest)

    taken = set()
    if whole and not fitting.channels:
        taken = {name for name in fields.usual(rest, _MAYBE_ROW_NUMBER) if _counts_rows(sample[name])}
        taken |= {name for name in fields.usual(rest, fields.TIME) if contents.is_epoch(sample[name])}
    if whole and not fitting.sensor:
        used = {*taken, *layout.sensor, layout.channel, layout.value}
        tell_series_apart(layout, sample, [name for name in rest if name not in used])
    if layout.channel and not fitting.channels:
        taken |= set(rest) - {layout.value} if fitting.value else set(fields.usual(rest, fields.ABOUT_VALUE))
    layout.channels = fields.channels(fitting, rest, {*taken, *layout.sensor, layout.channel or ""})
    if not layout.channels:
        hint = "; check channels under [input]" if fitting.channels else ""
        raise InputError(f"no column is left to be a channel, among {listed(names)}{hint}")
    return layout


def _given(names: list[str], paths: Sequence[str | None], setting: str) -> list[str]:
    found = []
    for path in paths:
        if path and not path.startswith("$"):  # a file has no keys, topics or headers
            if not (matches := fields.find(names, path)):
                raise InputError(f"{setting} is set to {quoted(path)}, but the columns are {listed(names)}")
            found += matches
    return found


def _time_columns(sample: pl.DataFrame, names: list[str]) -> list[str]:
    named = fields.usual(names, fields.TIME)
    if named and (sample[named[0]].dtype == pl.Datetime or contents.is_epoch(sample[named[0]])):
        return named[:1]
    undated = [name for name in named if name not in fields.usual(named, fields.DATE)]
    clocks = [name for name in undated if contents.is_time_of_day(sample[name])]
    others = [name for name in dict.fromkeys(named + names) if name not in clocks]
    dated = list(islice((name for name in others if contents.is_date(sample[name])), 1 if named else 5))
    if dated and clocks:
        return [dated[0], clocks[0]] if contents.is_date_alone(sample[dated[0]]) else dated[:1]
    if dated and contents.is_date_alone(sample[dated[0]]):
        for hours in (name for name in undated + fields.usual(names, _HOUR) if contents.is_number(sample[name])):
            raise InputError(
                f"the time seems split between {listed([dated[0], hours])}; "
                "under [input], set time to both and time_format to their spelling, or time to one"
            )
    if len(dated) > 1:
        raise InputError(f"the time may be any of the columns {listed(dated)}; set time under [input]")
    if clocks and clocks[0] == named[0] and not fields.usual(named, fields.DATE):
        raise InputError(f"the column {quoted(clocks[0])} holds times of day, and no column holds their dates")
    if clocks and clocks[0] == named[0]:
        return [fields.usual(named, fields.DATE)[0], clocks[0]]
    if named or dated:
        return dated if set(dated) & set(named) else named[:1] or dated
    hint = "encoding" if "\0" in "".join(names) else "separator" if len(names) == 1 else "time"
    raise InputError(f"no column holds the time, among {listed(names)}; set {hint} under [input]")


def _find_series(layout: Layout, sample: pl.DataFrame, rest: list[str]) -> None:
    """The columns that name the sensor and, in a long table, the channel."""

    def texts(names: list[str]) -> list[str]:
        return [name for name in names if name not in layout.sensor and contents.is_text(sample[name])]

    settings = layout.settings
    layout.channel = next(iter(_given(rest, [settings.channel], "channel")), None)
    layout.value = next(iter(_given(rest, [settings.value], "value") or fields.usual(rest, fields.VALUE)), None)
    layout.sensor = _given(rest, settings.sensor, "sensor")
    rest = [name for name in rest if name not in (layout.channel, layout.value)]
    if not layout.sensor and "_measurement" in rest:  # InfluxDB's CSV, named as its line protocol is
        layout.sensor = ["_measurement", *texts(sorted(set(rest).difference(_INFLUX_OWN)))]
    if not layout.sensor:
        layout.sensor = (fields.usual(rest, fields.SENSOR) or texts(fields.usual(rest, fields.MAYBE_SENSOR)))[:1]
    if layout.value and not layout.channel:
        layout.channel = next(iter(texts(fields.usual(rest, fields.CHANNEL))), None)
    if layout.channel and not layout.value:
        numeric = [name for name in rest if name not in layout.sensor and contents.is_number(sample[name])]
        if len(numeric) != 1:
            raise InputError("channel is set under [input], so set value too, to the column that holds the numbers")
        layout.value = numeric[0]


def _counts_rows(column: pl.Series) -> bool:
    if not contents.is_whole(column):
        return False
    numbers = column.cast(pl.Int64, strict=False).drop_nulls()
    steps = numbers.diff().drop_nulls()
    return column.name == "column 1" or numbers.is_unique().all() or (steps.abs() == 1).sum() > 0.98 * len(steps)
