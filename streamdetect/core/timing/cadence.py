"""How often a sensor reports, and so when it is silent.

a gap that is                             teaches
ordinary                                  the usual gap
a pause in closed hours                   nothing; see `closed_hours`
an outage: far longer than usual          nothing, so that the next is found as soon
one of several outages a day, or nearly   that the sensor rests, as one does that reports on change
one of several alike, with little between a new cadence
"""

from typing import Annotated

from streamdetect.core.compiling.jit import kernel, routine
from streamdetect.core.compiling.records import Record, Within
from streamdetect.core.params import (
    GAP_CLIP,
    GAP_GROWTH,
    GAP_MEMORY,
    GAPS_AVERAGED,
    GAPS_TO_LEARN,
    IRREGULAR,
    IRREGULAR_MISSED_REPORTS,
    IRREGULAR_SILENCE,
    LONGEST_FIRST_GAP,
    LONGEST_NIGHT,
    MISSED_REPORTS,
    OUTAGE_MEMORY,
    OUTAGES_OF_A_CADENCE,
    OUTAGES_OF_A_HABIT,
    REST_MARGIN,
    REST_MEMORY,
    SHORTEST_OPENING,
    SHORTEST_SILENCE,
    SLOWEST_NEW_CADENCE,
    VISITS_TO_LEARN,
)
from streamdetect.core.statistics.welford import learning_rate
from streamdetect.core.timing.closed_hours import Hours, is_pause, learn_hours, open_time
from streamdetect.core.timing.stream_clock import Clock, Pace, advance
from streamdetect.core.units import LONGEST_RUN, NEVER, Count, StreamTime


class Cadence(Record):
    gaps: Count
    visits: int
    longest: Annotated[float, Within(0, 2 * LONGEST_RUN)]  # usual gap between its stamps
    absence: Annotated[float, Within(0, 2 * LONGEST_RUN)]  # the same between its arrivals, by the stream's clock
    first: Annotated[float, Within(0, 2 * LONGEST_RUN)]  # the moments of its gaps
    second: float
    third: float
    outages: int  # in a row, each soon after the last
    since_outage: float
    last_outage: Annotated[float, Within(0, 2 * LONGEST_RUN)]
    lately: float  # outages, fading
    rest: Annotated[float, Within(0, 2 * LONGEST_RUN)]  # the longest of its habitual outages, fading
    last_arrival: StreamTime
    timer_start: StreamTime  # the last arrival, or later if a deadline was put off
    pace: Pace
    hours: Hours


@kernel
def record_arrival(cadence: Cadence, clock: Clock, time: int, gap: int, weekly: int) -> None:
    """Note a reading that came `gap` after the sensor's newest, which was at this local time of the week."""
    advance(clock, cadence.pace, time, gap, clock.now - cadence.last_arrival, int(GAP_GROWTH * cadence.longest))
    if gap > 0:
        # Batching producers keep a sensor away from the stream for longer than its own stamps say.
        away, limit = clock.watermark - cadence.last_arrival, _outage_after(cadence)
        closed = is_pause(cadence.hours, gap) and open_time(cadence.hours, weekly, gap) < min(gap, limit)
        learn_hours(cadence.hours, weekly, gap)
        if closed:
            cadence.outages = 0
        elif max(gap, away) <= limit:
            _learn_gap(cadence, float(gap), float(away))
        else:
            _note_outage(cadence, float(gap), float(away), gap > limit)
        cadence.visits += clock.now > cadence.last_arrival
    cadence.last_arrival = cadence.timer_start = clock.now


@kernel
def _learn_gap(cadence: Cadence, gap: float, away: float) -> None:
    early = 0.0 if cadence.gaps >= GAPS_TO_LEARN else float(LONGEST_FIRST_GAP)
    usual = min(gap, max(GAP_GROWTH * cadence.longest, early))
    cadence.longest = max(cadence.longest - usual / GAP_MEMORY, usual)
    if cadence.visits >= VISITS_TO_LEARN:
        away = min(away, GAP_GROWTH * max(cadence.absence, cadence.longest, SHORTEST_SILENCE))
    cadence.absence = max(cadence.absence - usual / GAP_MEMORY, away if away > GAP_GROWTH * gap else 0.0)
    clipped = min(gap, max(GAP_CLIP * _usual_gap(cadence), early))
    # The first gaps were not clipped, so from then on they fade faster than in a plain mean.
    weight = min(cadence.gaps, GAPS_TO_LEARN + cadence.gaps // 4)
    _learn_moments(cadence, clipped, learning_rate(weight, GAPS_AVERAGED))
    cadence.gaps += 1
    cadence.since_outage += usual
    cadence.lately *= 1 - min(usual / OUTAGE_MEMORY, 1.0)
    cadence.rest *= 1 - min(usual / REST_MEMORY, 1.0)


@kernel
def _learn_moments(cadence: Cadence, gap: float, rate: float) -> None:
    cadence.first += rate * (gap - cadence.first)
    cadence.second += rate * (gap * gap - cadence.second)
    cadence.third += rate * (gap * gap * gap - cadence.third)


@routine
def _note_outage(cadence: Cadence, gap: float, away: float, lost: bool) -> None:
    """Unless its readings were `lost`, the sensor is sending them late."""
    soon = cadence.since_outage < min(MISSED_REPORTS * max(gap, away), SHORTEST_OPENING if lost else NEVER)
    alike = gap / GAP_GROWTH <= cadence.last_outage <= gap * GAP_GROWTH
    cadence.outages, cadence.since_outage = cadence.outages + 1 if soon and alike else 1, 0.0
    if cadence.outages >= OUTAGES_OF_A_CADENCE:
        cadence.outages = 0
        if lost:
            cadence.longest = min(gap, float(SLOWEST_NEW_CADENCE))
            _learn_moments(cadence, cadence.longest, 1.0)
        else:
            cadence.absence = max(away, 0.0)
    cadence.last_outage = gap
    if gap <= LONGEST_NIGHT:
        cadence.lately += 1
        if cadence.lately >= OUTAGES_OF_A_HABIT or gap < REST_MARGIN * cadence.rest:
            cadence.rest = max(cadence.rest, gap)


@kernel
def _usual_gap(cadence: Cadence) -> float:
    """Gaps weigh by their length, so a burst of messages each minute counts as one report a minute."""
    return min(cadence.longest, cadence.second / cadence.first) if cadence.second > 0 < cadence.first else 0.0


@kernel
def _outage_after(cadence: Cadence) -> int:
    if cadence.gaps < GAPS_TO_LEARN or cadence.visits < VISITS_TO_LEARN:
        return NEVER
    if cadence.third * cadence.first > IRREGULAR * cadence.second * cadence.second:
        return int(max(IRREGULAR_MISSED_REPORTS * max(cadence.longest, cadence.absence), float(IRREGULAR_SILENCE)))
    return int(max(MISSED_REPORTS * max(_usual_gap(cadence), cadence.absence), float(SHORTEST_SILENCE)))


@kernel
def silence_limit(cadence: Cadence) -> int:
    """How long the sensor may go without a reading, in its open hours."""
    return max(_outage_after(cadence), int(min(REST_MARGIN * cadence.rest, float(LONGEST_NIGHT))))
