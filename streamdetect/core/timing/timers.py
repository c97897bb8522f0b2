"""What happens when no reading comes: held readings are judged, and a sensor falls silent or is forgotten."""

from streamdetect.core.compiling.jit import kernel, routine
from streamdetect.core.compiling.records import Records
from streamdetect.core.config import AUTO, Config, SensorConfig
from streamdetect.core.incidents.alarm import is_muted
from streamdetect.core.incidents.events import incident_on, next_event, write_event
from streamdetect.core.incidents.lifecycle import (
    CANCELLED,
    OPENED,
    RECOVERED,
    SILENT,
    TRACKS,
    close,
    open_incident,
)
from streamdetect.core.params import CLOCK_TOLERANCE, MISSED_REPORTS, PATIENCE_GAPS
from streamdetect.core.state import Channel, Sensor, State
from streamdetect.core.timing.cadence import silence_limit
from streamdetect.core.timing.calendar import in_maintenance, time_of_week
from streamdetect.core.timing.closed_hours import open_time
from streamdetect.core.timing.schedule import reschedule
from streamdetect.core.timing.stream_clock import Clock, is_catching_up
from streamdetect.core.timing.wrong_clock import decide_unconfirmed
from streamdetect.core.units import LAST_TIME, NEVER
from streamdetect.core.workspace import Cursor, Event, Workspace

SILENT_TRACK = TRACKS.index("silent")


@kernel
def _limit(sensor: Sensor, sensor_config: SensorConfig) -> int:
    return silence_limit(sensor.cadence) if sensor_config.silent_after == AUTO else sensor_config.silent_after


@kernel
def deadlines(sensor: Sensor, sensor_config: SensorConfig) -> tuple[int, int, int]:
    """By the stream's clock: when to judge what is held, to call the sensor silent, and to forget it."""
    order, cadence = sensor.order, sensor.cadence
    holding = (
        order.held > order.suspect or sensor.window_open or sensor.waiting or (order.suspect and order.newest != -NEVER)
    )
    patience = (
        sensor_config.lateness + sensor_config.stride + int(PATIENCE_GAPS * max(cadence.longest, cadence.absence))
    )
    silence = NEVER if sensor.silent.open else _limit(sensor, sensor_config)
    return (
        cadence.timer_start + patience + 1 if holding else NEVER,
        cadence.timer_start + silence,
        cadence.last_arrival + sensor_config.idle_expiry,
    )


@kernel
def bring_forward(state: State, config: Config, slot: int) -> None:
    """Make sure that the sensor's entry in the schedule is not after its next deadline."""
    sensor = state.sensors[slot]
    release, silence, expiry = deadlines(sensor, config.sensors[sensor.config_index])
    due = min(release, silence, expiry)
    if due < state.schedule[state.schedule[slot].place].due:
        reschedule(state.schedule, state.stream[0].sensors, slot, due)


@kernel
def may_expire(state: State, config: Config, slot: int) -> bool:
    sensor = state.sensors[slot]
    return deadlines(sensor, config.sensors[sensor.config_index])[2] <= state.stream[0].clock.watermark


@kernel
def fire_timer(state: State, config: Config, work: Workspace) -> bool:
    """Deal with the sensor at the head of the schedule. True when it has expired.

    Each branch ends the cause of a deadline or moves it past the stream's clock, so a sensor comes up a few times at
    most between two readings.
    """
    cursor, clock, head = work.cursor[0], state.stream[0].clock, state.schedule[0]
    cursor.slot = head.slot
    sensor = state.sensors[cursor.slot]
    sensor_config = config.sensors[sensor.config_index]
    release, silence, expiry = deadlines(sensor, sensor_config)
    last = sensor.first_time if sensor.order.newest == -NEVER else sensor.order.newest
    time = min(last + clock.now - sensor.cadence.last_arrival, LAST_TIME)
    disbanded = sensor.gathers and not sensor_config.is_group
    if sensor.alive and (disbanded or not is_watched(state.channels, config, sensor)):
        resolve_all(sensor, cursor, work.events, max(time, sensor.order.judged))
        silence, expiry = NEVER, head.due if disbanded else expiry
    due = min(release, silence, expiry) if sensor.alive else NEVER
    if due > head.due:
        reschedule(state.schedule, state.stream[0].sensors, cursor.slot, due)
    elif due == expiry and sensor.order.held == sensor.order.suspect and not (sensor.window_open or sensor.waiting):
        resolve_all(sensor, cursor, work.events, max(time, sensor.order.judged))
        return True
    elif due != silence or due == release:
        if not flush_sensor(state, config, work, clock.front + CLOCK_TOLERANCE):
            sensor.cadence.timer_start = clock.now
    else:
        wait = _reprieve(sensor, clock, config, last, time)
        if wait:
            sensor.cadence.timer_start = clock.now + wait - _limit(sensor, sensor_config)
        else:
            _fall_silent(sensor, cursor, work.events, last, time)
    return False


