"""Which rows are known to be abnormal: from a column of the recording, or from time windows."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamdetect.errors import InputError
from streamdetect.evaluation.dataset import Dataset
from streamdetect.formats.reasons import quoted

UNSCORED, NORMAL, ABNORMAL = -1, 0, 1


@dataclass(frozen=True)
class Labels:
    rows: NDArray[np.int8]
    outages: dict[int, int] = field(default_factory=dict)
    """A window that holds no reading marks the row after it. These are such rows, with their windows' starts."""
    notes: list[str] = field(default_factory=list)


def from_column(dataset: Dataset, column: pl.DataFrame) -> Labels:
    """From `Recording.labels`: positive is abnormal, 0 is normal, and negative is not scored."""
    values, times = np.sign(column["label"].to_numpy()).astype(np.int8), column["timestamp"].dt.epoch("us").to_numpy()
    if not (values == NORMAL).any() and np.count_nonzero(values == ABNORMAL) > np.count_nonzero(values == UNSCORED):
        raise InputError("no row is labelled normal: write 0 for normal, 1 for abnormal and -1 for rows not to score")
    if np.array_equal(times, dataset.readings.time):
        return Labels(values[dataset.arrival])
    # A long table has several rows for one reading, and some files may have no labels.
    rows = np.full(len(dataset), UNSCORED, np.int8)
    np.maximum.at(rows, dataset.locate(column["sensor"], times), values)
    return Labels(rows[dataset.locate(pl.Series(dataset.names).gather(dataset.sensor), dataset.time)])


def from_windows(dataset: Dataset, windows: pl.DataFrame) -> Labels:
    """From `read_windows`: every row outside them is normal."""
    notes, known = [], pl.col("sensor").is_in(dataset.names)
    if len(strangers := windows.filter(~known)):
        notes.append(f"{len(strangers):,} windows are for other sensors, such as {quoted(strangers['sensor'][0])}")
    windows = windows.filter(known)
    start, end = windows["start"].to_numpy(), windows["end"].to_numpy()
    first, last = dataset.locate(windows["sensor"], start), dataset.locate(windows["sensor"], end + 1)
    inside = (dataset.time[first] >= start) & (dataset.time[dataset.first[dataset.sensor[first]]] <= end)
    if not inside.all():
        notes.append(f"{np.count_nonzero(~inside):,} windows lie outside the time of their sensors' readings")
    if not inside.any():
        raise InputError(
            f"no window holds a reading of a sensor such as {quoted(dataset.names[0])}: {'; '.join(notes)}"
        )
    first, stop, start = first[inside], (last + (dataset.time[last] <= end))[inside], start[inside]
    rows = np.zeros(len(dataset), np.int8)
    for low, high in zip(first.tolist(), np.maximum(stop, first + 1).tolist(), strict=True):
        rows[low:high] = ABNORMAL
    return Labels(rows, dict(zip(first[stop == first].tolist(), start[stop == first].tolist(), strict=True)), notes)
