"""Naive times become UTC, each in its sensor's time zone.

When the clocks go back, an hour is shown twice. A file settles it by row order, a message by its record's timestamp,
and a reading handed to a detector by its sensor's newest time.
A time that the clocks skipped is read with the offset from before the change.
"""

from collections import defaultdict
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from streamdetect.formats.times import DAY, EPOCH, HOUR, MICROSECOND, MINUTE, ZONES, read_time
from streamdetect.readings import Readings
from streamdetect.settings import Settings
from streamdetect.settings.input import InputSettings

_QUARTER = 15 * MINUTE  # clocks change on a quarter of an hour

# A sensor's newest time and its usual gap between readings, or None if it has not been heard.
Progress = tuple[int, float] | None


class Zones:
    def __init__(self, settings: Settings) -> None:
        self._default = settings.defaults.timezone
        self._varies = any("timezone" in table.model_fields_set for table in settings.sensors.values())
        self._zone_of = lru_cache(maxsize=2**18)(lambda sensor: settings.for_sensor(sensor).timezone)
        self._seen: dict[tuple[str, str, int], list[int]] = defaultdict(list)

    def by_row_order(self, readings: Readings, naive: NDArray[np.bool_], newest_first: bool) -> NDArray[np.int64]:
        """UTC times for the next rows of a file: the repeated hour starts again where a sensor's clock jumps."""
        early, late = self.both(readings, naive)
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
        early, late = self.both(readings, naive)
        if len(rows := np.flatnonzero(early != late)):
            early[rows] = np.where(sent(rows) > (early[rows] + late[rows]) // 2, late[rows], early[rows])
        return early

    def both(self, readings: Readings, naive: NDArray[np.bool_]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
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


def input_settings(settings: Settings) -> InputSettings:
    """With the abbreviations that a configured timezone uses in its own sense: Manila's PST is not California's."""
    zones = {ZoneInfo(table.timezone) for table in (settings.defaults, *settings.sensors.values())}
    seasons = [datetime(2025, month, 1, tzinfo=zone) for zone in zones for month in (1, 7)]
    own = {name for at in seasons if (name := at.tzname()) in ZONES and at.utcoffset() != timedelta(hours=ZONES[name])}
    local = {*own, *map(str.upper, settings.input.local_zones)}
    return settings.input.model_copy(update={"local_zones": tuple(sorted(local))})


def time_of(value: object, settings: Settings) -> tuple[int, bool]:
    """One time, and whether it is naive. Only one that may hold an abbreviation pays for a look at the timezones."""
    abbreviated = type(value) is str and "T " in f"{value} ".upper()
    return read_time(value, input_settings(settings) if abbreviated else settings.input)


def passes(zone: str, wall: int) -> tuple[int, int]:
    """The earliest instant that a naive time can mean, and how much later it is shown again, or 0."""
    first, second = _offsets(zone, wall // _QUARTER)
    return wall - first, max(first - second, 0)


def next_pass(early: int, repeat: int, progress: Progress) -> int:
    """Of `early` and `early + repeat`, the nearer to the sensor's newest time, so that a straggler stays one."""
    if progress is None:
        return early
    newest, gap = progress
    hourly = newest == early and round(gap / repeat) == 1  # such a sensor's clock shows the same time twice
    return early + repeat if hourly or 2 * (newest - early) >= repeat else early


def by_progress(
    readings: Readings, repeat: NDArray[np.int64], progress: Callable[[str], Progress]
) -> NDArray[np.int64]:
    """The times that `next_pass` would give row by row, from each sensor's `progress` before the first."""
    times, hours = readings.time.copy(), readings.time // HOUR
    near = np.isin(hours, np.unique(hours[np.flatnonzero(repeat)])[:, None] + np.arange(-3, 4))  # no others matter
    reached: dict[str, Progress] = {}
    for row in np.flatnonzero(near).tolist():
        name, time = readings.sensors[readings.sensor[row]], int(times[row])
        before = reached[name] if name in reached else progress(name)
        if repeat[row]:
            times[row] = time = next_pass(time, int(repeat[row]), before)
        reached[name] = before if before and time <= before[0] else (time, time - before[0] if before else 0)
    return times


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
