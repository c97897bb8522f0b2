"""Released readings that wait to be judged sensor by sensor, when a batch is large.

Order and timers need the whole stream, but a model needs only its own sensor. Judged in one go, a sensor's readings
find its model in the cache, and other threads can judge other sensors. Events carry their place in the backlog, which
puts them back in order.

An entry is `[the place of the sensor's next entry, row of the batch, time, values...]`.
"""

from streamdetect.core.compiling.hints import prefetch
from streamdetect.core.compiling.jit import kernel
from streamdetect.core.compiling.records import Floats
from streamdetect.core.config import Config
from streamdetect.core.state import Sensor
from streamdetect.core.workspace import Cursor, Workspace

HEADER = 3
LONGEST_ENTRY = HEADER + 1_024  # a sensor has fewer channels


@kernel
def can_wait(config: Config, work: Workspace, sensor: Sensor) -> bool:
    """Peers need each other, and timers need to know whether a window in event time is open."""
    return len(work.backlog) > 0 and not (sensor.group or sensor.gathers or config.sensors[sensor.config_index].stride)


@kernel
def has_backlog(work: Workspace, sensor: Sensor, slot: int) -> bool:
    """`sensor.chain` is never cleared, so it counts only if that chain points back."""
    return sensor.chain < work.cursor[0].chains and work.chains[sensor.chain].slot == slot


@kernel
def put_off(work: Workspace, sensor: Sensor, values: Floats) -> None:
    """Add the cursor's reading to its sensor's chain."""
    cursor, backlog = work.cursor[0], work.backlog
    place = cursor.place
    if has_backlog(work, sensor, cursor.slot):
        backlog[work.chains[sensor.chain].last] = place
    else:
        sensor.chain, cursor.chains = cursor.chains, cursor.chains + 1
        new = work.chains[sensor.chain]
        new.slot, new.first, new.values = cursor.slot, place, 0
    chain = work.chains[sensor.chain]
    chain.last, chain.values, cursor.place = place, chain.values + len(values), place + HEADER + len(values)
    backlog[place], backlog[place + 1], backlog[place + 2] = 0, cursor.taken, cursor.time
    for c in range(len(values)):
        backlog[place + HEADER + c] = values[c]


@kernel
def take_up(cursor: Cursor, backlog: Floats) -> int:
    """Move the cursor to the next entry of its chain, and return where that entry's values start."""
    place = cursor.next
    cursor.place, cursor.next, cursor.taken = place + 1, int(backlog[place]), int(backlog[place + 1])
    cursor.time = cursor.judged = int(backlog[place + 2])
    cursor.draining = cursor.next > 0
    prefetch(backlog, cursor.next, 0)
    return place + HEADER
