"""Recent scores of every channel, in a bounded number of rows.

When there are too many, the rows that stay are those nearest to their channel's newest, or to its sensor's latest
incident. So each channel gets an equal share however often it reports, and a sensor of interest gets a larger one.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import polars as pl

FAVOUR = 50  # times the usual share, for a sensor of interest
ONSET_COST = 4  # a row by an incident's onset is worth as much as one this many times as far from the newest
_KEPT, _MOST_CHUNKS = 0.75, 200
_NUMBERS = ("value", "expected", "low", "high")
_SCHEMA: dict[str, Any] = {"sensor": pl.UInt64, "channel": pl.Categorical, "time": pl.Int64, "score": pl.Float32}

Moments = Mapping[str, int | None]
"""The sensors of interest, each with the time of its incident in microseconds, if it has one."""


class History:
    """One thread adds. Any may read, because the table is only ever replaced."""

    def __init__(self, most_rows: int, moments: Callable[[], Moments]) -> None:
        self._most_rows, self._moments = most_rows, moments
        self._rows = pl.DataFrame(schema=_SCHEMA | dict.fromkeys(_NUMBERS, pl.Float64))

    def __len__(self) -> int:
        return len(self._rows)

    def add(self, scores: pl.DataFrame) -> None:
        """Rows as in `Scores.table`, in time order for each channel."""
        time, sensor = pl.col("timestamp").dt.epoch("us").alias("time"), pl.col("sensor").hash()
        new = scores.select(sensor, "channel", time, "score", *_NUMBERS).cast(self._rows.schema)
        rows = pl.concat([self._rows, new])
        if len(rows) > self._most_rows:
            rows = _nearest(rows, int(_KEPT * self._most_rows), self._moments())
        self._rows = rows.rechunk() if rows.n_chunks() > _MOST_CHUNKS else rows

    def of(self, sensor: str) -> pl.DataFrame:
        return self._rows.filter(sensor=_keys([sensor])[0])


def around(rows: pl.DataFrame, most: int, sensor: str, moment: int | None) -> pl.DataFrame:
    """At most so many of a sensor's rows, in time order: the newest, and those around the moment."""
    rows = rows.sort("time", maintain_order=True)
    return _nearest(rows, most, {sensor: moment}) if len(rows) > most else rows


def _nearest(rows: pl.DataFrame, count: int, moments: Moments) -> pl.DataFrame:
    favoured = pl.DataFrame(
        {"sensor": _keys(list(moments)), "moment": pl.Series(list(moments.values()), dtype=pl.Int64)}
    )
    series = pl.col("sensor") ^ pl.col("channel").hash()
    places = (
        rows.select("sensor", "time", series=series)
        .join(favoured.with_columns(share=FAVOUR), on="sensor", how="left", maintain_order="left")
        .select(
            "share",
            age=pl.int_range(pl.len(), dtype=pl.Int32).reverse().over("series"),
            onset=(pl.col("time") > pl.col("moment")).sum().over("series").cast(pl.Int32),
        )
    )
    distance = pl.min_horizontal("age", ONSET_COST * (pl.col("age") - pl.col("onset")).abs())
    costs = places.select(distance / pl.col("share").fill_null(1)).to_series().to_numpy()
    return rows[np.sort(np.argpartition(costs, count)[:count])]


def _keys(sensors: list[str]) -> pl.Series:
    return pl.Series(sensors, dtype=pl.String).hash()
