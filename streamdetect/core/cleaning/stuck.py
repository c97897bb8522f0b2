"""Noticing a channel that holds one value for far longer than it normally does."""

from streamdetect.core.compiling.jit import kernel
from streamdetect.core.compiling.records import Record
from streamdetect.core.units import Time

SHORTEST = 30  # readings
FACTOR = 10  # times the longest usual hold
GROWTH, EXCUSE_FADING = 1.5, 1 - 1 / 500  # holds that are too long excuse the next only if they come often
CHANGES_TO_LEARN = 50
FADING = 1 - 1 / 5_000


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


@kernel
def stuck_for(hold: Hold) -> int:
    """By how many readings the present hold is too long; not positive while it is ordinary."""
    if hold.changes < CHANGES_TO_LEARN:
        return 0
    usual = max(hold.rest_longest, hold.longest) if hold.value == hold.rest_value else hold.longest
    return int(hold.length - SHORTEST - FACTOR * usual * (1 + hold.excuse))


@kernel
def _note(hold: Hold, length: float) -> None:
    if hold.changes >= CHANGES_TO_LEARN and length > SHORTEST + FACTOR * hold.longest * (1 + hold.excuse):
        hold.excuse = GROWTH * (1 + hold.excuse) - 1
    else:
        hold.longest = max(hold.longest, length)


@kernel
def hold_on(hold: Hold, value: float, time: int) -> None:
    if value == hold.value and hold.length > 0:
        hold.length += 1
        return
    length = float(hold.length)
    hold.longest *= FADING
    hold.rest_longest *= FADING
    hold.excuse = max(hold.excuse * EXCUSE_FADING, 1e-9)  # subnormal numbers are slow
    if hold.value == hold.rest_value:
        hold.rest_longest = max(hold.rest_longest, length)
    elif length > hold.rest_longest:
        _note(hold, length if hold.changes >= CHANGES_TO_LEARN else hold.rest_longest)
        hold.rest_value, hold.rest_longest = hold.value, length
    else:
        _note(hold, length)
    hold.value, hold.length, hold.since = value, 1, time
    hold.changes += 1
