"""A channel's own time. It counts only the time in which the channel was heard, so a gap ages nothing."""

from typing import Annotated

from streamdetect.core.compiling.jit import kernel
from streamdetect.core.compiling.records import Record, Within
from streamdetect.core.config import Length
from streamdetect.core.params import (
    BLOCK,
    LONGEST_BLOCK,
    LONGEST_CREDIT,
    MOST_MEMORY,
    SPACING_GROWTH,
    SPACINGS_AVERAGED,
    TICK,
    TICK_READINGS,
    YOUNG_BLOCK,
)
from streamdetect.core.statistics.welford import learning_rate
from streamdetect.core.units import LAST_TIME, Count, Time


class History(Record):
    count: Count  # of readings
    last: Time
    spacing: Annotated[float, Within(0, 2 * LAST_TIME)]  # usual time between readings
    age: float
    # The count and the age at the last tick, which samples a reading for slow work, and at the last review.
    tick_count: int
    tick_age: float
    review_count: int
    review_age: float


@kernel
def credit(history: History, time: int) -> float:
    """How much time a reading at `time` stands for."""
    return min(float(max(time - history.last, 0)), LONGEST_CREDIT * history.spacing)


@kernel
def advance(history: History, time: int) -> None:
    if history.count:
        gap = float(max(time - history.last, 0))
        gap = min(gap, SPACING_GROWTH * history.spacing) if history.spacing > 1 else gap
        history.spacing += learning_rate(history.count - 1, SPACINGS_AVERAGED) * (gap - history.spacing)
        history.age += credit(history, time)
    history.count, history.last = history.count + 1, time


@kernel
def take_tick(history: History) -> float:
    """The time since the last tick if another is due, and otherwise 0."""
    elapsed = history.age - history.tick_age
    if elapsed < TICK and history.count - history.tick_count < TICK_READINGS:
        return 0.0
    history.tick_count, history.tick_age = history.count, history.age
    return max(elapsed, 1.0)


@kernel
def is_due_for_review(history: History) -> bool:
    block = min(LONGEST_BLOCK, YOUNG_BLOCK * history.age)
    return history.count - history.review_count >= BLOCK and history.age - history.review_age >= block


@kernel
def take_review(history: History) -> tuple[int, float]:
    """The readings and the time since the last."""
    passed = history.count - history.review_count, history.age - history.review_age
    history.review_count, history.review_age = history.count, history.age
    return passed


@kernel
def in_readings(history: History, length: Length) -> float:
    return max(float(length.readings), min(length.time / (history.spacing + 1), MOST_MEMORY))


@kernel
def has_lasted(length: Length, readings: int, time: float) -> bool:
    return readings >= length.readings and time >= length.time
