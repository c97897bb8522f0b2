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
from streamdetect.kafka.feed import wait_for_registry
from streamdetect.kafka.intake import Intake
from streamdetect.kafka.outbox import Outbox
from streamdetect.kafka.parcels import QUIET, Parcel
from streamdetect.kafka.placement import Placement
from streamdetect.kafka.rules import quiet_seconds
from streamdetect.kafka.topics import Topics
from streamdetect.settings import Settings

_LANE_BYTES = 8 << 20
_MESSAGE_OVERHEAD = 300
_EARLIEST = -(2**62)


@dataclass(slots=True)
class Lane:
    """One input partition: the messages read but not yet sent on, and the offset after them."""

    read_to: int
    held: Messages | None = None
    size: int = 0
    paused: bool = False
    end: int | None = None

    @property
    def caught_up(self) -> bool:
        return self.end is not None and self.read_to >= self.end

    def stamps(self) -> NDArray[np.int64]:
        """Each held message's timestamp, lowered to the least that follows, so a wrong clock cannot block the lane."""
        return np.minimum.accumulate(np.array(self.held.timestamps if self.held else (), np.int64)[::-1])[::-1]


class Router:
    def __init__(self, topics: Topics, placement: Placement, positions: dict[int, int], settings: Settings) -> None:
        self._topics = topics
        self._home = lru_cache(1 << 20)(placement.home)
        self._reader = topics.client.reader(topics.input)
        self._lanes = {partition: Lane(position) for partition, position in positions.items()}
        for partition, position in positions.items():
            self._reader.follow(partition, position)
        self._committed: dict[int, int] = {}
        self._settled = self._settling = _EARLIEST
        self._next_look = 0.0
        self._last_sent = dict.fromkeys(positions, time.monotonic())
        self.outbox = Outbox(topics)
        self.active = time.monotonic()
        """When it last held a message."""
        self.reconfigure(settings)

    def reconfigure(self, settings: Settings) -> None:
        self._intake, self._quiet = Intake(settings), quiet_seconds(settings)
        self._delay = settings.kafka.rekey_delay.total_seconds()

    def close(self) -> None:
        self._reader.close()

    def positions(self) -> dict[int, int]:
        """In each input partition, all before this offset has been sent on."""
        return {number: lane.held.offset(0) if lane.held else lane.read_to for number, lane in self._lanes.items()}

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
            lane = self._lanes[partition]
            lane.held = lane.held + messages if lane.held else messages
            lane.size += _size(messages)
        for partition, lane in self._lanes.items():
            lane.read_to = lane.read_to if lane.paused else self._reader.position(partition)
        if polled or any(lane.held for lane in self._lanes.values()):
            self.active = time.monotonic()
        if time.monotonic() >= self._next_look:
            self._look()
        try:
            self._release()
        except RegistryUnavailable as outage:
            wait_for_registry(outage)
        self._throttle()

    def _look(self) -> None:
        """Learn where the partitions end. Whatever was sent before what we held at the last look is in by now."""
        now, topics = time.monotonic(), self._topics
        ends = None
        with suppress(Disconnected):
            ends = topics.admin.watermarks(topics.input, self._lanes, high=True)
        idle = ends and all(lane.caught_up for lane in self._lanes.values())
        for partition, since in list(self._last_sent.items()):
            if not idle:  # lag and outages are not silence
                self._last_sent[partition] = now
            elif now - since > self._quiet + 2 * self._delay:
                self.outbox.records.append(Record(topics.rekeyed, None, QUIET, partition))
                del self._last_sent[partition]
        if ends:
            for partition, lane in self._lanes.items():
                lane.end = ends[partition]
            newest = (lane.held.timestamps[-1] for lane in self._lanes.values() if lane.held)
            self._settled, self._settling = self._settling, max(newest, default=_EARLIEST)
        self._next_look = time.monotonic() + self._delay

    def _frontier(self, lane: Lane) -> int:
        """Nothing stamped before this is still to come from the lane. A full lane must be allowed to empty."""
        newest = lane.held.timestamps[-1] + lane.paused if lane.held else _EARLIEST
        return max(newest, self._settled + 1) if lane.caught_up else newest

    def _release(self) -> None:
        limit = min(map(self._frontier, self._lanes.values()))
        batches = [
            self._intake.read(partition, lane.held[:count])
            for partition, lane in self._lanes.items()
            if lane.held and (count := int(lane.stamps().searchsorted(limit)))
        ]
        for batch in batches:
            lane = self._lanes[batch.partition]
            lane.held = lane.held and lane.held[len(batch.messages) :]
            lane.size -= _size(batch.messages)
            self.outbox.messages += len(batch.messages)
            self.outbox.add_dead_letters(batch.dead_letters)
        if batches:
            self._send(Parcel.join(batches))

    def _send(self, whole: Parcel) -> None:
        readings = whole.readings
        homes = np.fromiter(map(self._home, readings.sensors), np.int32, len(readings.sensors))[readings.sensor]
        order = np.lexsort((readings.time, homes))
        targets, starts = np.unique(homes[order], return_index=True)
        for target, rows in zip(targets.tolist(), np.split(order, starts[1:]), strict=False):
            self._last_sent[target] = time.monotonic()
            for packed in whole.take(rows).pack():
                if isinstance(packed, bytes):
                    self.outbox.records.append(Record(self._topics.rekeyed, None, packed, target))
                else:
                    self.outbox.add_dead_letters([packed])

    def _throttle(self) -> None:
        """Stop reading a partition that is far ahead of the others."""
        for partition, lane in self._lanes.items():
            if not lane.paused and lane.size > _LANE_BYTES:
                self._reader.drop(partition)
                lane.paused = True
            elif lane.paused and lane.size < _LANE_BYTES // 2:
                self._reader.follow(partition, lane.read_to)
                lane.paused = False


def _size(messages: Messages) -> int:
    return sum(map(len, filter(None, messages.values))) + _MESSAGE_OVERHEAD * len(messages)
