"""Readings on their way in, and the few things that are done to a batch of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamdetect.formats.reasons import Rejection
from streamdetect.readings import Readings

BATCH_CELLS = 2**18


@dataclass(frozen=True, slots=True)
class Rows:
    """What some messages, or some rows of a table, came to."""

    readings: Readings
    naive: NDArray[np.bool_]  # which times are still on the sensor's own clock
    origin: NDArray[np.int64]  # the message or row of each reading
    rejected: list[Rejection]
    labels: NDArray[np.float64] | None = None
    partial: bool = False  # a reading may be spread over several of these, as in a long table

    def only(self, rows: NDArray[Any]) -> Rows:
        labels = None if self.labels is None else self.labels[rows]
        return Rows(take(self.readings, rows), self.naive[rows], self.origin[rows], self.rejected, labels, self.partial)


def starts(widths: NDArray[Any]) -> NDArray[np.int64]:
    start = np.zeros(len(widths) + 1, np.int64)
    np.cumsum(widths, out=start[1:])
    return start


def take(readings: Readings, rows: NDArray[Any] | slice) -> Readings:
    """The readings at `rows`: a mask, positions, or a slice without a step."""
    widths = readings.start[1:][rows] - (firsts := readings.start[:-1][rows])
    start = starts(widths)
    cells: NDArray[Any] | slice
    if isinstance(rows, slice):
        cells = slice(firsts[0], firsts[0] + start[-1]) if len(firsts) else slice(0)
    else:
        cells = np.repeat(firsts - start[:-1], widths) + np.arange(start[-1])
    sensor, time = readings.sensor[rows], readings.time[rows]
    return Readings(
        readings.sensors, sensor, time, start, readings.channels, readings.channel[cells], readings.value[cells]
    )


def in_batches(readings: Readings) -> Iterator[Readings]:
    """Consecutive rows, about BATCH_CELLS values at a time."""
    step = max(1, len(readings) * BATCH_CELLS // len(readings.value))
    return (take(readings, slice(first, first + step)) for first in range(0, len(readings), step))


def concatenate(parts: Sequence[Readings]) -> Readings:
    """One batch from several that share their lists of names."""
    if len(parts) == 1:
        return parts[0]
    sensor, time, channel, value = (
        np.concatenate([getattr(part, column) for part in parts]) for column in ("sensor", "time", "channel", "value")
    )
    start = starts(np.concatenate([np.diff(part.start) for part in parts]))
    return Readings(parts[-1].sensors, sensor, time, start, parts[-1].channels, channel, value)


def without_missing(readings: Readings) -> Readings:
    """Only the cells that hold a number, so that a column that a sensor never fills is not one of its channels."""
    kept = np.isfinite(readings.value)
    if kept.all():
        return readings
    return replace(
        readings, start=starts(kept)[readings.start], channel=readings.channel[kept], value=readings.value[kept]
    )


def renumber(names: Sequence[str], codes: NDArray[np.int32], known: dict[str, int]) -> NDArray[np.int32]:
    """`codes` into `names`, as codes into `known`, which grows."""
    numbers = list(map(known.get, names))
    if None in numbers:
        numbers = [known.setdefault(name, len(known)) for name in names]
    return np.array(numbers, np.int32)[codes]


def with_distinct_names(readings: Readings) -> Readings:
    sensors: dict[str, int] = {}
    channels: dict[str, int] = {}
    sensor = renumber(readings.sensors, readings.sensor, sensors)
    channel = renumber(readings.channels, readings.channel, channels)
    return replace(readings, sensors=list(sensors), sensor=sensor, channels=list(channels), channel=channel)


def combine_neighbours(readings: Readings) -> Readings:
    """Join the readings of one sensor within each run of rows that have one time."""
    return combine(readings, runs(readings.time))[0]


def runs(times: NDArray[np.int64]) -> NDArray[np.int64]:
    """A number for each run of rows that have one time."""
    return np.cumsum(_changes(times))


def combine(readings: Readings, run: NDArray[Any]) -> tuple[Readings, NDArray[np.int64]]:
    """Join the readings of one sensor at one time within each `run`; also gives each result's first row.

    Equal times are not duplicates: a channel that comes again starts another reading. Names must be distinct.
    """
    row = np.repeat(np.arange(len(readings)), np.diff(readings.start))
    if not len(row):
        return readings, row
    rank = np.empty(len(readings.channels), np.int64)
    rank[sorted(range(len(rank)), key=readings.channels.__getitem__)] = np.arange(len(rank))
    by_moment = np.lexsort((readings.sensor, readings.time, run))
    moment = np.empty(len(readings), np.int64)
    moment[by_moment] = np.cumsum(_changes(*(key[by_moment] for key in (readings.sensor, readings.time, run))))

    slot = moment[row] * len(rank) + rank[readings.channel]
    cells = np.argsort(slot, kind="stable")
    position = np.arange(len(cells))
    repeat = position - np.maximum.accumulate(np.where(_changes(slot[cells]), position, 0))
    reading = moment[row[cells]] * (repeat.max() + 1) + repeat
    by_reading = np.argsort(reading, kind="stable")
    cells, start = cells[by_reading], np.flatnonzero(_changes(reading[by_reading]))

    first = np.minimum.reduceat(row[cells], start)
    joined = replace(
        readings,
        sensor=readings.sensor[first],
        time=readings.time[first],
        start=np.append(start, len(cells)),
        channel=readings.channel[cells],
        value=readings.value[cells],
    )
    order = np.argsort(first, kind="stable")
    return take(joined, order), first[order]


def is_newest_first(times: NDArray[np.int64]) -> bool:
    steps = np.diff(times)
    return bool(np.count_nonzero(steps < 0) > np.count_nonzero(steps > 0))


def _changes(*keys: NDArray[Any]) -> NDArray[np.bool_]:
    """True at the first position, and wherever any key differs from the one before."""
    return np.append(True, np.logical_or.reduce([key[1:] != key[:-1] for key in keys]))
