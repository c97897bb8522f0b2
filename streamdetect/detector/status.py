"""How the sensors are doing."""

import sys
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import numpy as np

from streamdetect.core.incidents.lifecycle import KINDS, TRACKS
from streamdetect.core.params import RISES_FOR_EACH_RESET, RISES_OF_A_COUNTER
from streamdetect.core.state import is_muted
from streamdetect.core.units import LAST_TIME, NEVER
from streamdetect.detector.explain import incident_id
from streamdetect.detector.newcomers import Newcomer
from streamdetect.detector.store import SensorStore
from streamdetect.detector.times import moment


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
    """Sensors with something that `flush` would judge."""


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
    counts = {
        name: n
        for name, n, rules in zip(names, channels["model"]["count"].tolist(), all_rules, strict=True)
        if not rules.ignore
    }
    learning = _learning(int(sensor.learned), group.rules.warm_up, isinstance(group.rules.window, int))
    hints = [
        f"{name} is still learning ({count} of {group.rules.warm_up})"
        for name, count in counts.items()
        if count < group.rules.warm_up and not learning
    ]
    for name, counter, rules in zip(names, channels["counter"], all_rules, strict=True):
        if (
            not (rules.counter or rules.ignore)
            and counter.rises > RISES_OF_A_COUNTER + RISES_FOR_EACH_RESET * counter.falls
        ):
            hints.append(f"{name} only rises; if it is a running total, set counter = true")
    incidents = []
    for number, track in enumerate(TRACKS):
        if (each := getattr(sensor, track)).open:
            name = incident_id(
                store.names[slot], number, each.started if track == "silent" else each.opened, each.sequence
            )
            incidents.append(OpenIncident(name, KINDS[each.kind], moment(int(each.started))))
    last = first if newest == -NEVER else newest
    held = int(sensor.order.held)
    muted = moment(int(sensor.muted_until)) if is_muted(sensor, sensor_time(store, slot)) else None
    return SensorStatus(
        int(sensor.readings), moment(first), moment(last), names, learning, held, incidents, hints, muted
    )


def newcomer_status(store: SensorStore, name: str, newcomer: Newcomer) -> SensorStatus:
    group, time = store.compiled.group(name), moment(newcomer.time)
    learning = _learning(0, group.rules.warm_up, isinstance(group.rules.window, int))
    return SensorStatus(1, time, time, group.with_derived(newcomer.channels), learning, 0, [], [])


def _learning(learned: int, warm_up: int, counted: bool) -> str | None:
    unit = "readings" if counted else "windows"
    return sys.intern(f"has learned from {learned} of the {warm_up} {unit} it needs") if learned < warm_up else None


def census_of(store: SensorStore) -> Census:
    sensors = store.sensors.used
    alive = sensors["alive"]
    warm_ups = store.compiled.tables().sensors["warm_up"][sensors["config_index"]]
    return Census(
        len(store),
        int(np.count_nonzero(alive & (sensors["learned"] < warm_ups))) + len(store.newcomers.by_name),
        sum(int(np.count_nonzero(alive & sensors[track]["open"])) for track in TRACKS),
        store.evicted,
        int(np.count_nonzero(alive & ((sensors["order"]["held"] > 0) | sensors["window_open"]))),
    )
