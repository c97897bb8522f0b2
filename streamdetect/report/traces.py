"""Long series, kept on disk until the run has shown which of them matter, and then thinned to fit a page.

Thinning keeps real rows: the extremes of each stretch, so that no spike is lost; every row around the moments asked
for; and an unbiased sample.
"""

import io
import os
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamdetect.errors import StreamdetectError

CLOSE_UP = 60  # rows on each side of a moment
ROWS_AT_ONCE = 500_000
_IN_MEMORY = 16 * 2**20
_TOTALS: dict[str, Any] = {"count": pl.Int64, "peak": pl.Float32, "first": pl.Int64, "last": pl.Int64}


class Traces:
    """Rows with a `time` and a `score`, in time order within each series. `keys` name the series."""

    def __init__(self, keys: Sequence[str], extremes: Sequence[pl.Expr]) -> None:
        self._keys, self._extremes = list(keys), extremes
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lengths: list[int] = []
        self.totals = pl.DataFrame(schema=dict.fromkeys(keys, pl.String) | _TOTALS)
        """For each series, its `count` of rows, its `peak` score, and its `first` and `last` time."""

    def add(self, rows: pl.DataFrame) -> None:
        each = rows.select(*self._keys, count=pl.lit(1, pl.Int64), peak="score", first="time", last="time")
        by_series = pl.concat([self.totals, each]).group_by(self._keys)
        self.totals = by_series.agg(pl.sum("count"), pl.max("peak"), pl.min("first"), pl.max("last"))
        packed = io.BytesIO()
        rows.write_ipc(packed, compression="lz4")
        try:
            self._file.seek(0, os.SEEK_END)
            self._lengths.append(self._file.write(packed.getbuffer()))
        except OSError as error:
            raise StreamdetectError(f"no room for the report ({error.strerror}); set TMPDIR to a larger disk") from None

    def thinned(self, wanted: pl.DataFrame, moments: dict[str, list[int]], sample: int = 0) -> list[pl.DataFrame]:
        """About `room` rows of each `wanted` row of `totals`, besides close-ups of its sensor's `moments`.

        Each row gains its `ordinal` in the full series, and about `sample` rows are marked as `sampled`.
        """
        if wanted.is_empty():
            return []
        numbers = wanted.select(self._keys).with_row_index("series")
        counts, room = wanted["count"].to_numpy(), wanted["room"].to_numpy()
        widths = np.where(counts <= room, 1, -(-counts * len(self._extremes) // room))
        close_ups = [np.array(moments.get(sensor, ()), np.int64) for sensor in wanted["sensor"]]
        seen, kept = np.zeros(len(wanted), np.int64), list[pl.DataFrame]()
        for rows in self._read(numbers):
            series = rows["series"].to_numpy()
            added = np.bincount(series, minlength=len(wanted))
            ordinal = np.arange(len(rows)) + (seen + added - added.cumsum())[series]
            seen += added
            # Channels that report together draw the same lots, so that their samples can be paired.
            lots = pl.Series(ordinal).hash().to_numpy() / 2.0**64
            rows = rows.with_columns(ordinal=ordinal, sampled=lots < (sample / counts)[series])
            rows = pl.concat([*kept, rows]).sort("series", maintain_order=True)
            kept = [rows.filter(rows["sampled"].to_numpy() | self._peaks(rows, widths) | _near(rows, close_ups))]
        return kept[0].partition_by("series", include_key=False)

    def _read(self, numbers: pl.DataFrame) -> Iterator[pl.DataFrame]:
        self._file.seek(0)
        parts: list[pl.DataFrame] = []
        for place, length in enumerate(self._lengths, 1):
            rows = pl.read_ipc(self._file.read(length))
            parts.append(rows.join(numbers, on=self._keys, maintain_order="left").drop(self._keys))
            if sum(map(len, parts)) >= ROWS_AT_ONCE or place == len(self._lengths):
                yield pl.concat(parts).sort("series", maintain_order=True)
                parts = []

    def _peaks(self, rows: pl.DataFrame, widths: NDArray[np.int64]) -> NDArray[np.bool_]:
        """The rows at which some extreme is highest within its stretch."""
        series = rows["series"].to_numpy().astype(np.int64)
        starts = np.diff(series << 40 | rows["ordinal"].to_numpy() // widths[series], prepend=-1) != 0
        stretch, keep = starts.cumsum() - 1, np.zeros(len(rows), bool)
        for extreme in self._extremes:
            heights: Any = rows.select(extreme.fill_null(-np.inf)).to_series().to_numpy()
            tops = np.flatnonzero(heights == np.maximum.reduceat(heights, np.flatnonzero(starts))[stretch])
            keep[tops[np.diff(stretch[tops], prepend=-1) != 0]] = True
        return keep


def _near(rows: pl.DataFrame, moments: list[NDArray[np.int64]]) -> NDArray[np.bool_]:
    """The rows around each series' moments, and its two ends. A moment still to come keeps the rows that lead to it."""
    times, keep = rows["time"].to_numpy(), np.zeros(len(rows), bool)
    bounds = np.searchsorted(rows["series"].to_numpy(), np.arange(len(moments) + 1))
    for first, stop, own in zip(bounds[:-1], bounds[1:], moments, strict=True):
        if first < stop:
            places = np.searchsorted(times[first:stop], own)[:, None] + np.arange(-CLOSE_UP, CLOSE_UP + 1)
            keep[np.clip(first + places, first, stop - 1)] = keep[[first, stop - 1]] = True
    return keep
