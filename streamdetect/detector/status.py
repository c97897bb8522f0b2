"""How the sensors are doing."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamdetect.core.incidents.alarm import is_muted
from streamdetect.core.incidents.lifecycle import KINDS, TRACKS
from streamdetect.core.params import LEAST_PEERS, RISES_FOR_EACH_RESET, RISES_OF_A_COUNTER
from streamdetect.core.steps.peers import has_peers
from streamdetect.core.units import LAST_TIME, NEVER
from streamdetect.detector.compiled_settings import SensorGroup
from streamdetect.detector.explain import incident_id
from streamdetect.detector.newcomers import Newcomer
from streamdetect.detector.peer_groups import compared
from streamdetect.detector.sentences import span
from streamdetect.detector.store import SensorStore
from streamdetect.detector.times import moment
from streamdetect.settings.drivers import driver_faults, has_drivers

RISING = "only rises, like a running total"
_TIME_TO_SEND = 20  # readings: channels can come in separate messages


class OpenIncident(NamedTuple):
    id: str
    kind: str
    started: datetime


@dataclass(frozen=True, slots=True)
class SensorStatus:
    readings: int
    first: datetime
    last: datetime
    channels: list[str]
    learning: str | None
    """Why the sensor cannot raise statistical alerts yet, or None."""
    held: int
    """Readings that wait to be put in order, or for their time to be confirmed."""
    open_incidents: list[OpenIncident]
    hints: list[str]
    muted_until: datetime | None = None


@dataclass(frozen=True, slots=True)
class Census:
    sensors: int
    learning: int
    open_incidents: int
    evicted: int
    holding: int
    """Sensors with something that `pause` would judge."""


def sensor_time(store: SensorStore, slot: int) -> int:
    """That of its newest reading. For a silent sensor the stream's clock carries it on."""
    sensor = store.sensors.rows[slot]
    newest = int(sensor.first_time if sensor.order.newest == -NEVER else sensor.order.newest)
    missed = store.now - int(sensor.cadence.last_arrival)
    # A mute may have cancelled the incident of a silence that goes on.
    unbroken = sensor.silent.alerts and sensor.silent.started == newest
    return min(newest + missed, LAST_TIME) if unbroken else newest


def status_of(store: SensorStore, slot: int) -> SensorStatus:
    sensor, channels, names = store.sensors.rows[slot], store.channels_of(slot), store.channel_names(slot)
    group, first, newest = store.group(slot), int(sensor.first_time), int(sensor.order.newest)
    all_rules = [store.compiled.channel(group, name)[1] for name in names]
    warm_up = store.compiled.tables().sensors[group.index].warm_up
    learning = None if sensor.warm else _learning(store, group, int(sensor.learned))
    hints = [f"Wrong settings: {fault}" for fault in _driver_faults(store, slot)]
    hints += [
        f"{name} is still learning ({min(model.history.count, warm_up.readings)} of {warm_up.readings})"
        for name, model, rules in zip(names, channels["model"], all_rules, strict=True)
        if not (model.warm or rules.ignore or learning)
    ]
    for name, counter, rules in zip(names, channels["counter"], all_rules, strict=True):
        if not (rules.counter or rules.ignore) and only_rises(counter.rises, counter.falls):
            hints.append(f"{name} {RISING}; set counter = true")
    if group.rules.peers and not has_peers(store.sensors.rows, sensor):
        hints.append(f"its group {group.rules.peers!r} has fewer than {LEAST_PEERS} members, so it is judged by itself")
    incidents = []
    for number, track in enumerate(TRACKS):
        if (each := getattr(sensor, track)).open:
            name = incident_id(
                store.names[slot], number, each.started if track == "silent" else each.opened, each.sequence
            )
            incidents.append(OpenIncident(name, KINDS[each.kind], moment(int(each.started))))
    last = first if newest == -NEVER else newest
    held = int(sensor.order.held)
    muted = moment(int(sensor.alarm.muted_until)) if is_muted(sensor.alarm, sensor_time(store, slot)) else None
    return SensorStatus(
        int(sensor.readings), moment(first), moment(last), names, learning, held, incidents, hints, muted
    )


def only_rises(rises: int, falls: int) -> bool:
    return rises > RISES_OF_A_COUNTER + RISES_FOR_EACH_RESET * falls


def wrong_drivers(store: SensorStore) -> Iterator[tuple[str, str]]:
    """Each sensor whose drivers cannot work, and why. Sensors that are alike are looked at once."""
    if not has_drivers(store.compiled.settings):
        return
    faults: dict[tuple[int, bytes], list[str]] = {}
    sensors, names = store.sensors.used, store.channels.rows["name"]
    slots = np.flatnonzero(sensors["alive"] & (sensors["readings"] >= _TIME_TO_SEND))
    places = (sensors[field][slots].tolist() for field in ("config_index", "first_channel", "width"))
    for slot, config, first, width in zip(slots.tolist(), *places, strict=True):
        if (kind := (config, names[first : first + width].tobytes())) not in faults:
            faults[kind] = _driver_faults(store, slot)
        yield from ((store.names[slot], fault) for fault in faults[kind])


def _driver_faults(store: SensorStore, slot: int) -> list[str]:
    if store.sensors.rows["readings"][slot] < _TIME_TO_SEND:
        return []
    group = store.group(slot)
    return list(driver_faults(store.channel_names(slot), lambda name: store.compiled.channel(group, name)[1]))


def newcomer_status(store: SensorStore, name: str, newcomer: Newcomer) -> SensorStatus:
    group, time = store.compiled.group(name), moment(newcomer.time)
    learning = _learning(store, group, 0)
    return SensorStatus(1, time, time, group.with_derived(newcomer.channels), learning, 0, [], [])


def _learning(store: SensorStore, group: SensorGroup, learned: int) -> str:
    readings, time = store.compiled.tables().sensors["warm_up"][group.index].item()
    unit = "readings" if isinstance(group.rules.window, int) else "windows"
    if learned >= readings:
        return f"is in its first {span(time)}"
    return sys.intern(f"has learned from {learned} of the {readings} {unit} it needs")


def census_of(store: SensorStore) -> Census:
    sensors = store.sensors.used
    alive = sensors["alive"]
    return Census(
        len(store),
        int(np.count_nonzero(alive & ~sensors["warm"])) + len(store.newcomers.by_name),
        sum(int(np.count_nonzero(alive & sensors[track]["open"])) for track in TRACKS),
        store.evicted,
        int(np.count_nonzero(holding(store))),
    )


def holding(store: SensorStore) -> NDArray[np.bool_]:
    """For each slot, whether its sensor has something to judge that need not wait for peers."""
    sensors = store.sensors.used
    unjudged = (sensors["order"]["held"] > 0) | sensors["window_open"] | sensors["waiting"]
    return np.asarray(sensors["alive"] & unjudged & ~compared(store))
