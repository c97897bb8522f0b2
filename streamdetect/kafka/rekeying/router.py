"""Re-keying: one worker reads the whole input, and sends each reading to the partition where its sensor is modelled.

Forwarding partition by partition would shuffle a sensor's readings, and most would arrive late. So the router merges
the partitions by record timestamp: a message goes on only when no partition can still bring an earlier one.
"""

import time
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from streamdetect.formats.messages import RegistryUnavailable
from streamdetect.kafka.clients import Disconnected, Messages, Offset, Record
from streamdetect.kafka.input.decoding import InputDecoder
from streamdetect.kafka.input.feed import wait_for_registry
from streamdetect.kafka.outbox import Outbox
from streamdetect.kafka.rekeying.batches import QUIET, RekeyedBatch
from streamdetect.kafka.rekeying.placement import Placement
from streamdetect.kafka.topics import Topics
from streamdetect.settings import Settings

_BUFFER_BYTES = 8 << 20
_MESSAGE_OVERHEAD = 300
_EARLIEST = -(2**62)


@dataclass(slots=True)
class InputBuffer:
    """One input partition: the messages read but not yet sent on, and the offset after them."""

    read_to: int
    pending: Messages | None = None
    size: int = 0
    paused: bool = False
    end: int | None = None

    @property
    def caught_up(self) -> bool:
        return self.end is not None and self.read_to >= self.end

    def stamps(self) -> NDArray[np.int64]:
        """Each pending message's timestamp, lowered to the least that follows, so a wrong clock blocks nothing."""
        return np.minimum.accumulate(np.array(self.pending.timestamps if self.pending else (), np.int64)[::-1])[::-1]


class Router:
    def __init__(self, topics: Topics, placement: Placement, positions: dict[int, int], settings: Settings) -> None:
        self._topics = topics
        self._home = lru_cache(1 << 20)(placement.home)
        self._reader = topics.client.reader(topics.input)
        self._buffers = {partition: InputBuffer(position) for partition, position in positions.items()}
        for partition, position in positions.items():
            self._reader.follow(partition, position)
        self._committed: dict[int, int] = {}
        self._complete_to = self._newest_at_refresh = _EARLIEST
        self._next_refresh = 0.0
        self._last_sent = dict.fromkeys(positions, time.monotonic())
        self.outbox = Outbox(topics)
        self.waiting = False
        """Whether the schema registry is out."""
        self.active = time.monotonic()
        """When it last had a message."""
        self.reconfigure(settings)

    def reconfigure(self, settings: Settings) -> None:
        self._decoder, self._quiet = InputDecoder(settings), settings.quiet_seconds()
        self._delay = settings.kafka.rekey_delay.total_seconds()

    def close(self) -> None:
        self._reader.close()

    def positions(self) -> dict[int, int]:
        """In each input partition, all before this offset has been sent on."""
        return {
            number: buffer.pending.offset(0) if buffer.pending else buffer.read_to
            for number, buffer in self._buffers.items()
        }

    def seal(self) -> Outbox:
        outbox, self.outbox, self._committed = self.outbox, Outbox(self._topics), self.positions()
        outbox.offsets = {(self._topics.input, number): Offset(at) for number, at in self._committed.items()}
        return outbox

    @property
    def urgent(self) -> bool:
        return bool(self.outbox.records)

    @property
    def behind(self) -> bool:
        return self.positions() != self._committed

    def save(self) -> None:
        self._committed = {}

    def step(self, seconds: float) -> None:
        polled = self._reader.poll(seconds)
        for partition, messages in polled.items():
            buffer = self._buffers[partition]
            buffer.pending = buffer.pending + messages if buffer.pending else messages
            buffer.size += _size(messages)
        for partition, buffer in self._buffers.items():
            buffer.read_to = buffer.read_to if buffer.paused else self._reader.position(partition)
        if polled or any(buffer.pending for buffer in self._buffers.values()):
            self.active = time.monotonic()
        if time.monotonic() >= self._next_refresh:
            self._refresh_ends()
        try:
            self._release()
            self.waiting = False
        except RegistryUnavailable as outage:
            self.waiting = True
            wait_for_registry(outage)
        self._throttle()

    def _refresh_ends(self) -> None:
        """Learn where the partitions end. All that is older than the last call's messages has arrived by now."""
        now, topics = time.monotonic(), self._topics
        ends = None
        with suppress(Disconnected):
            ends = topics.admin.watermarks(topics.input, self._buffers, high=True)
        idle = ends and all(buffer.caught_up for buffer in self._buffers.values())
        for partition, since in list(self._last_sent.items()):
            if not idle:  # lag and outages are not silence
                self._last_sent[partition] = now
            elif now - since > self._quiet + 2 * self._delay:
                self.outbox.records.append(Record(topics.rekeyed, None, QUIET, partition))
                del self._last_sent[partition]
        if ends:
            for partition, buffer in self._buffers.items():
                buffer.end = ends[partition]
            newest = (buffer.pending.timestamps[-1] for buffer in self._buffers.values() if buffer.pending)
            self._complete_to, self._newest_at_refresh = self._newest_at_refresh, max(newest, default=_EARLIEST)
        self._next_refresh = time.monotonic() + self._delay

    def _frontier(self, buffer: InputBuffer) -> int:
        """Nothing stamped before this is still to come from the buffer. A full buffer must be allowed to empty."""
        newest = buffer.pending.timestamps[-1] + buffer.paused if buffer.pending else _EARLIEST
        return max(newest, self._complete_to + 1) if buffer.caught_up else newest

    def _release(self) -> None:
        limit = min(map(self._frontier, self._buffers.values()))
        batches = [
            self._decoder.read(partition, buffer.pending[:count])
            for partition, buffer in self._buffers.items()
            if buffer.pending and (count := int(buffer.stamps().searchsorted(limit)))
        ]
        for batch in batches:
            buffer = self._buffers[batch.partition]
            buffer.pending = buffer.pending and buffer.pending[len(batch.messages) :]
            buffer.size -= _size(batch.messages)
            self.outbox.messages += len(batch.messages)
            self.outbox.add_dead_letters(batch.dead_letters)
        if batches:
            self._send(RekeyedBatch.join(batches))

    def _send(self, whole: RekeyedBatch) -> None:
        readings = whole.readings
        homes = np.fromiter(map(self._home, readings.sensors), np.int32, len(readings.sensors))[readings.sensor]
        order = np.lexsort((readings.time, homes))
        targets, starts = np.unique(homes[order], return_index=True)
        for target, rows in zip(targets.tolist(), np.split(order, starts[1:]), strict=False):
            self._last_sent[target] = time.monotonic()
            for packed in whole.take(rows).pack(self._topics.message_bytes(self._topics.rekeyed)):
                if isinstance(packed, bytes):
                    self.outbox.records.append(Record(self._topics.rekeyed, None, packed, target))
                else:
                    self.outbox.add_dead_letters([packed])

    def _throttle(self) -> None:
        """Stop reading a partition that is far ahead of the others."""
        for partition, buffer in self._buffers.items():
            if not buffer.paused and buffer.size > _BUFFER_BYTES:
                self._reader.drop(partition)
                buffer.paused = True
            elif buffer.paused and buffer.size < _BUFFER_BYTES // 2:
                self._reader.follow(partition, buffer.read_to)
                buffer.paused = False


def _size(messages: Messages) -> int:
    return sum(map(len, filter(None, messages.values))) + _MESSAGE_OVERHEAD * len(messages)
