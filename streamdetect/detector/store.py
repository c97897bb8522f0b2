"""Which sensors exist, and where each one's state lies.

A sensor that is no longer one of the `newcomers` has a slot. Slots are in order of admission and are never reused, so
no result depends on when the gaps are closed up.
"""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import numpy as np

from streamdetect.core.compiling.records import Records, zeros
from streamdetect.core.params import ESTABLISHED
from streamdetect.core.state import Channel, Sensor, State, Stream, block_parts
from streamdetect.core.timing.schedule import Timer
from streamdetect.core.timing.timers import bring_forward
from streamdetect.core.units import NEVER
from streamdetect.detector import probability
from streamdetect.detector.compiled_settings import CompiledSettings, SensorGroup
from streamdetect.detector.newcomers import Newcomers
from streamdetect.detector.pool import Pool, as_bytes
from streamdetect.detector.times import micros
from streamdetect.settings import Settings

SLACK = 1_000


class SensorStore:
    def __init__(self, settings: Settings, newcomers: Newcomers | None = None, evicted: int = 0) -> None:
        self.compiled = CompiledSettings(settings)
        self.names: list[str] = []
        self.slots: dict[str, int] = {}
        self.stream = zeros(Stream, 1)
        clock = self.stream[0].clock
        clock.front = clock.landed = clock.rear = clock.stamp = -NEVER
        self.sensors, self.channels, self.arena = Pool(zeros(Sensor, 0)), Pool(zeros(Channel, 0)), Pool(np.zeros(0))
        self.schedule = Pool(zeros(Timer, 0))
        self.live_channels = 0
        self.unlinked: list[int] = []  # see `peer_groups`
        self._newcomers, self._evicted = newcomers or Newcomers(), evicted
        self._first_unestablished = 0

    def __len__(self) -> int:
        return len(self.slots) + len(self.newcomers.by_name)

    @property
    def newcomers(self) -> Newcomers:
        self._expire_newcomers()
        return self._newcomers

    @property
    def evicted(self) -> int:
        self._expire_newcomers()
        return self._evicted

    def _expire_newcomers(self) -> None:
        """That raises no alert, so it needs no timer: it can wait until somebody looks."""
        if isinstance(expiry := self.compiled.settings.limits.idle_expiry, timedelta):
            before = int(self.stream["clock"]["watermark"][0]) - micros(expiry)
            while (oldest := self._newcomers.oldest()) and oldest[1].arrival <= before:
                self.forget_newcomer(oldest[0])

    @property
    def now(self) -> int:
        return int(self.stream["clock"]["now"][0])

    @property
    def free_channels(self) -> int:
        return self.compiled.settings.limits.max_channels - self.live_channels - self.newcomers.channels

    def state(self) -> State:
        self.stream["sensors"] = self.sensors.size
        return State(self.stream, self.sensors.rows, self.channels.rows, self.arena.rows, self.schedule.rows)

    @property
    def scattered(self) -> bool:
        """Whether enough state is left over from sensors that went or grew for a packed copy to pay."""
        return self.channels.size > 1.25 * self.live_channels + SLACK

    @property
    def cluttered(self) -> bool:
        """The same, of the names of sensors and channels that are gone."""
        return max(len(self.names), len(self.compiled.names) // 2) > 1.25 * self.live_channels + SLACK

    def group(self, slot: int) -> SensorGroup:
        return self.compiled.groups[int(self.sensors.rows["config_index"][slot])]

    def width(self, name: str) -> int:
        width: int = self.sensors.rows["width"].item(self.slots[name])
        return width

    def channels_of(self, slot: int) -> Records[Channel]:
        sensor = self.sensors.rows[slot]
        return self.channels.rows[sensor.first_channel : sensor.first_channel + sensor.width]

    def channel_names(self, slot: int) -> list[str]:
        return [self.compiled.names[number] for number in self.channels_of(slot)["name"].tolist()]

    def parts(self, slot: int) -> tuple[Any, Any, Any]:
        """Views of the sensor's queue (rows, 1 + width), panes, and covariance factors (models, width, width)."""
        sensor = self.sensors.rows[slot]
        width = int(sensor.width)
        queue, panes, factors = block_parts(self.compiled.tables().sensors[sensor.config_index], width)
        block = self.arena.rows[sensor.block :]
        return block[:queue].reshape(-1, 1 + width), block[queue:panes], block[panes:factors].reshape(-1, width, width)

    def settle(self, name: str) -> None:
        """Give a newcomer its models, and its reading to the core as the core would have held it."""
        newcomer, group = self._newcomers.pop(name), self.compiled.group(name)
        self.place(slot := self.enrol(name), group, group.with_derived(newcomer.channels))
        sensor, count, row = self.sensors.rows[slot], len(newcomer.channels), self.parts(slot)[0][0]
        row[0], row[1 : 1 + count], row[1 + count :] = newcomer.time, list(newcomer.values.values()), np.nan
        sensor.order.held, sensor.order.suspect, sensor.readings, sensor.first_time = 1, True, 1, newcomer.time
        sensor.cadence.last_arrival = sensor.cadence.timer_start = newcomer.arrival
        presence = self.channels_of(slot)["presence"][:count]
        presence["last"], presence["readings"] = newcomer.time, 1
        bring_forward(self.state(), self.compiled.tables(), slot)

    def rebuild(self, slot: int, names: Sequence[str], channels: Records[Channel], parts: tuple[Any, Any, Any]) -> None:
        """Give the sensor these channels, of which the first have this state."""
        self.live_channels -= int(self.sensors.rows["width"][slot])
        self.place(slot, self.group(slot), names)
        self.fill(slot, channels, parts)

    def enrol(self, name: str) -> int:
        slot = self.slots[name] = self.sensors.claim(1)
        self.names.append(name)
        sensor = self.sensors.rows[slot]
        sensor.alive = True
        sensor.order.newest = sensor.order.judged = -NEVER
        sensor.cadence.last_arrival = self.now
        self.schedule.claim(1)
        self.schedule.rows[slot] = (NEVER, slot, slot)
        return slot

    def place(self, slot: int, group: SensorGroup, channels: Sequence[str]) -> None:
        """Point the sensor at new, empty state for these channels."""
        sensor, width = self.sensors.rows[slot], len(channels)
        sensor.config_index, sensor.width, sensor.first_channel = group.index, width, self.channels.claim(width)
        sensor.block = self.arena.claim(int(block_parts(self.compiled.tables().sensors[group.index], width)[2]))
        sensor.limit = probability.limit(group.rules.epsilon, width)
        self.live_channels += width
        self.unlinked += [slot] * bool(group.rules.peers)
        self.label(slot, group, channels)
        self.channels_of(slot)["latest"] = np.nan

    def label(self, slot: int, group: SensorGroup, channels: Sequence[str]) -> None:
        records = self.channels_of(slot)
        records["name"] = [self.compiled.number(name) for name in channels]
        records["config_index"] = [self.compiled.channel(group, name)[0] for name in channels]

    def fill(self, slot: int, channels: Records[Channel], parts: tuple[Any, Any, Any]) -> None:
        """Copy in the state of the sensor's first channels."""
        width, (queue, panes, factors), (old_queue, old_panes, old_factors) = len(channels), self.parts(slot), parts
        as_bytes(self.channels_of(slot))[:width] = as_bytes(channels)
        order = self.sensors.rows[slot].order
        held = np.roll(old_queue, -order.head, axis=0)[: order.held]
        order.head = 0
        queue[: len(held), 1 + width :], queue[: len(held), : 1 + width] = np.nan, held
        panes[: len(old_panes)] = old_panes
        if len(old_factors) and len(factors):
            factors[:, :width, :width] = old_factors

    def forget(self, slot: int) -> None:
        sensors = self.sensors.rows
        sensors["alive"][slot] = False
        if group := sensors["group"][slot]:
            sensors["members"][group - 1] -= 1
        if sensors["members"][slot]:
            self.unlinked += np.flatnonzero(self.sensors.used["group"] == slot + 1).tolist()
        self.live_channels -= int(self.sensors.rows["width"][slot])
        del self.slots[self.names[slot]]
        self._evicted += 1

    def forget_newcomer(self, name: str) -> None:
        self._newcomers.pop(name)
        self._evicted += 1

    def oldest_unestablished(self) -> int | None:
        sensors = self.sensors.rows
        while (slot := self._first_unestablished) < self.sensors.size:
            if sensors["alive"][slot] and sensors["cadence"]["gaps"][slot] < ESTABLISHED:
                return slot
            self._first_unestablished += 1
        return None
