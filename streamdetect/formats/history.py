"""A recording's readings, kept in a temporary file and given back in time order.

A file's order is known only at its end, and no alert may be raised before that. Each batch is sorted as it is
stored, and the batches are merged as they are read back. Only batches that overlap in time are in memory together,
so a file that is in time order, either way, takes the same memory at any length.
"""

import os
import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from streamdetect.errors import StreamdetectError
from streamdetect.formats.rows import concatenate, take
from streamdetect.readings import LATEST, Readings

_COLUMNS = ("sensor", "time", "start", "channel", "value")
_IN_MEMORY = 8 * 2**20


@dataclass(frozen=True, slots=True)
class _Stored:
    earliest: int
    latest: int
    rank: tuple[int, int]  # decides among equal times
    offset: int
    columns: list[tuple[np.dtype[Any], int]]


class History:
    def __init__(self, *, keep_order: bool) -> None:
        self._keep_order = keep_order
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._stored: list[_Stored] = []
        self._lock = threading.Lock()  # one thread may read while another adds

    def add(self, readings: Readings, source: int, newest_first: bool) -> None:
        """Among equal times, earlier sources come first, then earlier rows: later ones if it runs backwards."""
        if not len(readings):
            return
        if newest_first:
            readings = take(readings, np.arange(len(readings))[::-1])
        readings = readings if self._keep_order else _sorted(readings)
        arrays = [np.ascontiguousarray(getattr(readings, column)) for column in _COLUMNS]
        rank = source, len(self._stored) * (-1 if newest_first else 1)
        span, columns = readings.time[[0, -1]].tolist(), [(each.dtype, len(each)) for each in arrays]
        try:
            with self._lock:
                offset = self._file.seek(0, os.SEEK_END)
                for each in arrays:
                    self._file.write(each.data)
                self._stored.append(_Stored(span[0], span[1], rank, offset, columns))
        except OSError as error:
            raise StreamdetectError(
                f"no room to sort the recording ({error.strerror}); set TMPDIR to a larger disk"
            ) from None

    def read(self, sensors: Sequence[str], channels: Sequence[str], skip: int = 0) -> Iterator[Readings]:
        """Batches that never part a run of equal times, without the first `skip` that were added."""
        return (self._as_stored if self._keep_order else self._merged)(self._stored[skip:], sensors, channels)

    def added(self, number: int, names: tuple[Iterable[str], Iterable[str]]) -> Readings | None:
        """The batch that was added as this `number`, if it is there and follows the one before."""
        if number >= len(self._stored) or (number and not self._follows(*self._stored[number - 1 : number + 1])):
            return None
        return self._load(self._stored[number], *map(list, names))

    def begins_with(self, count: int) -> bool:
        """Whether all the other batches follow the first `count` that `added` gave."""
        return not count or all(self._follows(self._stored[count - 1], each) for each in self._stored[count:])

    def _follows(self, first: _Stored, second: _Stored) -> bool:
        return self._keep_order or (first.latest, first.rank) < (second.earliest, second.rank)

    def _as_stored(self, queue: list[_Stored], sensors: Sequence[str], channels: Sequence[str]) -> Iterator[Readings]:
        run: list[Readings] = []
        for stored in queue:
            readings = concatenate([*run, self._load(stored, sensors, channels)])
            count = int(np.flatnonzero(readings.time != readings.time[-1]).max(initial=-1)) + 1
            run = [take(readings, slice(count, None))]
            if count:
                yield take(readings, slice(count))
        yield from run

    def _merged(self, queue: list[_Stored], sensors: Sequence[str], channels: Sequence[str]) -> Iterator[Readings]:
        queue.sort(key=lambda stored: stored.earliest)
        horizons = [*(stored.earliest for stored in queue[1:]), LATEST * 2]
        waiting: dict[tuple[int, int], Readings] = {}
        for stored, horizon in zip(queue, horizons, strict=False):
            waiting[stored.rank] = self._load(stored, sensors, channels)
            ready = []
            for rank in sorted(waiting):
                readings = waiting.pop(rank)
                if count := int(readings.time.searchsorted(horizon)):
                    ready.append(take(readings, slice(count)))
                if count < len(readings):
                    waiting[rank] = take(readings, slice(count, None)) if count else readings
            if ready:
                yield _sorted(concatenate(ready))

    def _load(self, stored: _Stored, sensors: Sequence[str], channels: Sequence[str]) -> Readings:
        sensor, time, start, channel, value = arrays = [np.empty(length, kind) for kind, length in stored.columns]
        with self._lock:
            self._file.seek(stored.offset)
            for each in arrays:
                self._file.readinto(each.data)
        return Readings(sensors, sensor, time, start, channels, channel, value)


def _sorted(readings: Readings) -> Readings:
    if (readings.time[1:] >= readings.time[:-1]).all():
        return readings
    return take(readings, np.argsort(readings.time, kind="stable"))
