"""Polars, pandas and Arrow tables as readings."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from streamdetect.errors import InputError
from streamdetect.formats.reasons import advice, listed
from streamdetect.formats.rows import combine_neighbours, is_newest_first, with_distinct_names
from streamdetect.formats.tables.layout import find_layout
from streamdetect.formats.tables.reader import TableReader
from streamdetect.formats.tables.table import flat
from streamdetect.formats.zones import Zones
from streamdetect.readings import Readings
from streamdetect.settings import Settings


def frame_readings(frame: Any, settings: Settings) -> Readings:
    """The frame's rows, in their order. A row without a sensor or a readable time is an error."""
    table = flat(_as_polars(frame))
    if table.is_empty():
        return Readings.from_table([], np.empty(0), np.empty(0), [], np.empty(0))
    layout = find_layout(table, settings.input, [], label=None, whole=False)
    if not layout.sensor:
        raise InputError(f"no column names the sensor, among {listed(table.columns)}; add one called 'sensor'")
    reader = TableReader(layout, "", [])
    if not reader.times.settled_by(reader.time_column(table)):
        raise reader.times.doubt()
    rows = reader.read(table, 0)
    for row, reason, detail in rows.rejected:
        raise InputError(f"row {row}: {detail}; {advice(reason)}")
    readings = rows.readings
    if rows.naive.any():
        times = Zones(settings).by_row_order(readings, rows.naive, is_newest_first(readings.time))
        readings = replace(readings, time=times)
    return combine_neighbours(with_distinct_names(readings)) if rows.partial else readings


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
