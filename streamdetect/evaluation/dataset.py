"""A recording held in memory, to be run many times and scored row by row."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from streamdetect.detector import Detector, Outcome, Wanted
from streamdetect.formats.rows import concatenate, in_batches, starts, take
from streamdetect.readings import Readings
from streamdetect.settings import Settings

Rows = NDArray[np.int64]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Channel:
    sensor: str
    name: str
    values: NDArray[np.float64]


class Dataset:
    """Rows are numbered sensor by sensor, each in time order: sensor `s` has the rows `first[s]:first[s + 1]`."""

    def __init__(self, batches: Sequence[Readings]) -> None:
        readings = concatenate(batches)
        used, sensor = np.unique(readings.sensor, return_inverse=True)
        self.names = [readings.sensors[number] for number in used]
        self.readings = replace(readings, sensors=self.names, sensor=sensor.astype(np.int32))
        self.arrival = np.argsort(sensor, kind="stable")
        """Each row's place among the readings."""
        self.sensor, self.time = sensor[self.arrival], readings.time[self.arrival]
        self.first = starts(np.bincount(sensor))

    def __len__(self) -> int:
        return len(self.time)

    @property
    def position(self) -> Rows:
        """How many rows of the same sensor come before each row."""
        return np.arange(len(self)) - self.first[self.sensor]

    @property
    def length(self) -> Rows:
        """How many rows each row's sensor has."""
        return np.diff(self.first)[self.sensor]

    def only(self, rows: Mask) -> Dataset:
        return self if rows.all() else Dataset([take(self.readings, np.sort(self.arrival[rows]))])

    def locate(self, sensors: pl.Series, times: ArrayLike) -> Rows:
        """Each sensor's first row at or after the time, or else its last."""
        sensor = sensors.cast(self._enum).to_physical().to_numpy().astype(np.int64)
        return np.minimum(np.searchsorted(self._keys, self._key(sensor, times)), self.first[sensor + 1] - 1)

    def days(self, rows: Mask) -> float:
        """The sensor-days that these rows cover."""
        return float(self.days_of_each(rows).sum())

    def days_of_each(self, rows: Mask) -> NDArray[np.float64]:
        gaps = np.diff(self.time) * (rows[1:] & (np.diff(self.sensor) == 0))
        return np.bincount(self.sensor[1:], gaps, len(self.names)) / 86_400e6

    def with_peers(self, rows: Mask, settings: Settings) -> Mask:
        """These rows, and all those of their sensors' peer groups, without which they would be judged otherwise."""
        if not settings.peer_groups():
            return rows
        groups = np.array([settings.for_sensor(name).peers or "" for name in self.names])
        needed = (groups != "") & np.isin(groups, groups[np.unique(self.sensor[rows])])
        return np.asarray(rows | needed[self.sensor])

    def run(self, detector: Detector, *, scores: Wanted = False) -> Iterator[Outcome]:
        for batch in in_batches(self.readings):
            yield detector.process(batch, scores=scores)
        yield detector.flush(scores=scores)

    def own(self, table: pl.DataFrame) -> pl.DataFrame:
        """Without the rows of peer groups, which have no readings here."""
        return table.filter(table["sensor"].cast(pl.String).is_in(self.names))

    def channels(self) -> Iterator[Channel]:
        """Each channel of each sensor, with its values in time order."""
        readings = self.readings
        sensor = np.repeat(readings.sensor, np.diff(readings.start))
        cells = pl.DataFrame({"sensor": sensor, "channel": readings.channel, "value": readings.value})
        by_channel = cells.filter(pl.col("value").is_finite()).group_by("sensor", "channel", maintain_order=True)
        for (number, channel), own in by_channel:
            yield Channel(self.names[number], readings.channels[channel], own["value"].to_numpy())

    @cached_property
    def _enum(self) -> pl.Enum:
        return pl.Enum(self.names)

    @cached_property
    def _keys(self) -> Rows:
        return self._key(self.sensor, self.time)

    def _key(self, sensor: NDArray[Any], times: ArrayLike) -> Rows:
        """One number that sorts as sensor and time do."""
        rank = np.searchsorted(self.readings.time, np.asarray(times, np.int64))
        return np.asarray(sensor * (len(self) + 1) + rank)
