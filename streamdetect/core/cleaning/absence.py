"""Noticing a channel that has no value for far longer than it normally does, while its sensor goes on reporting."""

from streamdetect.core.compiling.elementary import exp
from streamdetect.core.compiling.jit import kernel
from streamdetect.core.compiling.records import Float32, Record
from streamdetect.core.params import (
    CHANGES_TO_LEARN,
    FIRST_DAYS,
    REST_MARGIN,
    REST_MEMORY,
    SHORTEST_ABSENCE,
    STUCK_READINGS,
)
from streamdetect.core.units import DAY, Count, Time


class Absence(Record):
    values: Count
    first: Time  # of them
    length: Count  # in the sensor's readings, so that its own outages do not count
    since: Time
    ended: Time  # the last one
    longest: Float32  # of the usual ones
    overlong: Float32  # the last one that was too long
    reported: bool
    accepted: bool  # by the operator, until the channel is back


@kernel
def _usual(absence: Absence) -> float:
    return absence.longest * exp(-max(absence.since - absence.ended, 0) / REST_MEMORY)


@kernel
def miss(absence: Absence, time: int, coded: bool) -> None:
    """For a reading without the channel, or with an error code in it."""
    absence.since, absence.length = absence.since if absence.length else time, absence.length + 1
    if absence.length > STUCK_READINGS and not absence.reported:
        # A young channel has yet to show its nights, and may be one of many names that come and go.
        known = absence.values >= CHANGES_TO_LEARN and absence.since - absence.first >= FIRST_DAYS
        lasted = (known or coded) and time - absence.since >= (SHORTEST_ABSENCE if known else DAY)
        absence.reported = lasted and absence.length > STUCK_READINGS + REST_MARGIN * _usual(absence)


@kernel
def receive(absence: Absence, time: int) -> None:
    """An absence that was too long is learned only when it has come twice, as a weekend does."""
    absence.first, absence.values = absence.first if absence.values else time, absence.values + 1
    if absence.length:
        length = float(absence.length)
        absence.longest = max(_usual(absence), min(length, absence.overlong) if absence.reported else length)
        absence.overlong = length if absence.reported else absence.overlong
        absence.length, absence.ended, absence.reported, absence.accepted = 0, time, False, False
