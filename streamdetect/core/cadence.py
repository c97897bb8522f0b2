"""How often a sensor reports, how long the stream has run, and so when a sensor is silent.

The stream's clock counts the event time in which the stream was alive: a reading moves it on by no more than the
reading's own sensor makes plausible. Lag, an outage of the whole input or one wrong stamp therefore silences nobody.
"""

from streamdetect.core.jit import Record, kernel, record
from streamdetect.core.moments import learning_rate
from streamdetect.core.rules import AUTO, DAY, LONGEST_RUN, MINUTE, NEVER

GAPS_TO_LEARN = 12
GAPS_AVERAGED = 200
GAP_FADING = 1 - 1 / 2_000
GAP_GROWTH = 2  # one outage may stretch the longest usual gap by this factor only
MISSED_REPORTS = 6
IRREGULAR = 1.3  # a metronome gives 1, and reports at random moments 1.5
IRREGULAR_MISSED_REPORTS = 20
STALLED = 10_000
VISITS_TO_LEARN = 3  # readings that came after the stream had moved on, unlike the rest of a producer's batch
CATCHING_UP = 2  # times the stream's own pace

CADENCE = record(
    gaps="i8", visits="i8", longest="f8", absence="f8", first="f8", second="f8", third="f8", heard="i8", excused="i8"
)
CLOCK = record(front="i8", now="i8", settled="i8", behind="i8")


@kernel
def hear(cadence: Record, clock: Record, time: int, gap: int) -> None:
    """Note a reading that came `gap` after the sensor's newest."""
    if gap > 0:
        _advance(clock, time, min(gap, int(2 * cadence.longest)))
        # Even a first gap is bounded: a device that has just started may think that it is 1970.
        usual = min(float(gap), max(GAP_GROWTH * cadence.longest, 0.0 if cadence.gaps >= GAPS_TO_LEARN else DAY))
        cadence.longest = max(cadence.longest * GAP_FADING, usual)
        # Batching producers keep a sensor away from the stream for longer than its own stamps say.
        away = float(clock.settled - cadence.heard)
        if cadence.visits >= VISITS_TO_LEARN:
            away = min(away, GAP_GROWTH * max(cadence.absence, cadence.longest, MINUTE))
        cadence.visits += clock.now > cadence.heard
        cadence.absence = max(cadence.absence * GAP_FADING, away)
        rate = learning_rate(cadence.gaps, GAPS_AVERAGED)
        cadence.first += rate * (usual - cadence.first)
        cadence.second += rate * (usual * usual - cadence.second)
        cadence.third += rate * (usual * usual * usual - cadence.third)
        cadence.gaps += 1
    cadence.heard = cadence.excused = clock.now


@kernel
def _advance(clock: Record, time: int, plausible: int) -> None:
    clock.behind = clock.behind + 1 if time < clock.front - DAY else 0
    if clock.behind > STALLED:  # the sensor that led the stream had a wrong clock, and has gone
        clock.front = time
    if time > clock.front:
        # Sensors are judged one move behind, and a long move is made up gradually, so that all have had their turn.
        move = min(time - clock.front, plausible)
        clock.settled = min(clock.now, clock.settled + CATCHING_UP * move)
        clock.now = min(clock.now + move, LONGEST_RUN)
        clock.front = time


@kernel
def silence_limit(cadence: Record, rules: Record) -> int:
    """How long the sensor may go unheard."""
    if rules.silent_after != AUTO:
        return int(rules.silent_after)
    if cadence.gaps < GAPS_TO_LEARN or cadence.visits < VISITS_TO_LEARN:
        return NEVER
    longest = max(cadence.longest, cadence.absence)
    # Gaps weigh by their length, so a burst of messages each minute still counts as regular.
    if cadence.third * cadence.first > IRREGULAR * cadence.second * cadence.second:
        return int(max(IRREGULAR_MISSED_REPORTS * longest, 3.0 * DAY))
    return int(max(MISSED_REPORTS * longest, float(MINUTE)))
