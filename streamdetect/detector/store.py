"""Which sensors exist, and where each one's state lies.

Slots are in order of admission and are never reused, so no result depends on when the gaps are closed up.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from streamdetect.core.compiling.records import Records, zeros
from streamdetect.core.params import ESTABLISHED, NEWCOMER_PATIENCE
from streamdetect.core.state import Channel, Sensor, State, Stream, block_parts
from streamdetect.core.timing.schedule import Timer
from streamdetect.core.units import NEVER
from streamdetect.detector import probability
from streamdetect.detector.compiled_settings import CompiledSettings, SensorGroup
from streamdetect.detector.pool import Pool, as_bytes
from streamdetect.readings import MAX_CHANNELS
from streamdetect.settings import Settings

SLACK = 1_000


class SensorStore:
    def __init__(self, settings: Settings) -> None:
        self.compiled = CompiledSettings(settings)
        self.names: list[str] = []
        self.slots: dict[str, int] = {}
        self.stream = zeros(Stream, 1)
        clock = self.stream[0].clock
        clock.front = clock.landed = clock.rear = clock.stamp = -NEVER
        self.sensors, self.channels, self.arena = Pool(zeros(Sensor, 0)), Pool(zeros(Channel, 0)), Pool(np.zeros(0))
        self.schedule = Pool(zeros(Timer, 0))
        self.live_channels = 0
        self.evicted = 0
        self._oldest_newcomer = 0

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

    def admit(self, name: str, channels: Iterable[str], time: int, evict: Callable[[int], None]) -> str | None:
        """Give the sensor, and any of these channels that it lacks, state; or say why not. `evict` makes room."""
        slot, limits = self.slots.get(name), self.compiled.settings.limits
        group = self.compiled.group(name) if slot is None else self.group(slot)
        known = [] if slot is None else self.channel_names(slot)
        # Sorted, so that the order of a message's keys changes nothing.
        wanted = list(dict.fromkeys([*known, *sorted(channels), *group.rules.derived]))
        if len(wanted) > MAX_CHANNELS:
            return "too_many_channels"
        while (
            len(self.slots) + (slot is None) > limits.max_sensors
            or self.live_channels + len(wanted) - len(known) > limits.max_channels
        ):
            if (newcomer := self._stale_newcomer(time)) is None or newcomer == slot:
                return "too_many_sensors" if slot is None else "too_many_channels"
            evict(newcomer)
        if slot is None:
            self.place(self.enrol(name), group, wanted)
        else:
            channels_before, parts_before = self.channels_of(slot), self.parts(slot)
            self.live_channels -= len(known)
            self.place(slot, group, wanted)
            self.fill(slot, channels_before, parts_before)
        return None

    def enrol(self, name: str) -> int:
        slot = self.slots[name] = self.sensors.claim(1)
        self.names.append(name)
        sensor = self.sensors.rows[slot]
        sensor.alive = True
        sensor.order.newest = sensor.order.judged = -NEVER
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
        self.sensors.rows["alive"][slot] = False
        self.live_channels -= int(self.sensors.rows["width"][slot])
        del self.slots[self.names[slot]]
        self.evicted += 1

    def _stale_newcomer(self, time: int) -> int | None:
        """The oldest name that was only seen once or twice, unless that was lately."""
        sensors = self.sensors.rows
        while (slot := self._oldest_newcomer) < self.sensors.size:
            if sensors["alive"][slot] and sensors["cadence"]["gaps"][slot] < ESTABLISHED:
                away = self.stream["clock"]["now"][0] - sensors["cadence"]["last_arrival"][slot]
                # The stream's clock stands still while no sensor repeats itself.
                older = time - max(sensors["first_time"][slot], sensors["order"]["newest"][slot])
                return slot if max(away, older) >= NEWCOMER_PATIENCE else None
            self._oldest_newcomer += 1
        return None