@kernel
def is_watched(channels: Records[Channel], config: Config, sensor: Sensor) -> bool:
    for c in range(sensor.first_channel, sensor.first_channel + sensor.width):
        if not config.channels[channels[c].config_index].ignore:
            return True
    return False


@routine
def _reprieve(sensor: Sensor, clock: Clock, config: Config, last: int, time: int) -> int:
    """How much longer to wait for a sensor that is overdue by the stream's clock: its limit at most, or 0."""
    sensor_config = config.sensors[sensor.config_index]
    limit = _limit(sensor, sensor_config)
    if is_muted(sensor.alarm, time):
        return min(sensor.alarm.muted_until - time, limit)
    weekly = time_of_week(config.spans, sensor_config, time)
    if in_maintenance(config.spans, sensor_config, time, weekly) or is_catching_up(clock, last, last + limit):
        return limit
    if sensor_config.silent_after != AUTO:
        return 0
    missed = open_time(sensor.cadence.hours, time_of_week(config.spans, sensor_config, last), time - last)
    # Waiting out only a small remainder would wake the sensor at every reading of its closed hours.
    return max(limit - missed, limit // MISSED_REPORTS) if missed < limit else 0


@kernel
def flush_sensor(state: State, config: Config, work: Workspace, horizon: int) -> bool:
    """Stop waiting for the cursor's sensor. False if a suspect later than `horizon` has to stay held."""
    cursor = work.cursor[0]
    sensor = state.sensors[cursor.slot]
    if sensor.order.suspect:
        decide_unconfirmed(state, config, work, horizon)
    cursor.draining, cursor.until = True, NEVER
    return not sensor.order.suspect


@kernel
def end_silence(sensor: Sensor, cursor: Cursor, events: Records[Event], time: int) -> None:
    time = max(time, sensor.silent.started)  # its clock may have been put back
    _report(sensor, cursor, events, SILENT_TRACK, close(sensor.silent, time, RECOVERED), time)


@routine
def _fall_silent(sensor: Sensor, cursor: Cursor, events: Records[Event], last: int, time: int) -> None:
    incident = sensor.silent
    sequence = (
        incident.sequence + 1 if incident.alerts and incident.started == last else 0
    )  # silences go by their start
    open_incident(incident, time, last, SILENT, 1.0)
    incident.sequence = sequence
    _report(sensor, cursor, events, SILENT_TRACK, OPENED, time)


@routine
def resolve_all(sensor: Sensor, cursor: Cursor, events: Records[Event], time: int) -> None:
    """Nothing else could resolve a forgotten sensor's incidents."""
    for track in range(len(TRACKS)):
        cancel(sensor, cursor, events, track, time)


@routine
def cancel(sensor: Sensor, cursor: Cursor, events: Records[Event], track: int, time: int) -> None:
    if incident_on(sensor, track).open:
        _report(sensor, cursor, events, track, close(incident_on(sensor, track), time, CANCELLED), time)
        sensor.alarm.owed |= sensor.alarm.on  # a fault that is still there opens another


@routine
def _report(sensor: Sensor, cursor: Cursor, events: Records[Event], track: int, change: int, time: int) -> None:
    write_event(next_event(cursor, events, track), sensor, incident_on(sensor, track), change, time, 0.0)
