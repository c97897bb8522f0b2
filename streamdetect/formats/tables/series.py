"""Columns that tell several series apart under names that are not the usual ones.

To miss one is to mix different sensors' values into one series, so the table's contents are searched for them.
"""

import re

import polars as pl

from streamdetect.errors import InputError
from streamdetect.formats import fields
from streamdetect.formats.reasons import listed
from streamdetect.formats.tables.contents import is_text, is_whole
from streamdetect.formats.tables.stamps import joined
from streamdetect.formats.tables.table import Layout

_IDENTIFIER = re.compile(r"(?i:(?:^|[\W_])(?:id|name|serial|mac|eui)$)|[a-z]I[dD]$")
_PASSING = re.compile(r"batch|run|session|event|message|job|cycle|trip|order|status|state|mode", re.IGNORECASE)
_MAYBE_CHANNEL = ("tag", "tagname", "tagid", "pointname", "item", "type", "sensortype", "kind", "key", "quantity")
_PLACES = ("site", "location", "room", "plant", "building", "line", "host")
_TIME = "\0time"


def tell_series_apart(layout: Layout, sample: pl.DataFrame, rest: list[str]) -> None:
    """Add to the layout's sensor, or choose its channel, from the `rest` of the columns."""
    spare = len(rest) > 1 or layout.value  # the only numbers are the measurement
    candidates = [name for name in rest if is_text(sample[name]) or (spare and is_whole(sample[name]))]
    if not layout.sensor:
        named = [name for name in candidates if _IDENTIFIER.search(name) and not _PASSING.search(name)]
        layout.sensor = [name for name in named if 1 < sample[name].n_unique() <= len(sample) / 3][:1]
    if layout.value and not layout.channel:
        series = sample.select(layout.sensor).n_unique() if layout.sensor else 1
        named = [name for name in fields.usual(candidates, _MAYBE_CHANNEL) if name not in layout.sensor]
        layout.channel = next((name for name in named if sample.select(*layout.sensor, name).n_unique() > series), None)
    columns = _behind_repeats(layout, sample, [each for each in candidates if each not in _key(layout)])
    names_channel = layout.sensor and layout.value and not layout.channel and not fields.usual(columns, _PLACES)
    if names_channel and len(columns) == 1:
        layout.channel = columns[0]
    else:
        layout.sensor += columns


class SeriesWatch:
    """In a long file saved one series after another, the first frame shows only one. This notices the second."""

    def __init__(self, layout: Layout, first: pl.DataFrame) -> None:
        unused = [] if layout.settings.sensor else [name for name in layout.channels.values() if is_text(first[name])]
        self._layout = layout
        self._constant = [name for name in unused if first[name].n_unique() == 1]
        self._first = first.select(*layout.time, *_key(layout), *self._constant) if self._constant else first.clear()

    def check(self, frame: pl.DataFrame) -> None:
        if changed := [name for name in self._constant if (frame[name] != self._first[name][0]).any()]:
            both = pl.concat([self._first, frame.select(self._first.columns)])
            if columns := _behind_repeats(self._layout, both, changed):
                raise InputError(f"{listed(columns)} tells several series apart; set sensor or channel under [input]")


def _key(layout: Layout) -> list[str]:
    return [*layout.sensor, *filter(None, [layout.channel])]


def _behind_repeats(layout: Layout, sample: pl.DataFrame, candidates: list[str]) -> list[str]:
    """Where times keep repeating, the columns that account for nearly all the repeats."""
    if not candidates:
        return []
    frame = sample.with_columns(joined([sample[name] for name in layout.time]).alias(_TIME)).drop_nulls(_TIME)
    key = [_TIME, *_key(layout)]
    groups = frame.group_by(key).len(_TIME * 2)[_TIME * 2]
    if not len(groups) or len(frame) < 1.2 * len(groups):
        return []
    crowd = groups.to_numpy().max()
    candidates = [name for name in candidates if 1 < frame[name].n_unique() <= 1.5 * crowd]
    texts = [name for name in candidates if is_text(sample[name])]
    for columns in [*([name] for name in dict.fromkeys(texts + candidates)), texts]:
        if len(frame) - frame.select(*key, *columns).n_unique() <= 0.02 * (len(frame) - len(groups)):
            return columns
    return []
