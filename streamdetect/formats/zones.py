"""Naive times become UTC, each in its sensor's time zone.

When the clocks go back, an hour is shown twice. A file settles it by row order, a message by its record's timestamp.
A time that the clocks skipped is read with the offset from before the change.
"""

from collections import defaultdict
from collections.abc import Callable
from datetime import timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from streamdetect.formats.times import DAY, EPOCH, MICROSECOND, MINUTE
from streamdetect.readings import Readings
from streamdetect.settings import Settings

_QUARTER = 15 * MINUTE  # clocks change on a quarter of an hour


class Zones:
    def __init__(self, settings: Settings) -> None:
        self._default = settings.defaults.timezone
        self._varies = any("timezone" in table.model_fields_set for table in settings.sensors.values())
        self._zone_of = lru_cache(maxsize=2**18)(lambda sensor: settings.for_sensor(sensor).timezone)
        self._seen: dict[tuple[str, str, int], list[int]] = defaultdict(list)

    def by_row_order(self, readings: Readings, naive: NDArray[np.bool_], newest_first: bool) -> NDArray[np.int64]:
        """UTC times for the next rows of a file: the repeated hour starts again where a sensor's clock jumps."""
        early, late = self._both(readings, naive)
        streams = defaultdict(list)
        for row in np.flatnonzero(early != late).tolist():
            cells = readings.channel[readings.start[row] : readings.start[row + 1]]
            channel = readings.channels[cells[0]] if len(cells) == 1 else ""  # a long table repeats each time
            streams[readings.sensors[readings.sensor[row]], channel, int(readings.time[row]) // DAY].append(row)
        first, second = (late, early) if newest_first else (early, late)
        times = first.copy()
        for stream, rows in streams.items():
            clock = self._seen[stream]
            clock += (readings.time[rows] * (-1 if newest_first else 1)).tolist()
            again = rows[max(_second_pass(clock) - len(clock) + len(rows), 0) :]
            times[again] = second[again]
        return times

    def by_arrival(
        self, readings: Readings, naive: NDArray[np.bool_], sent: Callable[[NDArray[np.int64]], NDArray[np.int64]]
    ) -> NDArray[np.int64]:
        """UTC times for messages: of two candidates, the one nearer to when those rows were `sent`."""
        early, late = self._both(readings, naive)
        if len(rows := np.flatnonzero(early != late)):
            early[rows] = np.where(sent(rows) > (early[rows] + late[rows]) // 2, late[rows], early[rows])
        return early

    def _both(self, readings: Readings, naive: NDArray[np.bool_]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The earliest and the latest instant that each time can mean."""
        if not naive.any() or (self._default == "UTC" and not self._varies):
            return readings.time, readings.time
        zones = {self._default: naive}
        if self._varies:
            names, zone = np.unique([self._zone_of(name) for name in readings.sensors], return_inverse=True)
            zones = {str(name): naive & (zone[readings.sensor] == number) for number, name in enumerate(names)}
        early, late = readings.time.copy(), readings.time.copy()
        for name, rows in zones.items():
            quarters, quarter = np.unique(readings.time[rows] // _QUARTER, return_inverse=True)
            offsets = np.array([_offsets(name, each) for each in quarters.tolist()], np.int64).reshape(-1, 2)
            early[rows] -= offsets[quarter, 0]
            late[rows] -= offsets[quarter, 1]
        return early, np.maximum(early, late)


@lru_cache(maxsize=2**12)
def _offsets(zone: str, quarter: int) -> tuple[int, ...]:
    wall = (EPOCH + timedelta(microseconds=quarter * _QUARTER)).replace(tzinfo=ZoneInfo(zone))
    return tuple((wall.replace(fold=fold).utcoffset() or timedelta()) // MICROSECOND for fold in (0, 1))


def _second_pass(clock: list[int]) -> int:
    """Where the repeated hour starts again, among the clock times that one sensor showed in it."""
    steps = np.diff(clock)
    if len(steps) and steps.min() < -MINUTE:  # smaller steps back are stragglers
        return int(steps.argmin()) + 1
    hourly = len(clock) == 2 and steps[0] <= MINUTE
    return 1 if hourly else len(clock)
