"""Re-keying: one worker reads the whole input, and sends each reading to the partition where its sensor is modelled.

Forwarding partition by partition would shuffle a sensor's readings, and most would arrive late. So the router merges
the partitions by record timestamp: a message goes on only when no partition can still bring an earlier one. Peers must
also keep in step with each other, so with them it merges by event time, until it meets a sensor in two partitions.
"""

import logging
import time
from contextlib import suppress

import numpy as np

from streamdetect.kafka.clients import Disconnected, Messages, Offset, Record
from streamdetect.kafka.input.decoding import InputBatch, InputDecoder
from streamdetect.kafka.input.feed import Feed
from streamdetect.kafka.outbox import Outbox
from streamdetect.kafka.rekeying.batches import QUIET, RekeyedBatch
from streamdetect.kafka.rekeying.buffers import EARLIEST, InputBuffer
from streamdetect.kafka.rekeying.clocks import BY_EVENT, BY_RECORD, corrected_times
from streamdetect.kafka.rekeying.placement import REMEMBERED, Placement
from streamdetect.kafka.topics import Topics
from streamdetect.settings import Settings

log = logging.getLogger("streamdetect")
_BUFFER_BYTES = 8 << 20


class Router:
    def __init__(self, topics: Topics, placement: Placement, positions: dict[int, int], settings: Settings) -> None:
        self._topics, self._placement = topics, placement
        self._reader = topics.client.reader(topics.input)
        self._feed = Feed(self._reader)
        self._buffers = {partition: InputBuffer(position) for partition, position in positions.items()}
        for partition, position in positions.items():
            self._feed.follow(partition, position)
        self._committed: dict[int, int] = {}
        self._met_in: dict[str, int] = {}
        self._scattered, self._clock = False, BY_RECORD
        self._complete_to = self._newest_at_refresh = EARLIEST
        self._next_refresh = 0.0
        self._last_sent = dict.fromkeys(positions, time.monotonic())
        self.outbox = Outbox(topics)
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
        return {number: buffer.position for number, buffer in self._buffers.items()}

    def seal(self) -> Outbox:
        outbox, self.outbox, self._committed = self.outbox, Outbox(self._topics), self.positions()
        outbox.offsets = {(self._topics.input, number): Offset(at) for number, at in self._committed.items()}
        return outbox

    @property
    def waiting(self) -> bool:
        """Whether the schema registry is out."""
        return self._feed.waiting

    @property
    def urgent(self) -> bool:
        return bool(self.outbox.records)

    @property
    def behind(self) -> bool:
        return self.positions() != self._committed

    def save(self) -> None:
        self._committed = {}

    def step(self, seconds: float) -> None:
        self._feed.deliver(seconds, self._add)
        for partition, buffer in self._buffers.items():
            buffer.read_to = buffer.read_to if buffer.paused else self._feed.position(partition)
        if self.waiting or any(self._buffers.values()):
            self.active = time.monotonic()
        if (clock := BY_EVENT if self._placement.grouping and not self._scattered else BY_RECORD) != self._clock:
            self._clock, self._complete_to, self._newest_at_refresh = clock, EARLIEST, EARLIEST
        if time.monotonic() >= self._next_refresh:
            self._refresh_ends()
        self._release()
        self._throttle()

    def _add(self, partition: int, messages: Messages) -> None:
        batch = self._decoder.read(partition, messages)
        self._buffers[partition].add(batch)
        if self._placement.grouping and not self._scattered:
            if len(self._met_in) > REMEMBERED:
                self._met_in.clear()
            for sensor in batch.readings.sensors:
                if self._met_in.setdefault(sensor, partition) != partition:
                    log.info("sensor %r is in several partitions, so they are merged by record timestamp", sensor)
                    self._scattered = True
                    break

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
            newest = max(buffer.newest(self._clock) for buffer in self._buffers.values())
            self._complete_to, self._newest_at_refresh = self._newest_at_refresh, newest
        self._next_refresh = time.monotonic() + self._delay

    def _frontier(self, buffer: InputBuffer) -> int:
        """Nothing stamped before this is still to come from the buffer."""
        reached = buffer.reached(self._clock)
        return max(reached, self._complete_to + 1) if buffer.caught_up else reached

    def _release(self) -> None:
        limit = min(map(self._frontier, self._buffers.values()))
        batches = [batch for buffer in self._buffers.values() for batch in buffer.take(self._clock, limit)]
        for batch in batches:
            self.outbox.messages += len(batch.messages)
            self.outbox.add_dead_letters(batch.dead_letters)
        if batches:
            self._send(batches)

    def _send(self, batches: list[InputBatch]) -> None:
        whole = RekeyedBatch.join(batches)
        readings = whole.readings
        homes = np.fromiter(map(self._placement.home, readings.sensors), np.int32)[readings.sensor]
        # Readings of one moment go by name, so that their order does not depend on the producers' partitioner.
        ranks = np.argsort(sorted(range(len(readings.sensors)), key=readings.sensors.__getitem__))[readings.sensor]
        order = np.lexsort((ranks, corrected_times(whole, batches, self._clock), homes))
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
                self._feed.drop(partition)
                buffer.paused = True
            elif buffer.paused and buffer.size < _BUFFER_BYTES // 2:
                self._feed.follow(partition, buffer.read_to)
                buffer.paused = False
