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

The last row mends a clock that stayed wrong for long enough to confirm itself. The stream's own clock, in `cadence`,
is moved only by accepted readings.
"""

from streamdetect.core.compiling.jit import kernel, routine
from streamdetect.core.compiling.records import Floats, Records
from streamdetect.core.compiling.slicing import part
from streamdetect.core.config import SensorConfig
from streamdetect.core.incidents.events import write_rejection
from streamdetect.core.params import CLOCK_TOLERANCE, FAR_GAPS, LONGEST_UNCONFIRMED_LEAP, REWIND_AFTER
from streamdetect.core.state import Sensor, State, queue_of
from streamdetect.core.timing.cadence import Clock, record_arrival
from streamdetect.core.timing.reordering import Order, held_time
from streamdetect.core.units import NEVER
from streamdetect.core.workspace import FUTURE, Cursor, Rejection, Workspace


@kernel
def is_in_time(state: State, sensor_config: SensorConfig, work: Workspace, time: int) -> bool:
    """Before a reading of the cursor's sensor is queued: let it speak on a suspect or a leap. False if it is late."""
    cursor, lateness = work.cursor[0], sensor_config.lateness
    sensor = state.sensors[cursor.slot]
    order = sensor.order
    if order.suspect and time > order.newest:
        suspect = _suspect_time(state.arena, sensor, sensor_config)
        trusted = not _contradicts(order, lateness, suspect, time)
        _end_suspicion(sensor, state.stream[0].clock, work, suspect, trusted, cursor.row)
    if time < max(order.newest - lateness, order.judged):
        if not _leap_was_wrong(order, time):
            return False
        _rewind(sensor, cursor, work.rejections, time)
    order.strays = 0
    return True


@kernel
def trust_or_suspect(sensor: Sensor, clock: Clock, lateness: int, time: int) -> None:
    """After a reading is queued."""
    if time - sensor.order.newest > max(FAR_GAPS * sensor.cadence.longest, CLOCK_TOLERANCE) + lateness:
        sensor.order.suspect = True
        record_arrival(sensor.cadence, clock, time, 0)
    else:
        _accept(sensor, clock, time)


@kernel
def decide_unconfirmed(state: State, sensor_config: SensorConfig, work: Workspace, horizon: int) -> None:
    """No reading has followed the suspect. `horizon` is how far the stream has come, or NEVER at its end."""
    sensor = state.sensors[work.cursor[0].slot]
    order, time = sensor.order, _suspect_time(state.arena, sensor, sensor_config)
    before = order.refused if 0 < order.refused < time else order.newest
    plausible = before == -NEVER or time - before <= LONGEST_UNCONFIRMED_LEAP
    if time <= horizon:
        order.refused = time
        _end_suspicion(sensor, state.stream[0].clock, work, time, plausible or horizon < NEVER, -1)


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


@kernel
def _end_suspicion(sensor: Sensor, clock: Clock, work: Workspace, time: int, trusted: bool, row: int) -> None:
    sensor.order.suspect = False
    if trusted:
        _accept(sensor, clock, time)
    else:
        sensor.order.held -= 1
        sensor.readings -= 1
        write_rejection(work.cursor[0], work.rejections, row, FUTURE)


@kernel
def _accept(sensor: Sensor, clock: Clock, time: int) -> None:
    order = sensor.order
    gap = max(time - order.newest, 0) if order.newest != -NEVER else 0
    if gap > FAR_GAPS * sensor.cadence.longest > 0:
        order.leapt_from, order.leapt_to = order.newest, time
    if time > order.newest:
        order.newest, order.refused = time, 0
    record_arrival(sensor.cadence, clock, time, gap)


@kernel
def _leap_was_wrong(order: Order, time: int) -> bool:
    """Note a late reading. True once enough in a row carry on from before the sensor's last leap."""
    if not 0 < time - order.leapt_from < order.leapt_to - time:
        return False
    order.strays += 1
    return order.strays >= REWIND_AFTER


@routine
def _rewind(sensor: Sensor, cursor: Cursor, rejections: Records[Rejection], time: int) -> None:
    order = sensor.order
    for _ in range(order.held):
        write_rejection(cursor, rejections, cursor.row, FUTURE)
    sensor.readings -= order.held
    order.held, order.head, order.suspect, order.leapt_from, order.leapt_to = 0, 0, False, 0, 0
    order.newest = order.judged = time
    sensor.window_end = min(sensor.window_end, time)
