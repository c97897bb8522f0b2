"""Polars, pandas and Arrow tables as readings."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from streamdetect.errors import InputError
from streamdetect.formats.reasons import advice, listed
from streamdetect.formats.rows import combine, runs, with_distinct_names
from streamdetect.formats.tables.layout import find_layout
from streamdetect.formats.tables.reader import TableReader
from streamdetect.formats.tables.table import flat
from streamdetect.formats.zones import Progress, Zones, by_progress, input_settings
from streamdetect.readings import Readings
from streamdetect.settings import Settings


def frame_readings(frame: Any, settings: Settings, progress: Callable[[str], Progress] = lambda _: None) -> Readings:
    """The frame's rows, in their order. A row without a sensor or a readable time is an error.

    `progress` says how far each sensor had come before this frame, which settles an hour that the clocks show twice.
    """
    table = flat(_as_polars(frame))
    if table.is_empty():
        return Readings.from_table([], np.empty(0), np.empty(0), [], np.empty(0))
    layout = find_layout(table, input_settings(settings), [], label=None, whole=False)
    if not layout.sensor:
        raise InputError(f"no column names the sensor, among {listed(table.columns)}; add one called 'sensor'")
    reader = TableReader(layout, "", [])
    if not reader.times.settled_by(reader.time_column(table)):
        raise reader.times.doubt()
    rows = reader.read(table, 0)
    for row, reason, detail in rows.rejected:
        raise InputError(f"row {row}: {detail}; {advice(reason)}")
    early, late = Zones(settings).both(rows.readings, rows.naive)
    readings, repeat = replace(rows.readings, time=early), late - early
    if rows.partial:
        readings, first = combine(with_distinct_names(readings), runs(early))
        repeat = repeat[first]
    return replace(readings, time=by_progress(readings, repeat, progress)) if repeat.any() else readings


def _as_polars(frame: Any) -> pl.DataFrame:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame if isinstance(frame, pl.DataFrame) else frame.collect()
    try:
        if type(frame).__module__.partition(".")[0] == "pandas":
            tells_more = any(frame.index.names) or frame.index.dtype.kind == "M"
            return pl.from_pandas((frame.reset_index() if tells_more else frame).rename(columns=str))
        return pl.DataFrame(frame)
    except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
        raise InputError(f"this {type(frame).__name__} is not a table of readings: {error}") from None
