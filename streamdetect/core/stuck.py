"""Noticing a channel that holds one value for far longer than it normally does."""

from streamdetect.core.jit import Record, kernel, record

SHORTEST = 30  # readings
FACTOR = 8  # times the longest usual hold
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
    return int(hold.length - max(SHORTEST, FACTOR * usual))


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
        hold.longest = max(hold.longest, hold.rest_longest)
        hold.rest_value, hold.rest_longest = hold.value, length
    elif stuck_for(hold) <= 0:
        hold.longest = max(hold.longest, length)
    hold.value, hold.length, hold.since = value, 1, time
    hold.changes += 1
