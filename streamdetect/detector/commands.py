"""What an operator can tell the detector about one sensor. Each returns the alerts that it causes."""

from collections.abc import Iterable
from datetime import timedelta

import numpy as np
from msgspec.structs import replace

from streamdetect.alerts import Alert
from streamdetect.core.compiling.records import zeros
from streamdetect.core.compiling.slicing import part
from streamdetect.core.incidents.events import next_event, write_event
from streamdetect.core.incidents.lifecycle import CANCELLED, NEW_NORMAL, TRACKS, close
from streamdetect.core.incidents.publishing import is_announced
from streamdetect.core.params import ADOPTED_READINGS, PEAKS
from streamdetect.core.state import factors_of, panes_of
from streamdetect.core.steps.learning import end_episode
from streamdetect.core.timing.timers import bring_forward
from streamdetect.core.units import LAST_TIME
from streamdetect.core.workspace import SCRATCH, Cursor, Event
from streamdetect.detector.explain import to_alerts
from streamdetect.detector.reconfiguring import start_again
from streamdetect.detector.status import sensor_time
from streamdetect.detector.store import SensorStore
from streamdetect.detector.times import micros
from streamdetect.errors import InputError
from streamdetect.settings.unmatched import nearest


def mute(store: SensorStore, name: str, duration: timedelta) -> list[Alert]:
    if duration < timedelta(0):
        raise InputError("a mute cannot have a negative length")
    slot = slot_of(store, name)
    sensor = store.sensors.rows[slot]
    alarm, announced = sensor.alarm, is_announced(sensor)
    alarm.muted, alarm.muted_until = bool(duration), min(sensor_time(store, slot) + micros(duration), LAST_TIME)
    alarm.owed |= bool(duration) and announced
    alerts = _end(store, slot, TRACKS if duration else (), CANCELLED, "the sensor was muted")
    bring_forward(store.state(), store.compiled.tables(), slot)
    return alerts


def relearn(store: SensorStore, name: str) -> list[Alert]:
    slot = slot_of(store, name)
    start_again(store, slot)
    for learned in store.parts(slot)[1:]:
        learned.fill(0)
    return _settle(store, slot, CANCELLED, "the sensor's model was forgotten, to be learned again")


def accept(store: SensorStore, name: str) -> list[Alert]:
    """Channels that are behaving keep their models, and the others keep what still holds, such as their week."""
    slot = slot_of(store, name)
    sensor, channels, state = store.sensors.rows[slot], store.channels_of(slot), store.state()
    config, scratch = store.compiled.tables().sensors[sensor.config_index], np.zeros(SCRATCH)
    for c, channel in enumerate(channels):
        episode, calibration = channel.episode, channel.model.calibration
        if sensor.alarm.on and c == sensor.alarm.repeater:  # its recurring peaks become its ordinary tail
            calibration.tail[:], calibration.sensitivity[:] = calibration.peaks[::PEAKS], calibration.novel
        if episode.active:
            if episode.fault or episode.readings < ADOPTED_READINGS:  # too little is known of the new level
                channels["hold"][c], episode.missed = 0, 0.0
            episode.outcome = NEW_NORMAL
            panes, factors = (
                part(state.arena, *panes_of(sensor, config, c)),
                part(state.arena, *factors_of(sensor, config)),
            )
            with np.errstate(all="ignore"):
                end_episode(sensor, channels, c, panes, factors, scratch)
    return _settle(store, slot, NEW_NORMAL, "what the sensor does now was accepted as normal")


def slot_of(store: SensorStore, name: str) -> int:
    if name in store.newcomers.by_name:
        store.settle(name)
    if name not in store.slots:
        near = nearest(name, store.slots, cutoff=0)
        raise InputError(f"there is no sensor {name!r}" + (f"; the nearest is {near!r}" if near else ""))
    return store.slots[name]


def _settle(store: SensorStore, slot: int, reason: int, message: str) -> list[Alert]:
    alarm, channels = store.sensors.rows[slot].alarm, store.channels_of(slot)
    channels["absence"]["accepted"] = channels["absence"]["reported"]
    channels["episode"] = alarm.episodes = alarm.occasions = 0
    alarm.on = alarm.owed = False
    return _end(store, slot, [track for track in TRACKS if track != "silent"], reason, message)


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
