"""What happens when a reading arrives, and when none does."""

import math

from streamdetect.core.cadence import hear, silence_limit
from streamdetect.core.calendar import in_maintenance, time_of_week
from streamdetect.core.events import next_event, write_event, write_rejection
from streamdetect.core.exchange import FUTURE, LATE, Batch, Desk
from streamdetect.core.incidents import NEW_NORMAL, OPENED, RECOVERED, SILENT, TRACKS, close, on_abnormal
from streamdetect.core.jit import Floats, Record, Records, kernel, routine
from streamdetect.core.ordering import contradicts, held_time, is_suspect, leap_was_wrong, make_room, move_on
from streamdetect.core.rules import DAY, LAST_TIME, NEVER
from streamdetect.core.schedule import reschedule
from streamdetect.core.slicing import part
from streamdetect.core.state import Rules, State, queue_of

LONGEST_UNCONFIRMED_LEAP = 366 * DAY
SILENT_TRACK = TRACKS.index("silent")


@kernel
def unpack(batch: Batch, row: int, cursor: Record, inbox: Records) -> int:
    """Put the reading's values in the inbox, and count them."""
    cursor.stamp += 1
    count = 0
    for cell in range(batch.start[row], batch.start[row + 1]):
        if math.isfinite(batch.value[cell]):
            entry = inbox[batch.names[batch.channel[cell]]]
            count += entry.stamp != cursor.stamp
            entry.stamp, entry.value = cursor.stamp, batch.value[cell]
    return count


@kernel
def collect(channels: Records, cursor: Record, inbox: Records, values: Floats) -> int:
    """Copy the inbox into `values` in the order of the sensor's channels, and count what was found."""
    count = 0
    for c in range(len(channels)):
        entry = inbox[channels[c].name]
        count += entry.stamp == cursor.stamp
        values[c] = entry.value if entry.stamp == cursor.stamp else math.nan
    return count


@kernel
def arrive(state: State, rules: Rules, desk: Desk, time: int, values: Floats) -> None:
    """Queue a reading of the cursor's sensor, and set the cursor to release whatever is then due."""
    cursor, clock = desk.cursor[0], state.stream[0].clock
    sensor = state.sensors[cursor.slot]
    own, order = rules.sensors[sensor.rules], sensor.order
    queue = part(state.arena, *queue_of(sensor, own))
    if order.suspect and time > order.newest:
        suspect = held_time(order, queue, own.capacity, 1 + sensor.width, order.held - 1)
        _settle_suspect(sensor, clock, desk, suspect, not contradicts(order, own.lateness, suspect, time), cursor.row)
    if time < max(order.newest - own.lateness, order.judged):
        if not leap_was_wrong(order, time):
            write_rejection(cursor, desk.rejections, cursor.row, LATE)
            return
        _rewind(sensor, cursor, desk.rejections, time)
    if order.held == own.capacity:  # only after a run was interrupted before it could release them
        write_rejection(cursor, desk.rejections, cursor.row, LATE)
        cursor.draining, cursor.until = True, order.newest - own.lateness
        return
    order.strays = 0
    start = make_room(order, queue, own.capacity, 1 + sensor.width, time)
    for c in range(sensor.width):
        queue[start + 1 + c] = values[c]
    sensor.first_time = min(sensor.first_time, time) if sensor.readings else time
    sensor.readings += 1
    if is_suspect(order, sensor.cadence.longest, own.lateness, time):
        order.suspect = True
        hear(sensor.cadence, clock, time, 0)
    else:
        _accept(sensor, clock, time)
    if sensor.silent.open:
        _report(sensor, cursor, desk.events, SILENT_TRACK, close(sensor.silent, time, RECOVERED), time)
    cursor.draining, cursor.until = True, order.newest - own.lateness


@kernel
def _accept(sensor: Record, clock: Record, time: int) -> None:
    order = sensor.order
    gap = max(time - order.newest, 0) if order.newest != -NEVER else 0
    if time > order.newest:
        move_on(order, sensor.cadence.longest, time)
    hear(sensor.cadence, clock, time, gap)


@kernel
def _settle_suspect(sensor: Record, clock: Record, desk: Desk, time: int, trusted: bool, row: int) -> None:
    sensor.order.suspect = False
    if trusted:
        _accept(sensor, clock, time)
    else:
        sensor.order.held -= 1
        sensor.readings -= 1
        write_rejection(desk.cursor[0], desk.rejections, row, FUTURE)


@routine
def _rewind(sensor: Record, cursor: Record, rejections: Records, time: int) -> None:
    """The sensor's clock ran ahead for a while and has come back."""
    order = sensor.order
    for _ in range(order.held):
        write_rejection(cursor, rejections, cursor.row, FUTURE)
    sensor.readings -= order.held
    order.held, order.head, order.suspect, order.leapt_from, order.leapt_to = 0, 0, False, 0, 0
    order.newest = order.judged = time
    sensor.window_end = min(sensor.window_end, time)


