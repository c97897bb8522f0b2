"""Which columns are the time, the sensor and the channels: by `[input]`, then by name, then by what they hold."""

from collections.abc import Sequence

import polars as pl

from streamdetect.errors import InputError
from streamdetect.formats import fields
from streamdetect.formats.reasons import listed, quoted
from streamdetect.formats.tables import bookkeeping, contents
from streamdetect.formats.tables.series import tell_series_apart
from streamdetect.formats.tables.table import OVERFLOW, Layout
from streamdetect.formats.tables.time_columns import time_columns
from streamdetect.settings.input import InputSettings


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
    if not (time := _given(names, fitting.time, "time")):
        time, fitting = time_columns(sample, names, fitting)
    layout = Layout(fitting, time)
    rest = [name for name in names if name not in layout.time]
    labels = _given(rest, [label], "the label") if label else fields.usual(rest, fields.LABEL)
    layout.label = next(iter(labels), None)
    rest = [name for name in rest if name not in labels or (fitting.channels and not label)]
    _find_series(layout, sample, rest, whole)

    taken = bookkeeping.counters(sample, rest) if whole and not fitting.channels else set()
    if whole and not fitting.sensor:
        tell_series_apart(layout, sample, [name for name in rest if name not in {*taken, *layout.key, layout.value}])
    if whole and not fitting.channels and not fields.is_default_form(names):
        taken |= bookkeeping.descriptions(layout, sample, [name for name in rest if name not in {*taken, *layout.key}])
    if layout.channel and not fitting.channels:
        taken |= set(rest) - {layout.value} if fitting.value else set(fields.usual(rest, fields.ABOUT_VALUE))
    layout.channels = fields.channels(fitting, rest, {*taken, *layout.key})
    layout.ignored = [name for name in sorted(taken.difference(layout.key)) if contents.is_number(sample[name])]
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


def _find_series(layout: Layout, sample: pl.DataFrame, rest: list[str], whole: bool) -> None:
    """The columns that name the sensor and, in a long table, the channel."""

    def texts(names: list[str]) -> list[str]:
        return [name for name in names if name not in layout.sensor and contents.is_text(sample[name])]

    settings = layout.settings
    layout.channel = next(iter(_given(rest, [settings.channel], "channel")), None)
    layout.value = next(iter(_given(rest, [settings.value], "value") or fields.usual(rest, fields.VALUE)), None)
    layout.sensor = _given(rest, settings.sensor, "sensor")
    rest = [name for name in rest if name not in (layout.channel, layout.value)]
    if not layout.sensor and "_measurement" in rest:  # InfluxDB's CSV, named as its line protocol is
        others = sorted(set(rest).difference(bookkeeping.INFLUX_OWN))
        tags = others if "_field" in rest else texts(others)
        layout.sensor = ["_measurement", *tags]
    if not layout.sensor:
        named = fields.usual(rest, fields.SENSOR)
        if whole:  # `time,sensor` may well be one sensor's values
            named = [name for name in named if not _measures(sample[name], alone=len(rest) == 1 and not layout.value)]
        layout.sensor = (named or texts(fields.usual(rest, fields.MAYBE_SENSOR)))[:1]
    if layout.value and not layout.channel:
        layout.channel = next(iter(texts(fields.usual(rest, fields.CHANNEL))), None)
    if layout.channel and not layout.value:
        numeric = [name for name in rest if name not in layout.sensor and contents.is_number(sample[name])]
        if len(numeric) != 1:
            raise InputError("channel is set under [input], so set value too, to the column that holds the numbers")
        layout.value = numeric[0]


def _measures(column: pl.Series, alone: bool) -> bool:
    if not contents.is_number(column):
        return False
    return alone or (not contents.is_whole(column) and column.head(300).n_unique() > max(10, min(len(column), 300) / 3))
