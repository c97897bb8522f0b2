"""Noticing a channel that holds one value for far longer than it normally does."""

from streamdetect.core.compiling.jit import kernel
from streamdetect.core.compiling.records import Record
from streamdetect.core.params import (
    CHANGES_TO_LEARN,
    EXCUSE_FADING,
    EXCUSE_GROWTH,
    HOLD_FADING,
    SHORTEST_STUCK,
    STUCK_FACTOR,
    STUCK_READINGS,
)
from streamdetect.core.units import DAY, HOUR, MINUTE, Time


# Machines idle at the same value each time, so that value's holds are kept apart from the others.
class Hold(Record):
    value: float
    length: int
    since: Time
    changes: int
    longest: float
    rest_value: float
    rest_longest: float
    excuse: float
    overlong: Time  # when a hold that was too long began; the first of the last day


@kernel
def is_too_long(hold: Hold, time: int) -> bool:
    if hold.length <= STUCK_READINGS or hold.changes < CHANGES_TO_LEARN or time - hold.since < SHORTEST_STUCK:
        return False
    usual = max(hold.rest_longest, hold.longest) if hold.value == hold.rest_value else hold.longest
    return hold.length > STUCK_READINGS + STUCK_FACTOR * usual * (1 + hold.excuse)


@kernel
def _note(hold: Hold, length: float, time: int) -> None:
    judged = hold.changes >= CHANGES_TO_LEARN and time - hold.since >= SHORTEST_STUCK
    nightly = abs(hold.since - hold.overlong - DAY) < HOUR  # as a day's total does, at another value each time
    if judged and not nightly and length > STUCK_READINGS + STUCK_FACTOR * hold.longest * (1 + hold.excuse):
        hold.excuse = EXCUSE_GROWTH * (1 + hold.excuse) - 1
        hold.overlong = hold.since if abs(hold.since - hold.overlong) > DAY else hold.overlong
    elif judged and not nightly:  # a fault that was just too short must not hide the next
        hold.longest = max(hold.longest, min(length, EXCUSE_GROWTH * hold.longest + 1))
    else:
        hold.longest = max(hold.longest, length)


@kernel
def hold_on(hold: Hold, value: float, time: int) -> None:
    if value == hold.value and hold.length > 0:
        hold.length += 1
        return
    length, passed = float(hold.length), min(max(time - hold.since, 0) / MINUTE, 1.0)
    hold.longest *= 1 - passed / HOLD_FADING
    hold.rest_longest *= 1 - passed / HOLD_FADING
    hold.excuse = max(hold.excuse * (1 - passed / EXCUSE_FADING), 1e-9)  # subnormal numbers are slow
    if hold.value == hold.rest_value:
        hold.rest_longest = max(hold.rest_longest, length)
    elif length > hold.rest_longest:
        _note(hold, length if hold.changes >= CHANGES_TO_LEARN else hold.rest_longest, time)
        hold.rest_value, hold.rest_longest = hold.value, length
    else:
        _note(hold, length, time)
    hold.value, hold.length, hold.since = value, 1, time
    hold.changes += 1
