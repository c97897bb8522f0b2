"""Making room for a new sensor or channel, within the limits."""

from collections.abc import Callable, Iterable, Mapping

from streamdetect.core.incidents.lifecycle import TRACKS
from streamdetect.core.params import NEWCOMER_PATIENCE
from streamdetect.detector.idle_channels import idle_channels, replace_channels, tracks_that_need
from streamdetect.detector.newcomers import Newcomer, can_wait
from streamdetect.detector.store import SensorStore
from streamdetect.readings import MAX_CHANNELS

Cancel = Callable[[int, Iterable[str]], None]
"""Ends the incidents of the sensor in this slot, on these tracks."""


def admit(store: SensorStore, name: str, time: int, values: Mapping[str, float], cancel: Cancel) -> str | None:
    """Give the reading's sensor and channels state, or keep the reading as a newcomer; or else say why not."""
    if name in store.compiled.peer_groups:
        return "group_name"
    if name in store.newcomers.by_name:
        store.settle(name)
    if name in store.slots:
        return _widen(store, store.slots[name], time, values, cancel)
    group = store.compiled.group(name)
    channels = group.with_derived(sorted(values))  # sorted, so that the order of a message's keys changes nothing
    if len(channels) > MAX_CHANNELS:
        return "too_many_channels"
    while len(store) >= store.compiled.settings.limits.max_sensors or len(channels) > store.free_channels:
        if not _evict(store, time, None, cancel):
            return "too_many_sensors"
    if can_wait(store.compiled, group, values):
        store.newcomers.add(name, Newcomer.of(time, store.now, values))
    else:
        store.place(store.enrol(name), group, channels)
    return None


def _widen(store: SensorStore, slot: int, time: int, values: Mapping[str, float], cancel: Cancel) -> str | None:
    known = store.channel_names(slot)
    if not (new := sorted(values.keys() - known)):
        return None
    while len(new) > store.free_channels and _evict(store, time, slot, cancel):
        pass
    excess = len(new) - min(MAX_CHANNELS - len(known), store.free_channels)
    if len(idle := idle_channels(store, slot, time, values, excess)) < excess:
        return "too_many_channels"
    if idle:
        cancel(slot, tracks_that_need(store, slot, idle))
        replace_channels(store, slot, idle, new)
    else:
        store.rebuild(slot, known + new, store.channels_of(slot), store.parts(slot))
    return None


def _evict(store: SensorStore, time: int, spared: int | None, cancel: Cancel) -> bool:
    """Forget the oldest name that was heard once, or else twice, unless that was lately."""

    def is_stale(stamp: int, arrival: int) -> bool:
        # The stream's clock stands still while no sensor repeats itself.
        return max(time - stamp, store.now - arrival) >= NEWCOMER_PATIENCE

    if (oldest := store.newcomers.oldest()) and is_stale(oldest[1].time, oldest[1].arrival):
        store.forget_newcomer(oldest[0])
        return True
    if (slot := store.oldest_unestablished()) is None or slot == spared:
        return False
    sensor = store.sensors.rows[slot]
    if not is_stale(max(sensor.first_time, sensor.order.newest), sensor.cadence.last_arrival):
        return False
    cancel(slot, TRACKS)
    store.forget(slot)
    return True
