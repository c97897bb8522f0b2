"""How often a sensor reports, how long the stream has run, and so when a sensor is silent.

The stream's clock counts the event time in which the stream was alive: a reading moves it on by no more than the
reading's own sensor makes plausible. Lag, an outage of the whole input or one wrong stamp therefore silences nobody.
"""

from typing import Annotated

from streamdetect.core.compiling.jit import kernel
from streamdetect.core.compiling.records import Record, Within
from streamdetect.core.config import AUTO, SensorConfig
from streamdetect.core.params import (
    CATCHING_UP,
    CLOCK_TOLERANCE,
    FIRST_GAP,
    GAP_FADING,
    GAP_GROWTH,
    GAPS_AVERAGED,
    GAPS_TO_LEARN,
    IRREGULAR,
    IRREGULAR_MISSED_REPORTS,
    IRREGULAR_SILENCE,
    LEADER_LOST_AFTER,
    MISSED_REPORTS,
    SHORTEST_SILENCE,
    VISITS_TO_LEARN,
)
from streamdetect.core.statistics.welford import learning_rate
from streamdetect.core.units import LONGEST_RUN, NEVER, Count, StreamTime, TimeOrNone


class Cadence(Record):
    gaps: Count
    visits: int
    longest: Annotated[float, Within(0, 2 * LONGEST_RUN)]  # usual gap between its stamps
    absence: Annotated[float, Within(0, 2 * LONGEST_RUN)]  # the same between its arrivals, by the stream's clock
    first: Annotated[float, Within(0, 2 * LONGEST_RUN)]  # the moments of its gaps
    second: float
    third: float
    last_arrival: StreamTime
    timer_start: StreamTime  # the last arrival, or the last time since that a deadline was put off


class Clock(Record):
    front: TimeOrNone  # the newest stamp of any sensor
    now: StreamTime
    watermark: StreamTime  # timers fire up to here
    behind: int  # readings in a row far behind the front


@kernel
def record_arrival(cadence: Cadence, clock: Clock, time: int, gap: int) -> None:
    """Note a reading that came `gap` after the sensor's newest."""
    if gap > 0:
        _advance(clock, time, min(gap, int(GAP_GROWTH * cadence.longest)))
        usual = min(float(gap), max(GAP_GROWTH * cadence.longest, 0.0 if cadence.gaps >= GAPS_TO_LEARN else FIRST_GAP))
        cadence.longest = max(cadence.longest * GAP_FADING, usual)
        # Batching producers keep a sensor away from the stream for longer than its own stamps say.
        away = float(clock.watermark - cadence.last_arrival)
        if cadence.visits >= VISITS_TO_LEARN:
            away = min(away, GAP_GROWTH * max(cadence.absence, cadence.longest, SHORTEST_SILENCE))
        cadence.visits += clock.now > cadence.last_arrival
        cadence.absence = max(cadence.absence * GAP_FADING, away)
        rate = learning_rate(cadence.gaps, GAPS_AVERAGED)
        cadence.first += rate * (usual - cadence.first)
        cadence.second += rate * (usual * usual - cadence.second)
        cadence.third += rate * (usual * usual * usual - cadence.third)
        cadence.gaps += 1
    cadence.last_arrival = cadence.timer_start = clock.now


@kernel
def _advance(clock: Clock, time: int, plausible: int) -> None:
    clock.behind = clock.behind + 1 if time < clock.front - CLOCK_TOLERANCE else 0
    if clock.behind > LEADER_LOST_AFTER:  # the sensor that led the stream had a wrong clock, and has gone
        clock.front = time
    if time > clock.front:
        # Sensors are judged one move behind, and a long move is made up gradually, so that all have had their turn.
        move = min(time - clock.front, plausible)
        clock.watermark = min(clock.now, clock.watermark + CATCHING_UP * move)
        clock.now = min(clock.now + move, LONGEST_RUN)
        clock.front = time


@kernel
def silence_limit(cadence: Cadence, sensor_config: SensorConfig) -> int:
    """How long the sensor may go without a reading."""
    if sensor_config.silent_after != AUTO:
        return int(sensor_config.silent_after)
    if cadence.gaps < GAPS_TO_LEARN or cadence.visits < VISITS_TO_LEARN:
        return NEVER
    longest = max(cadence.longest, cadence.absence)
    # Gaps weigh by their length, so a burst of messages each minute still counts as regular.
    if cadence.third * cadence.first > IRREGULAR * cadence.second * cadence.second:
        return int(max(IRREGULAR_MISSED_REPORTS * longest, float(IRREGULAR_SILENCE)))
    return int(max(MISSED_REPORTS * longest, float(SHORTEST_SILENCE)))
