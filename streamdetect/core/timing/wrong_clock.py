"""Telling a sensor whose clock is wrong from one whose time has really moved on.

Theory of operation. One stamp from the future, if believed, would make every later reading late, and the sensor would
never be judged again. Yet sensors do come back after long pauses. One reading cannot tell the two apart, so a reading
far ahead of its sensor waits at the end of the queue, as a suspect, for a second opinion. A sensor's first reading is
always a suspect, since nothing vouches for it.

    state     event                                              next      effect
    trusting  a reading far ahead                                suspect   it is queued, and not released
    suspect   a new reading nearer to the suspect                trusting  the suspect is accepted
    suspect   a new reading nearer to the last trusted time      trusting  the suspect is rejected as `future`
    suspect   a timer, once the stream has reached the suspect   trusting  it is accepted
    suspect   the end of the stream                              trusting  it is accepted, unless over a year ahead
    trusting  `REWIND_AFTER` late readings from before a leap    trusting  held readings are rejected; time goes back

The last row mends a clock that stayed wrong for long enough to confirm itself. One late reading is enough to undo a
suspect that was accepted with no other to confirm it. A clock that was wrong from the start made no leap, so readings
that are over a year late undo it once they outnumber all the others. So do readings from any time that a leap skipped,
since it may have gone from one wrong time to another. Only accepted readings move the stream's clock.
"""

from streamdetect.core.compiling.jit import kernel, routine
from streamdetect.core.compiling.records import Floats
from streamdetect.core.compiling.slicing import part
from streamdetect.core.config import Config, SensorConfig
from streamdetect.core.incidents.events import write_rejection
from streamdetect.core.params import (
    CLOCK_TOLERANCE,
    FAR_GAPS,
    LEAST_SUSPECT,
    LONGEST_UNCONFIRMED_LEAP,
    REWIND_AFTER,
    SUSPECT_GAPS,
)
from streamdetect.core.state import Sensor, State, queue_of
from streamdetect.core.timing.cadence import record_arrival
from streamdetect.core.timing.calendar import time_of_week
from streamdetect.core.timing.reordering import Order, held_time, row_start
from streamdetect.core.timing.stream_clock import Clock
from streamdetect.core.units import NEVER
from streamdetect.core.workspace import FUTURE, Workspace


@kernel
def is_in_time(state: State, config: Config, work: Workspace, time: int) -> bool:
    """Before a reading of the cursor's sensor is queued: let it speak on a suspect or a leap. False if it is late."""
    cursor = work.cursor[0]
    sensor = state.sensors[cursor.slot]
    order, sensor_config = sensor.order, config.sensors[sensor.config_index]
    lateness = sensor_config.lateness
    if order.suspect and time > order.newest:
        suspect = _suspect_time(state.arena, sensor, sensor_config)
        trusted = not _contradicts(order, lateness, suspect, time)
        _end_suspicion(sensor, state.stream[0].clock, config, work, suspect, trusted, cursor.row)
    if not cursor.discarded and time < max(order.newest - lateness, order.judged):
        if not _leap_was_wrong(sensor, time):
            if order.strays:  # the sensor is finding its way back, and is not silent
                sensor.cadence.timer_start = state.stream[0].clock.now
            return False
        _rewind(sensor, sensor_config, work, time)
    order.strays = 0
    return True


@kernel
def trust_or_suspect(sensor: Sensor, clock: Clock, config: Config, time: int) -> None:
    """After a reading is queued."""
    if time - sensor.order.newest > _far_ahead(sensor) + config.sensors[sensor.config_index].lateness:
        sensor.order.suspect = True
        record_arrival(sensor.cadence, clock, time, 0, 0)
    else:
        _accept(sensor, clock, config, time)


@kernel
def _far_ahead(sensor: Sensor) -> float:
    return max(SUSPECT_GAPS * sensor.cadence.longest, LEAST_SUSPECT)


@kernel
def decide_unconfirmed(state: State, config: Config, work: Workspace, horizon: int) -> None:
    """No reading has followed the suspect. `horizon` is how far the stream has come, or NEVER at its end."""
    sensor = state.sensors[work.cursor[0].slot]
    order, time = sensor.order, _suspect_time(state.arena, sensor, config.sensors[sensor.config_index])
    before = order.refused if 0 < order.refused < time else order.newest
    plausible = before == -NEVER or time - before <= LONGEST_UNCONFIRMED_LEAP
    if time <= horizon:
        order.refused = time
        _end_suspicion(sensor, state.stream[0].clock, config, work, time, plausible or horizon < NEVER, -1)


