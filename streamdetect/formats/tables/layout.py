"""Which columns are the time, the sensor and the channels: by `[input]`, then by name, then by what they hold."""

from collections.abc import Iterable, Sequence

import polars as pl

from streamdetect.errors import InputError
from streamdetect.formats import fields
from streamdetect.formats.reasons import listed, quoted
from streamdetect.formats.roles import Names, find_series
from streamdetect.formats.tables import bookkeeping, contents
from streamdetect.formats.tables.series import tell_series_apart
from streamdetect.formats.tables.table import OVERFLOW, Layout
from streamdetect.formats.tables.time_columns import clock_beside, time_columns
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
    _check_given(names, fitting, label)
    table = Names([{name: name for name in names}])
    if not (time := table.given(_columns(fitting.time))):
        time, fitting = time_columns(sample, names, fitting)
    elif len(time) == 1 and not fitting.time_format:
        excluded = table.given(fitting.exclude)
        time += clock_beside(sample, [name for name in names if name not in excluded or name in time], time[0])
    layout = Layout(fitting, time)
    labels = table.given([label]) if label else table.usual(fields.LABEL)
    rest = [name for name in names if name not in time and (name not in labels or (fitting.channels and not label))]
    _find_series(layout, table, sample, rest, label, whole)

    taken = bookkeeping.counters(sample, rest) if whole and not fitting.channels else set()
    if whole and not fitting.sensor:
        tell_series_apart(layout, sample, [name for name in rest if name not in {*taken, *layout.key, layout.value}])
    if whole and not fitting.channels and not fields.is_default_form(names):
        free = [name for name in rest if name not in {*taken, *layout.key}]
        layout.fraction = bookkeeping.fraction(layout, sample, free)
        taken |= {*bookkeeping.descriptions(layout, sample, free), *(layout.fraction or ())[:1]}
    if layout.channel and not fitting.channels:
        taken |= set(rest) - {layout.value} if fitting.value else set(fields.usual(rest, fields.ABOUT_VALUE))
    layout.channels = fields.channels(fitting, rest, {*taken, *layout.key})
    layout.ignored = [name for name in sorted(taken.difference(layout.key)) if contents.is_number(sample[name])]
    if not layout.channels:
        hint = "; check channels under [input]" if fitting.channels else ""
        raise InputError(f"no column is left to be a channel, among {listed(names)}{hint}")
    return layout


def require_readings(frame: pl.DataFrame, settings: InputSettings) -> None:
    layout = find_layout(frame, settings, [], label=None)
    if not any(contents.is_number(frame[name]) for name in layout.channels.values()):
        raise InputError("no column holds numbers")


def _columns(paths: Iterable[str | None]) -> tuple[str, ...]:
    """A file has no keys, topics or headers."""
    return tuple(path for path in paths if path and not path.startswith("$"))


def _check_given(names: list[str], settings: InputSettings, label: str | None) -> None:
    given = {"time": settings.time, "the label": (label,), "channel": (settings.channel,), "value": (settings.value,)}
    for setting, paths in (given | {"sensor": settings.sensor}).items():
        for path in _columns(paths):
            if not fields.find(names, path):
                raise InputError(f"{setting} is set to {quoted(path)}, but the columns are {listed(names)}")


def _find_series(
    layout: Layout, names: Names, sample: pl.DataFrame, rest: list[str], label: str | None, whole: bool
) -> None:
    """The columns that name the sensor and, in a long table, the channel."""

    def suits(name: str, among: Sequence[str]) -> bool:
        if among is fields.SENSOR:  # `time,sensor` may well be one sensor's values
            return not whole or not _measures(sample[name], alone=len(rest) == 1)
        return among not in (fields.MAYBE_SENSOR, fields.CHANNEL) or contents.is_text(sample[name])

    settings, tagged = layout.settings.model_copy(update={"sensor": _columns(layout.settings.sensor)}), []
    if "_measurement" in rest:  # InfluxDB's CSV, named as its line protocol is
        tags = sorted(set(rest).difference(bookkeeping.INFLUX_OWN, names.given([settings.channel, settings.value])))
        tagged = ["_measurement", *(name for name in tags if "_field" in rest or contents.is_text(sample[name]))]
    series = find_series(names, settings, layout.time, label, tagged, suits)
    layout.sensor = series.sensor or list(filter(None, [series.maybe_sensor]))
    layout.channel = series.channel if series.value or settings.channel else None
    layout.value, layout.label = series.value, series.label
    if layout.channel and not layout.value:
        numeric = [name for name in rest if name not in layout.key and contents.is_number(sample[name])]
        if len(numeric) != 1:
            raise InputError("channel is set under [input], so set value too, to the column that holds the numbers")
        layout.value = numeric[0]


def _measures(column: pl.Series, alone: bool) -> bool:
    if not contents.is_number(column):
        return False
    return alone or (not contents.is_whole(column) and column.head(300).n_unique() > max(10, min(len(column), 300) / 3))
