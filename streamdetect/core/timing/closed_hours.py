"""The times of day and of the week at which a sensor does not report, such as a shop's nights and weekends.

Each half hour has a count that rises when the sensor pauses through it, and falls when it reports. Above 0 it is
closed. So one pause closes a time that was never open, and three in a row close one that was.
"""

from typing import Annotated

from streamdetect.core.compiling.jit import kernel, routine
from streamdetect.core.compiling.records import Ints8, Record
from streamdetect.core.params import (
    CLOSING_MARGIN,
    LONGEST_NIGHT,
    LONGEST_WEEKEND,
    MISSED_REPORTS,
    MOST_CLOSED,
    MOST_OPEN,
    SHORTEST_OPENING,
    SLOT,
)
from streamdetect.core.units import DAY, WEEK, StreamTime

DAY_SLOTS, WEEK_SLOTS = DAY // SLOT, WEEK // SLOT


class Hours(Record):
    last_gap: StreamTime
    reporting: StreamTime  # for how long since the last pause
    day: Annotated[Ints8, DAY_SLOTS]
    week: Annotated[Ints8, WEEK_SLOTS]


@kernel
def is_pause(hours: Hours, gap: int) -> bool:
    """By the gap before it, since a young sensor's usual gap may take in its first night."""
    return gap > max(MISSED_REPORTS * hours.last_gap, SLOT)


@kernel
def learn_hours(hours: Hours, weekly: int, gap: int) -> None:
    """Note a gap that began at this local time of the week."""
    pause = is_pause(hours, gap)
    first, last = weekly // SLOT, (weekly + min(gap, WEEK)) // SLOT
    if last > first:
        if pause and hours.reporting >= SHORTEST_OPENING and gap <= LONGEST_WEEKEND:
            _count(hours, first + 1, last, 1, gap <= LONGEST_NIGHT)
        _count(hours, last if pause else first + 1, last + 1, -MOST_OPEN, True)
    hours.last_gap, hours.reporting = gap, 0 if pause else min(hours.reporting + gap, WEEK)


@routine
def _count(hours: Hours, first: int, end: int, change: int, daily: bool) -> None:
    for slot in range(first, end):
        hours.week[slot % WEEK_SLOTS] = _changed(hours.week[slot % WEEK_SLOTS], change)
        if daily:
            hours.day[slot % DAY_SLOTS] = _changed(hours.day[slot % DAY_SLOTS], change)


@kernel
def _changed(count: int, change: int) -> int:
    return min(max(count + change, -MOST_OPEN), MOST_CLOSED)


@routine
def open_time(hours: Hours, weekly: int, length: int) -> int:
    """`length`, from this local time of the week on, without the closed hours of its first week and their margins."""
    end, closed, counted = weekly + min(length, WEEK), 0, weekly
    for slot in range(weekly // SLOT - CLOSING_MARGIN, end // SLOT + CLOSING_MARGIN + 1):
        if hours.day[slot % DAY_SLOTS] > 0 or hours.week[slot % WEEK_SLOTS] > 0:
            until = min((slot + 1 + CLOSING_MARGIN) * SLOT, end)
            closed += max(until - max((slot - CLOSING_MARGIN) * SLOT, counted), 0)
            counted = max(counted, until)
    return length - closed
