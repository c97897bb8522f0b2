"""Putting one sensor's readings in order of event time.

Every reading passes through a queue, a ring of rows `[time, value, value...]`, and leaves it `lateness` later. A
reading far ahead of its sensor waits there as a suspect until the next one shows whether time has really moved on.
"""

from streamdetect.core.jit import Floats, Record, kernel, record
from streamdetect.core.rules import DAY, NEVER

FAR_GAPS = 20  # a leap is this many of the sensor's longest usual gaps
REWIND_AFTER = 10

ORDER = record(
    head="i8",
    held="i8",
    newest="i8",
    judged="i8",  # nothing earlier can be used any more
    suspect="?",
    leapt_from="i8",
    leapt_to="i8",
    strays="i8",
    doubted="i8",  # a suspect that was refused only because nothing had followed it; or 0
)


@kernel
def row_start(order: Record, capacity: int, row_size: int, index: int) -> int:
    place: int = order.head + index
    return (place - capacity if place >= capacity else place) * row_size


@kernel
def held_time(order: Record, queue: Floats, capacity: int, row_size: int, index: int) -> int:
    return int(queue[row_start(order, capacity, row_size, index)])


@kernel
def make_room(order: Record, queue: Floats, capacity: int, row_size: int, time: int) -> int:
    """Open a row for `time`, after any of the same time, and return where it starts."""
    index = order.held
    while index > 0 and held_time(order, queue, capacity, row_size, index - 1) > time:
        source, target = row_start(order, capacity, row_size, index - 1), row_start(order, capacity, row_size, index)
        for word in range(row_size):
            queue[target + word] = queue[source + word]
        index -= 1
    order.held += 1
    start = row_start(order, capacity, row_size, index)
    queue[start] = time  # exact: times stay below 2**53
    return start


@kernel
def drop_oldest(order: Record, capacity: int) -> None:
    order.head = order.head + 1 if order.head + 1 < capacity and order.held > 1 else 0
    order.held -= 1


@kernel
def is_suspect(order: Record, longest_gap: float, lateness: int, time: int) -> bool:
    """A sensor's first reading always is: there is nothing yet to vouch for it."""
    return bool(time - order.newest > max(FAR_GAPS * longest_gap, DAY) + lateness)


@kernel
def contradicts(order: Record, lateness: int, suspect: int, time: int) -> bool:
    """Whether a reading newer than all trusted ones shows the suspect's time to be wrong."""
    if order.newest == -NEVER:
        return time < suspect - DAY - lateness
    return bool(time - order.newest < suspect - time)


@kernel
def move_on(order: Record, longest_gap: float, time: int) -> None:
    if order.newest != -NEVER and time - order.newest > FAR_GAPS * longest_gap > 0:
        order.leapt_from, order.leapt_to = order.newest, time
    order.newest, order.doubted = time, 0


@kernel
def leap_was_wrong(order: Record, time: int) -> bool:
    """Note a late reading. True once enough in a row carry on from before the sensor's last leap."""
    if not 0 < time - order.leapt_from < order.leapt_to - time:
        return False
    order.strays += 1
    return bool(order.strays >= REWIND_AFTER)
