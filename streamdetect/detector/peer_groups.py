"""Tying sensors to their peer groups. A group is a sensor of its own, with the channels of its members."""

import numpy as np
from numpy.typing import NDArray

from streamdetect.core.params import LEAST_PEERS
from streamdetect.detector.store import SensorStore
from streamdetect.readings import MAX_CHANNELS


def compared(store: SensorStore) -> NDArray[np.bool_]:
    """For each slot, whether its sensor is judged against peers."""
    sensors = store.sensors.used
    groups = sensors["group"]
    return np.asarray(sensors["alive"] & (groups > 0) & (sensors["members"][groups - 1] >= LEAST_PEERS))


def link_peers(store: SensorStore) -> None:
    """For the members that were placed since the last call. Links are places in arrays, so they are never saved."""
    while store.unlinked:
        members, store.unlinked = store.unlinked, []
        for slot in members:
            if store.sensors.rows["alive"][slot] and (name := store.group(slot).rules.peers):
                _link(store, slot, name)


def _link(store: SensorStore, slot: int, name: str) -> None:
    own = store.channel_names(slot)
    configs = store.compiled.tables().channels[store.channels_of(slot)["config_index"]]
    # An angle has no scale on which to take a median.
    shared = [each for each, config in zip(own, configs, strict=True) if not (config.ignore or config.turn)]
    if not shared:
        return
    if name in store.newcomers.by_name:
        store.forget_newcomer(name)
    if name not in store.slots:
        store.place(store.enrol(name), store.compiled.group(name), shared)
    group = store.slots[name]
    known = store.channel_names(group)
    if new := [each for each in shared if each not in known][: MAX_CHANNELS - len(known)]:
        store.rebuild(group, known + new, store.channels_of(group), store.parts(group))
    places = {each: place for place, each in enumerate(known + new, 1) if each in shared}
    store.channels_of(slot)["board"] = [places.get(each, 0) for each in own]
    sensors = store.sensors.rows
    sensors[group].members += sensors[slot].group != group + 1
    sensors[slot].group, sensors[group].gathers = group + 1, True
