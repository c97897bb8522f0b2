"""The core's one entry point. It runs until it is done or needs Python, and then resumes where it stopped."""

from streamdetect.core.backlog import LONGEST_ENTRY, has_backlog
from streamdetect.core.compiling.jit import kernel
from streamdetect.core.compiling.slicing import part
from streamdetect.core.config import Config
from streamdetect.core.incidents.events import write_rejection
from streamdetect.core.incidents.lifecycle import TRACKS
from streamdetect.core.prefetch import prefetch_chains, prefetch_rows
from streamdetect.core.state import State, channels_of
from streamdetect.core.steps.deciding import decide
from streamdetect.core.steps.learning import learn
from streamdetect.core.steps.peers import exchange, feed_group
from streamdetect.core.steps.release import COMPARED, LAST, release
from streamdetect.core.steps.scoring import score_sensor
from streamdetect.core.timing.arrival import arrive, collect, unpack
from streamdetect.core.timing.timers import bring_forward, fire_timer, flush_sensor, may_expire
from streamdetect.core.units import NEVER
from streamdetect.core.workspace import (
    DONE,
    EXPIRED,
    FLUSH,
    FULL,
    GROUP_NAME,
    JUDGE,
    NO_VALUES,
    PEEK,
    PROCESS,
    REPORTED,
    UNKNOWN,
    Batch,
    Workspace,
)

MOST_EVENTS = len(TRACKS)
MOST_REJECTIONS = 2**16 + 4  # a rewind empties the longest queue


def run(state: State, config: Config, work: Workspace, batch: Batch, task: int) -> int:
    cursor, stream = work.cursor[0], state.stream[0]
    rows = stream.sensors if task == FLUSH else len(work.chains) if task == JUDGE else len(batch.time)
    timed = task in (PROCESS, FLUSH)
    while not _is_full(work):
        if cursor.draining:
            # These are called from here, side by side, because each level of nesting compiles all below it again.
            released = release(state, config, work, task)
            if released >= COMPARED:
                exchange(state, config, work, task != PEEK, released == LAST)
            if released:
                lead = score_sensor(state, config, work)
                if lead >= 0 and task != PEEK:
                    learn(state, config, work, decide(state, config, work, lead))
            if timed and not cursor.draining:
                bring_forward(state, config, cursor.slot)
        elif cursor.group:
            feed_group(state, config, cursor, work.scratch)
        elif timed and stream.sensors and state.schedule[0].due <= stream.clock.watermark:
            slot = state.schedule[0].slot
            if has_backlog(work, state.sensors[slot], slot) and may_expire(state, config, slot):
                return FULL
            if fire_timer(state, config, work):
                return EXPIRED
        elif cursor.row == rows:
            cursor.row, cursor.taken, cursor.slot = 0, 0, -1
            return REPORTED if cursor.events or cursor.rejections else DONE
        else:
            if task == JUDGE:
                prefetch_chains(state, work, cursor.row)
                cursor.slot, cursor.next = work.chains[cursor.row].slot, work.chains[cursor.row].first
                cursor.draining = True
            elif task == FLUSH:
                cursor.slot = cursor.row
                if state.sensors[cursor.slot].alive:
                    flush_sensor(state, config, work, NEVER)
            elif _goes_back(state, work, batch):
                return FULL
            elif not _take(state, config, work, batch, task):
                return FULL if cursor.discarded else UNKNOWN
            cursor.row, cursor.partial = cursor.row + 1, False
    return FULL


@kernel
def _goes_back(state: State, work: Workspace, batch: Batch) -> bool:
    """Whether the reading at the cursor could move its sensor's first time, which those in the backlog must not see."""
    row = work.cursor[0].row
    slot = batch.slots[batch.sensor[row]]
    return (
        slot >= 0 and batch.time[row] < state.sensors[slot].first_time and has_backlog(work, state.sensors[slot], slot)
    )


@kernel
def _take(state: State, config: Config, work: Workspace, batch: Batch, task: int) -> bool:
    """Take in the reading at the cursor; false when it needs Python first, as a new sensor or channel does."""
    cursor = work.cursor[0]
    prefetch_rows(state, config, work, batch)
    cursor.taken, cursor.slot, cursor.strength = cursor.row, batch.slots[batch.sensor[cursor.row]], 0.0
    sent = unpack(batch, cursor.row, cursor, work.inbox)
    if sent == 0:
        if task != PEEK:
            write_rejection(cursor, work.rejections, cursor.row, NO_VALUES)
        return True
    if cursor.slot < 0 or not state.sensors[cursor.slot].alive:
        return task == PEEK
    sensor = state.sensors[cursor.slot]
    if sensor.gathers and task != PEEK:
        write_rejection(cursor, work.rejections, cursor.row, GROUP_NAME)
        return True
    values = part(work.scratch, len(work.scratch) - sensor.width, sensor.width)
    found = collect(part(state.channels, *channels_of(sensor)), cursor, work.inbox, values)
    if task == PEEK:
        cursor.draining, cursor.time = True, batch.time[cursor.row]
        return True
    return (found == sent or cursor.partial) and arrive(state, config, work, batch.time[cursor.row], values)


@kernel
def _is_full(work: Workspace) -> bool:
    cursor = work.cursor[0]
    if cursor.discarded or (
        cursor.chains and (cursor.chains == len(work.chains) or cursor.place + LONGEST_ENTRY > len(work.backlog))
    ):
        return True
    if cursor.events + MOST_EVENTS > len(work.events) or cursor.rejections + MOST_REJECTIONS > len(work.rejections):
        return True
    return len(work.steps) > 0 and (
        cursor.steps == len(work.steps) or cursor.cells + len(work.scores) > len(work.cells)
    )
