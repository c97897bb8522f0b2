"""When a channel's past episodes began, to tell a habit on a schedule from a fault that recurs at random."""

import math
from typing import Annotated

from streamdetect.core.compiling.jit import kernel, routine
from streamdetect.core.compiling.records import Below, Floats32, Int32, Ints, Record, Within
from streamdetect.core.params import (
    FAMILIAR_AFTER,
    FAMILIAR_FOR,
    FIRST_DAYS,
    HABIT_DAYS,
    HABIT_TOLERANCE,
    HABITS,
    LATE_SHARE,
    REGULAR_GAPS,
    WIDEST,
)
from streamdetect.core.units import DAY, LAST_TIME


class Habits(Record):
    count: Annotated[Int32, Below(HABITS + 1)]
    former: float  # how far the last new normal moved the level
    began: Annotated[Ints, HABITS, Within(-2 * LAST_TIME, 2 * LAST_TIME)]  # in local time, newest first
    length: Annotated[Floats32, HABITS]
    size: Annotated[Floats32, HABITS]


@routine
def find_habit(habits: Habits, began: int, spacing: float, age: float) -> tuple[float, float, int]:
    """The length and the size of the habit that begins about now, or zeros; and a place that it can spare, or -1."""
    for near in range(habits.count):
        a = _days_since(habits, near, began, spacing)
        if a == 1 and age < FIRST_DAYS:  # it has happened on every day so far
            return _longer(habits, near, near, -1)
        for far in range(near + 1, habits.count if a else 0):
            b = _days_since(habits, far, began, spacing)
            weekly, monthly = a in (7, 14) and b == a + 7, 27 <= a <= 35 and 56 <= b <= 66
            if a < b and (b <= HABIT_DAYS or weekly or monthly):
                return _longer(habits, near, far, far)
    # Any other period, as of a job every five hours.
    if habits.count >= 3:
        gap, before, first = (
            began - habits.began[0],
            habits.began[0] - habits.began[1],
            habits.began[1] - habits.began[2],
        )
        if max(abs(gap - before), abs(before - first)) <= REGULAR_GAPS * gap:
            return _longer(habits, 0, 1, 2)
    return 0.0, 0.0, -1


@kernel
def _days_since(habits: Habits, place: int, began: int, spacing: float) -> int:
    """0 unless that episode was at this time of day."""
    tolerance = max(HABIT_TOLERANCE, LATE_SHARE * habits.length[place], spacing / 2)
    days = (began - habits.began[place] + DAY // 2) // DAY
    late = began - habits.began[place] - days * DAY
    return days if days > 0 and abs(late) <= tolerance < DAY / 8 else 0


@kernel
def _longer(habits: Habits, one: int, other: int, spare: int) -> tuple[float, float, int]:
    length = max(habits.length[one], habits.length[other]) + HABIT_TOLERANCE
    return float(length), float(max(habits.size[one], habits.size[other])), spare


@routine
def find_familiar(habits: Habits, began: int) -> tuple[float, float]:
    """The length and the size of the greatest episodes lately, whenever they came."""
    length = size = 0.0
    for place in range(habits.count):
        if abs(began - habits.began[place]) < FAMILIAR_FOR:
            like = 0
            for other in range(habits.count):
                like += habits.size[other] >= habits.size[place] and abs(began - habits.began[other]) < FAMILIAR_FOR
            length = max(length, habits.length[place] + HABIT_TOLERANCE)
            size = max(size, habits.size[place]) if like > FAMILIAR_AFTER else size
    return length, size


@routine
def note_episode(habits: Habits, began: int, length: float, size: float, spacing: float) -> None:
    """A known habit takes the place of its own oldest time, so a daily one does not push out a monthly one."""
    spare = find_habit(habits, began, spacing, math.inf)[2]
    if spare >= 0 and habits.count == HABITS:
        last = spare
    else:
        last, habits.count = min(habits.count, HABITS - 1), min(habits.count + 1, HABITS)
    for place in range(last, 0, -1):
        habits.began[place], habits.length[place] = habits.began[place - 1], habits.length[place - 1]
        habits.size[place] = habits.size[place - 1]
    habits.began[0], habits.length[0], habits.size[0] = began, length, min(size, WIDEST)
