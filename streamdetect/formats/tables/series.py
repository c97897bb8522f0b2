"""Columns that tell several series apart under names that are not the usual ones.

To miss one is to mix different sensors' values into one series, so the table's contents are searched for them.
"""

import re

import polars as pl

from streamdetect.errors import InputError
from streamdetect.formats import fields
from streamdetect.formats.reasons import listed
from streamdetect.formats.tables.contents import is_names, is_whole
from streamdetect.formats.tables.stamps import joined
from streamdetect.formats.tables.table import Layout

_PASSING = re.compile(
    r"batch|run|session|event|message|job|cycle|trip|order|status|state|mode|day|month|shift|operator", re.IGNORECASE
)
_MAYBE_CHANNEL = ("tag", "tagname", "tagid", "pointname", "item", "type", "sensortype", "kind", "key", "quantity")
_PLACES = ("site", "location", "room", "plant", "building", "line", "host")
_TIME = "\0time"


def tell_series_apart(layout: Layout, sample: pl.DataFrame, rest: list[str]) -> None:
    """Add to the layout's sensor, or choose its channel, from the `rest` of the columns."""
    if len(rest) == 1 and not layout.value:  # the only column is the measurement
        return
    filled = [name for name in rest if sample[name].null_count() * 2 < len(sample)]
    candidates = [name for name in filled if is_names(sample[name]) or is_whole(sample[name])]
    if not layout.sensor:
        named = [name for name in candidates if fields.is_identifier(name) and not _PASSING.search(name)]
        layout.sensor = [name for name in named if 1 < sample[name].n_unique() <= len(sample) / 3][:1]
    if layout.value and not layout.channel:
        series = sample.select(layout.sensor).n_unique() if layout.sensor else 1
        named = [name for name in fields.usual(candidates, _MAYBE_CHANNEL) if name not in layout.sensor]
        layout.channel = next((name for name in named if sample.select(*layout.sensor, name).n_unique() > series), None)
    columns = _splitting(layout, sample, [name for name in candidates if name not in layout.key])
    owners = fields.usual(columns, _PLACES + fields.SENSOR)
    if layout.sensor and layout.value and not layout.channel and not owners and len(columns) == 1:
        layout.channel = columns[0]
    else:
        layout.sensor = [*owners, *layout.sensor, *(name for name in columns if name not in owners)]


class SeriesWatch:
    """In a long file saved one series after another, the first frame shows only one. This notices the second."""

    def __init__(self, layout: Layout, first: pl.DataFrame) -> None:
        unused = [] if layout.settings.sensor else [name for name in layout.channels.values() if is_names(first[name])]
        self._layout = layout
        self._constant = [name for name in unused if first[name].n_unique() == 1]
        self._first = first.select(*layout.time, *layout.key, *self._constant) if self._constant else first.clear()

    def check(self, frame: pl.DataFrame) -> None:
        if changed := [name for name in self._constant if (frame[name] != self._first[name][0]).any()]:
            both = pl.concat([self._first, frame.select(self._first.columns)])
            if columns := _splitting(self._layout, both, changed):
                raise InputError(f"{listed(columns)} tells several series apart; set sensor or channel under [input]")


def _splitting(layout: Layout, sample: pl.DataFrame, candidates: list[str]) -> list[str]:
    if not (candidates := [name for name in candidates if sample[name].n_unique() > 1]):
        return []
    frame = sample.with_columns(joined([sample[name] for name in layout.time]).alias(_TIME)).drop_nulls(_TIME)
    texts = [name for name in candidates if is_names(sample[name])]
    return _behind_repeats(frame, [_TIME, *layout.key], candidates, texts) or _taking_turns(frame, layout.key, texts)


def _taking_turns(frame: pl.DataFrame, key: list[str], texts: list[str]) -> list[str]:
    """Series that never share a time still show, as names that alternate. A sensor's states last a while."""
    for name in (name for name in texts if not _PASSING.search(name)):
        rows = frame.select(*key, _TIME, name).drop_nulls(name).sort(*key, _TIME, maintain_order=True)
        cell, series = pl.col(name), key or pl.lit(0)
        again, by_chance = rows.select(
            again=(cell == cell.shift().over(series)).sum(),
            by_chance=((pl.len().over(*key, name) - 1) / pl.len().over(series)).sum(),
        ).row(0)
        # Under a name that suggests a sensor, turns need not be regular.
        vaguely = fields.usual([name], fields.MAYBE_SENSOR) or fields.is_identifier(name)
        suggestive = fields.usual([name], fields.SENSOR) or (vaguely and not fields.usual(key, fields.SENSOR))
        if by_chance >= 10 and again < (
            0.8 * len(rows) if suggestive and by_chance < 0.7 * len(rows) else by_chance / 4
        ):
            return [name]
    return []


def _behind_repeats(frame: pl.DataFrame, key: list[str], candidates: list[str], texts: list[str]) -> list[str]:
    """Where times keep repeating, the columns that account for nearly all the repeats."""
    groups = frame.group_by(key).len(_TIME * 2)[_TIME * 2]
    if not len(groups) or len(frame) < 1.2 * len(groups):
        return []
    crowd = groups.to_numpy().max()
    candidates = [name for name in candidates if frame[name].n_unique() <= 1.5 * crowd]
    texts = [name for name in texts if name in candidates]
    for columns in [*([name] for name in dict.fromkeys(texts + candidates)), texts]:
        if len(frame) - frame.select(*key, *columns).n_unique() <= 0.02 * (len(frame) - len(groups)):
            return columns
    return []
