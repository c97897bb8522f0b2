"""From a running total to its rate."""

import math

from streamdetect.core.compiling.jit import kernel
from streamdetect.core.compiling.records import Record
from streamdetect.core.params import COUNTER_RESET_AFTER
from streamdetect.core.units import SECOND


class Counter(Record):
    known: bool
    total: float
    time: int
    below: int
    rises: int
    falls: int


@kernel
def counter_rate(counter: Counter, total: float, time: int) -> float:
    """Growth per second; NaN across a dip or a reset, where it cannot be known."""
    if not counter.known or total < counter.total or time <= counter.time or counter.below > 0:
        return math.nan
    return float((total - counter.total) * SECOND / (time - counter.time))


@kernel
def count_on(counter: Counter, total: float, time: int) -> None:
    """Also run on channels that are not counters, to notice those that should be."""
    if counter.known:
        counter.rises += total > counter.total
        counter.falls += total < counter.total and counter.below == 0
        if total < counter.total and counter.below < COUNTER_RESET_AFTER:
            counter.below += 1  # it may come back, and the way back up is no growth
            return
        if time == counter.time:
            return
    counter.known, counter.total, counter.time, counter.below = True, total, time, 0
