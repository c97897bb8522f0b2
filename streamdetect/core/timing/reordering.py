"""Putting one sensor's readings in order of event time.

Every reading passes through a queue, a ring of rows `[time, value, value...]`, and leaves it `lateness` later.
"""

from typing import Annotated

from streamdetect.core.compiling.jit import kernel
from streamdetect.core.compiling.records import Below, Floats, Record
from streamdetect.core.units import Count, Time, TimeOrNone


class Order(Record):
    head: Annotated[int, Below("capacity")]
    held: Count
    newest: TimeOrNone  # of the trusted times
    judged: TimeOrNone  # nothing earlier can be used any more
    # The rest belongs to `wrong_clock`.
    suspect: bool  # the last reading in the queue is one
    leapt_from: Time
    leapt_to: Time
    farthest_from: Time  # the longest leap, since a clock that is wrong can leap again before it comes back
    farthest_to: Time
    strays: int  # late readings in a row that carry on from before the leap
    refused: Time  # a suspect that was refused only because nothing had followed it; or 0


@kernel
def row_start(order: Order, capacity: int, row_size: int, index: int) -> int:
    place: int = order.head + index
    return (place - capacity if place >= capacity else place) * row_size


@kernel
def held_time(order: Order, queue: Floats, capacity: int, row_size: int, index: int) -> int:
    return int(queue[row_start(order, capacity, row_size, index)])


@kernel
def make_room(order: Order, queue: Floats, capacity: int, row_size: int, time: int) -> int:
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
def drop_oldest(order: Order, capacity: int) -> None:
    order.head = order.head + 1 if order.head + 1 < capacity and order.held > 1 else 0
    order.held -= 1
