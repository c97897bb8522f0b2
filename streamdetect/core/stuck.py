"""Noticing a channel that holds one value for far longer than it normally does."""

from streamdetect.core.jit import Record, kernel, record

SHORTEST = 30  # readings
FACTOR = 10  # times the longest usual hold
GROWTH = 1.5  # of the longest usual hold, for each that was too long: a fault must not excuse the next one
CHANGES_TO_LEARN = 50
FADING = 1 - 1 / 5_000

# Machines idle at the same value each time, so that value's holds are kept apart from the others.
HOLD = record(value="f8", length="i8", since="i8", changes="i8", longest="f8", rest_value="f8", rest_longest="f8")


@kernel
def stuck_for(hold: Record) -> int:
    """By how many readings the present hold is too long; not positive while it is ordinary."""
    if hold.changes < CHANGES_TO_LEARN:
        return 0
    usual = max(hold.rest_longest, hold.longest) if hold.value == hold.rest_value else hold.longest
    return int(hold.length - SHORTEST - FACTOR * usual)


@kernel
def _note(hold: Record, length: float) -> None:
    too_long = hold.changes >= CHANGES_TO_LEARN and length > SHORTEST + FACTOR * hold.longest
    hold.longest = GROWTH * hold.longest if too_long else max(hold.longest, length)


@kernel
def hold_on(hold: Record, value: float, time: int) -> None:
    if value == hold.value and hold.length > 0:
        hold.length += 1
        return
    length = float(hold.length)
    hold.longest *= FADING
    hold.rest_longest *= FADING
    if hold.value == hold.rest_value:
        hold.rest_longest = max(hold.rest_longest, length)
    elif length > hold.rest_longest:
        _note(hold, hold.rest_longest)
        hold.rest_value, hold.rest_longest = hold.value, length
    else:
        _note(hold, length)
    hold.value, hold.length, hold.since = value, 1, time
    hold.changes += 1
