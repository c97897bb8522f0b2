"""The core's one entry point. It runs until it is done or needs Python, and then resumes where it stopped."""

from streamdetect.core.arrival import arrive, attend, bring_forward, collect, let_go, unpack
from streamdetect.core.events import write_rejection
from streamdetect.core.exchange import DONE, EXPIRED, FLUSH, FULL, NO_VALUES, PEEK, REPORTED, UNKNOWN, Batch, Desk
from streamdetect.core.incidents import TRACKS
from streamdetect.core.jit import kernel
from streamdetect.core.prefetch import prefetch_ahead
from streamdetect.core.release import release
from streamdetect.core.rules import NEVER
from streamdetect.core.slicing import part
from streamdetect.core.state import Rules, State, channels_of
from streamdetect.core.step import decide, learn, score

MOST_EVENTS = len(TRACKS)
MOST_REJECTIONS = 2**16 + 4  # a rewind empties the longest queue


def run(state: State, rules: Rules, desk: Desk, batch: Batch, task: int) -> int:
    cursor, stream = desk.cursor[0], state.stream[0]
    rows = stream.sensors if task == FLUSH else len(batch.time)
    while not _is_full(desk):
        if cursor.draining:
            # These are called from here, side by side, because each level of nesting compiles all below it again.
            if release(state, rules, desk, task != PEEK):
                lead = score(state, rules, desk)
                if lead >= 0 and task != PEEK:
                    learn(state, rules, desk, lead, decide(state, rules, desk, lead))
            if not cursor.draining and task != PEEK:
                bring_forward(state, rules, cursor.slot)
        elif task != PEEK and stream.sensors and state.schedule[0].due <= stream.clock.settled:
            if attend(state, rules, desk):
                return EXPIRED
        elif cursor.row == rows:
            cursor.row, cursor.taken, cursor.slot = 0, 0, -1
            return REPORTED if cursor.events or cursor.rejections else DONE
        else:
            if task == FLUSH:
                cursor.slot = cursor.row
                if state.sensors[cursor.slot].alive:
                    let_go(state, rules, desk, NEVER)
            elif not _take(state, rules, desk, batch, task):
                return UNKNOWN
            cursor.row += 1
    return FULL


@kernel
def _take(state: State, rules: Rules, desk: Desk, batch: Batch, task: int) -> bool:
    """Take in the reading at the cursor; false when its sensor or one of its channels has no state yet."""
    cursor = desk.cursor[0]
    prefetch_ahead(state, batch, cursor.row)
    cursor.taken, cursor.slot, cursor.strength = cursor.row, batch.slots[batch.sensor[cursor.row]], 0.0
    sent = unpack(batch, cursor.row, cursor, desk.inbox)
    if sent == 0:
        if task != PEEK:
            write_rejection(cursor, desk.rejections, cursor.row, NO_VALUES)
        return True
    if cursor.slot < 0 or not state.sensors[cursor.slot].alive:
        return task == PEEK
    sensor = state.sensors[cursor.slot]
    values = part(desk.scratch, len(desk.scratch) - sensor.width, sensor.width)
    found = collect(part(state.channels, *channels_of(sensor)), cursor, desk.inbox, values)
    if task == PEEK:
        cursor.draining, cursor.time = True, batch.time[cursor.row]
    elif found == sent:
        arrive(state, rules, desk, batch.time[cursor.row], values)
    return task == PEEK or found == sent


@kernel
def _is_full(desk: Desk) -> bool:
    cursor = desk.cursor[0]
    if cursor.events + MOST_EVENTS > len(desk.events) or cursor.rejections + MOST_REJECTIONS > len(desk.rejections):
        return True
    return len(desk.steps) > 0 and (cursor.steps == len(desk.steps) or cursor.cells + len(desk.looks) > len(desk.cells))