@kernel
def _incident_on(sensor: Record, track: int) -> Record:
    if track < 2:
        return sensor.stuck if track else sensor.behaviour
    return sensor.silent if track == SILENT_TRACK else sensor.out_of_range


@routine
def _report(sensor: Record, cursor: Record, events: Records, track: int, change: int, time: int) -> None:
    write_event(next_event(cursor, events, track), sensor, _incident_on(sensor, track), change, time, 0.0)


@routine
def _fall_silent(sensor: Record, cursor: Record, events: Records, last: int, time: int) -> None:
    incident = sensor.silent
    twin = incident.twin + 1 if incident.alerts and incident.started == last else 0  # silences go by their start
    incident.abnormal = 0  # so that it opens, which stops the timer
    on_abnormal(incident, time, last, 0, SILENT, 1.0)
    incident.twin = twin
    _report(sensor, cursor, events, SILENT_TRACK, OPENED, time)


@routine
def resolve_all(sensor: Record, cursor: Record, events: Records, time: int) -> None:
    """Nothing else could resolve a forgotten sensor's incidents."""
    for track in range(len(TRACKS)):
        if _incident_on(sensor, track).open:
            _report(sensor, cursor, events, track, close(_incident_on(sensor, track), time, NEW_NORMAL), time)


@kernel
def _deadlines(sensor: Record, rules: Record) -> tuple[int, int, int]:
    """By the stream's clock: when to judge what is held, to call the sensor silent, and to forget it."""
    order, cadence = sensor.order, sensor.cadence
    holding = order.held > order.suspect or sensor.window_open or (order.suspect and order.newest != -NEVER)
    patience = rules.lateness + rules.stride + int(2 * max(cadence.longest, cadence.absence))
    silence = NEVER if sensor.silent.open else silence_limit(cadence, rules)
    return (
        cadence.excused + patience + 1 if holding else NEVER,
        cadence.excused + silence,
        cadence.heard + rules.idle_expiry,
    )


@kernel
def bring_forward(state: State, rules: Rules, slot: int) -> None:
    """Make sure that the sensor's entry in the schedule is not after its next deadline."""
    sensor = state.sensors[slot]
    release, silence, expiry = _deadlines(sensor, rules.sensors[sensor.rules])
    due = min(release, silence, expiry)
    if due < state.schedule[state.schedule[slot].place].due:
        reschedule(state.schedule, state.stream[0].sensors, slot, due)


@kernel
def attend(state: State, rules: Rules, desk: Desk) -> bool:
    """Deal with the sensor at the head of the schedule. True when it has expired.

    Each branch ends the cause of a deadline or moves it past the stream's clock, so a sensor comes up a few times at
    most between two readings.
    """
    cursor, clock, head = desk.cursor[0], state.stream[0].clock, state.schedule[0]
    cursor.slot = head.slot
    sensor = state.sensors[cursor.slot]
    own = rules.sensors[sensor.rules]
    release, silence, expiry = _deadlines(sensor, own)
    due = min(release, silence, expiry) if sensor.alive else NEVER
    last = sensor.first_time if sensor.order.newest == -NEVER else sensor.order.newest
    time = min(last + clock.now - sensor.cadence.heard, LAST_TIME)
    if due > head.due:
        reschedule(state.schedule, state.stream[0].sensors, cursor.slot, due)
    elif due == expiry and sensor.order.held == sensor.order.suspect and not sensor.window_open:
        resolve_all(sensor, cursor, desk.events, max(time, sensor.order.judged))
        return True
    elif due != silence or due == release:
        if not let_go(state, rules, desk, clock.front + DAY):
            sensor.cadence.excused = clock.now
    elif in_maintenance(rules.spans, own, time, time_of_week(rules.spans, own, time)):
        sensor.cadence.excused = clock.now
    else:
        _fall_silent(sensor, cursor, desk.events, last, time)
    return False


@kernel
def let_go(state: State, rules: Rules, desk: Desk, horizon: int) -> bool:
    """Stop waiting for the cursor's sensor. A suspect is trusted up to `horizon`; false if it has to stay held."""
    cursor = desk.cursor[0]
    sensor = state.sensors[cursor.slot]
    own, order = rules.sensors[sensor.rules], sensor.order
    if order.suspect:
        queue = part(state.arena, *queue_of(sensor, own))
        time = held_time(order, queue, own.capacity, 1 + sensor.width, order.held - 1)
        before = order.doubted if 0 < order.doubted < time else order.newest
        plausible = before == -NEVER or time - before <= LONGEST_UNCONFIRMED_LEAP
        if time <= horizon:
            order.doubted = time
            _settle_suspect(sensor, state.stream[0].clock, desk, time, plausible or horizon < NEVER, -1)
    cursor.draining, cursor.until = True, NEVER
    return not order.suspect
