"""One input partition's messages that are read but not yet sent on, and how far in time they reach."""

from collections import deque

import numpy as np
from numpy.typing import NDArray

from streamdetect.kafka.clients import Messages
from streamdetect.kafka.input.decoding import InputBatch
from streamdetect.kafka.rekeying.clocks import BY_RECORD, RECENT, medians

EARLIEST = -(2**62)
_MESSAGE_OVERHEAD = 300


class InputBuffer:
    def __init__(self, position: int) -> None:
        self.read_to, self.size, self.paused = position, 0, False
        self.end: int | None = None
        self._batches: deque[InputBatch] = deque()
        self._stamps = np.zeros((2, 0), np.int64)
        self._recent = np.full(RECENT, EARLIEST)

    def __len__(self) -> int:
        return int(self._stamps.shape[1])

    @property
    def caught_up(self) -> bool:
        return self.end is not None and self.read_to >= self.end

    @property
    def position(self) -> int:
        """All before this offset has been taken."""
        return self._batches[0].messages.offset(0) if self._batches else self.read_to

    def add(self, batch: InputBatch) -> None:
        self._batches.append(batch)
        self._stamps = np.hstack([self._stamps, [batch.messages.timestamps, self._event_stamps(batch)]])
        self.size += _size(batch.messages)

    def newest(self, clock: int) -> int:
        return int(self._stamps[clock, -1]) if self else EARLIEST

    def reached(self, clock: int) -> int:
        """No message that is still to be read is expected to be earlier. A full buffer must be allowed to empty."""
        if self.paused or clock == BY_RECORD:
            return self.newest(clock) + self.paused
        return min(self.newest(clock), int(np.sort(self._recent)[RECENT // 2]))

    def take(self, clock: int, limit: int) -> list[InputBatch]:
        """Up to the last message before `limit`, so that one with a wrong clock blocks nothing."""
        earlier = np.flatnonzero(self._stamps[clock] < limit)
        count, taken = int(earlier[-1]) + 1 if len(earlier) else 0, []
        self._stamps = self._stamps[:, count:]
        while count:
            batch = self._batches.popleft()
            if count < len(batch.messages):
                batch, rest = batch.split(count)
                self._batches.appendleft(rest)
            taken.append(batch)
            count -= len(batch.messages)
            self.size -= _size(batch.messages)
        return taken

    def _event_stamps(self, batch: InputBatch) -> NDArray[np.int64]:
        """Each message's first event time, raised to the recent median. Without one it goes with the message before."""
        usable, first = np.unique(batch.origin, return_index=True)
        times = np.concatenate([self._recent, batch.readings.time[first]])
        self._recent = times[-RECENT:].copy()
        stamps: NDArray[np.int64] = np.maximum(times[RECENT - 1 :], medians(times))
        return stamps[usable.searchsorted(np.arange(len(batch.messages)), side="right")]


def _size(messages: Messages) -> int:
    return sum(map(len, filter(None, messages.values))) + _MESSAGE_OVERHEAD * len(messages)