@kernel
def _suspect_time(arena: Floats, sensor: Sensor, sensor_config: SensorConfig) -> int:
    queue = part(arena, *queue_of(sensor, sensor_config))
    return held_time(sensor.order, queue, sensor_config.capacity, 1 + sensor.width, sensor.order.held - 1)


@kernel
def _contradicts(order: Order, lateness: int, suspect: int, time: int) -> bool:
    """Whether a reading newer than all trusted ones shows the suspect's time to be wrong."""
    if order.newest == -NEVER:
        return time < suspect - CLOCK_TOLERANCE - lateness
    return time - order.newest < suspect - time


@routine
def _end_suspicion(
    sensor: Sensor, clock: Clock, config: Config, work: Workspace, time: int, trusted: bool, row: int
) -> None:
    sensor.order.suspect = False
    if trusted:
        # Its arrival was noted when it came.
        arrived, sensor.cadence.last_arrival = sensor.cadence.last_arrival, clock.now
        _accept(sensor, clock, config, time)
        sensor.cadence.last_arrival = sensor.cadence.timer_start = arrived
    else:
        _discard(sensor, config.sensors[sensor.config_index], work, 1, row)


@routine
def _discard(sensor: Sensor, sensor_config: SensorConfig, work: Workspace, count: int, row: int) -> None:
    """Reject the newest `count` of the held readings."""
    cursor, order = work.cursor[0], sensor.order
    for index in range(order.held - count, order.held):
        rejection = work.rejections[cursor.rejections]
        rejection.slot, cursor.discarded = cursor.slot, True
        rejection.start = sensor.block + row_start(order, sensor_config.capacity, 1 + sensor.width, index)
        write_rejection(cursor, work.rejections, row, FUTURE)
    order.held -= count
    sensor.readings -= count


@kernel
def _accept(sensor: Sensor, clock: Clock, config: Config, time: int) -> None:
    order = sensor.order
    gap = max(time - order.newest, 0) if order.newest != -NEVER else 0
    if gap > min(FAR_GAPS * sensor.cadence.longest, _far_ahead(sensor)):
        order.leapt_from, order.leapt_to = order.newest, time
        if gap >= order.farthest_to - order.farthest_from and sensor.cadence.gaps:  # a first leap is often from 1970
            again = order.farthest_to - order.farthest_from > LONGEST_UNCONFIRMED_LEAP  # both may be wrong
            order.farthest_from, order.farthest_to = order.farthest_from if again else order.newest, time
    if time > order.newest:
        order.newest, order.refused = time, 0
    weekly = time_of_week(config.spans, config.sensors[sensor.config_index], time - gap)
    record_arrival(sensor.cadence, clock, time, gap, weekly)


@kernel
def _leap_was_wrong(sensor: Sensor, time: int) -> bool:
    """Note a late reading. True once enough in a row carry on from before the last or longest leap."""
    order = sensor.order
    undoes = (
        0 < time - order.leapt_from < order.leapt_to - time or 0 < time - order.farthest_from < order.farthest_to - time
    )
    skipped = order.farthest_from < time < order.farthest_to - CLOCK_TOLERANCE
    if not (undoes or skipped or time < order.newest - LONGEST_UNCONFIRMED_LEAP):
        order.strays = 0
        return False
    order.strays += 1
    if not undoes:
        return order.strays > max(sensor.readings, REWIND_AFTER)
    unconfirmed = order.newest == order.leapt_to and order.leapt_to - order.leapt_from > LEAST_SUSPECT
    return unconfirmed or order.strays >= REWIND_AFTER


@routine
def _rewind(sensor: Sensor, sensor_config: SensorConfig, work: Workspace, time: int) -> None:
    order = sensor.order
    _discard(sensor, sensor_config, work, order.held, work.cursor[0].row)
    order.head, order.suspect, order.leapt_from, order.leapt_to = 0, False, 0, 0
    if time < order.farthest_to:
        partly = time - order.farthest_from > LONGEST_UNCONFIRMED_LEAP
        order.farthest_from, order.farthest_to = (order.farthest_from, time) if partly else (0, 0)
    order.newest = order.judged = time
    sensor.window_end = min(sensor.window_end, time)
