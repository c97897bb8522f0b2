"""What an operator can tell the detector about one sensor. Each returns the alerts that it causes."""

from collections.abc import Iterable
from datetime import timedelta

from msgspec.structs import replace

from streamdetect.alerts import Alert
from streamdetect.core.compiling.records import zeros
from streamdetect.core.incidents.events import next_event, write_event
from streamdetect.core.incidents.lifecycle import CANCELLED, NEW_NORMAL, TRACKS, close
from streamdetect.core.timing.timers import bring_forward
from streamdetect.core.units import LAST_TIME
from streamdetect.core.workspace import Cursor, Event
from streamdetect.detector.explain import to_alerts
from streamdetect.detector.reconfiguring import start_again
from streamdetect.detector.status import sensor_time
from streamdetect.detector.store import SensorStore
from streamdetect.detector.times import micros
from streamdetect.errors import InputError
from streamdetect.settings.unmatched import nearest

_LEARNED_TRACKS = ("behaviour", "stuck")  # the others do not depend on the model


def mute(store: SensorStore, name: str, duration: timedelta) -> list[Alert]:
    if duration < timedelta(0):
        raise InputError("a mute cannot have a negative length")
    slot = _slot(store, name)
    sensor = store.sensors.rows[slot]
    sensor.muted, sensor.muted_until = bool(duration), min(sensor_time(store, slot) + micros(duration), LAST_TIME)
    pending = sensor.behaviour.age + 1 if sensor.behaviour.open else sensor.behaviour.abnormal
    alerts = _end(store, slot, TRACKS if duration else (), CANCELLED, "the sensor was muted")
    if duration:
        sensor.behaviour.abnormal = pending
    bring_forward(store.state(), store.compiled.tables(), slot)
    return alerts


def relearn(store: SensorStore, name: str) -> list[Alert]:
    return _learn_afresh(store, _slot(store, name), CANCELLED, "the sensor's model was forgotten, to be learned again")


def accept(store: SensorStore, name: str) -> list[Alert]:
    return _learn_afresh(store, _slot(store, name), NEW_NORMAL, "what the sensor does now was accepted as normal")


def _slot(store: SensorStore, name: str) -> int:
    if name in store.newcomers.by_name:
        store.settle(name)
    if name not in store.slots:
        near = nearest(name, store.slots, cutoff=0)
        raise InputError(f"there is no sensor {name!r}" + (f"; the nearest is {near!r}" if near else ""))
    return store.slots[name]


def _learn_afresh(store: SensorStore, slot: int, reason: int, message: str) -> list[Alert]:
    alerts = _end(store, slot, _LEARNED_TRACKS, reason, message)
    store.sensors.rows[slot].behaviour.abnormal = 0
    start_again(store, slot)
    for learned in store.parts(slot)[1:]:
        learned.fill(0)
    return alerts


def _end(store: SensorStore, slot: int, tracks: Iterable[str], reason: int, message: str) -> list[Alert]:
    sensor, time = store.sensors.rows[slot], sensor_time(store, slot)
    cursor, events = zeros(Cursor, 1)[0], zeros(Event, len(TRACKS))
    cursor.slot = slot
    for track in tracks:
        incident = getattr(sensor, track)
        if incident.open:
            event = next_event(cursor, events, TRACKS.index(track))
            write_event(event, sensor, incident, close(incident, time, reason), time, 0.0)
    return [replace(alert, message=message) for alert in to_alerts(events[: cursor.events], store)]
