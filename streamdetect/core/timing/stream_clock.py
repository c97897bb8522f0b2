"""The stream's clock, which counts the event time in which the stream was alive. Timers go by it.

It follows the newest stamp of any sensor, the front, but only in steps that the sensor's own cadence makes plausible.
Lag, an outage of the whole input or one wrong stamp therefore silences nobody.

A device whose clock is ahead takes the front far from the others, and may then report seldom or never. So a sensor
behind the front moves the clock too, once its own stamps have run further than the clock has. A backlog does not: the
clock ran while its sensor was away.
"""

from streamdetect.core.compiling.jit import kernel
from streamdetect.core.compiling.records import Record
from streamdetect.core.params import CATCHING_UP, CLOCK_TOLERANCE, LEADER_LOST_AFTER
from streamdetect.core.units import LONGEST_RUN, NEVER, StreamTime, TimeOrNone


class Clock(Record):
    front: TimeOrNone
    rear: TimeOrNone  # the newest stamp behind the front that has moved the clock, so that no time counts many times
    stamp: TimeOrNone  # of the reading that last moved it
    now: StreamTime
    watermark: StreamTime  # timers fire up to here
    behind: int  # readings in a row far behind the front


class Pace(Record):
    """A sensor's stamps, against the stream's clock."""

    lead: StreamTime  # how much further they have run
    current: bool  # it has been near the front, so it is not loading history


@kernel
def advance(clock: Clock, pace: Pace, time: int, gap: int, away: int, plausible: int) -> None:
    """For a reading that is `gap` after its sensor's newest by its stamp, and `away` by the clock."""
    pace.lead = max(pace.lead + gap - away, -LONGEST_RUN)
    if gap == 0:
        return
    clock.behind = clock.behind + 1 if time < clock.front - CLOCK_TOLERANCE else 0
    if clock.behind > LEADER_LOST_AFTER:  # the sensor that led the stream had a wrong clock, and has gone
        clock.front, clock.rear = time, -NEVER
    pace.current |= time >= clock.front - CLOCK_TOLERANCE
    if time + plausible >= clock.front:
        if time - clock.front <= plausible:
            _move(clock, time, min(time - clock.front, gap - away))
        clock.front, pace.lead = max(clock.front, time), 0
    elif pace.lead > 0:
        if pace.current and gap <= plausible and time > clock.rear:
            _move(clock, time, min(pace.lead, time - clock.rear))
            clock.rear = time
        pace.lead = 0


@kernel
def _move(clock: Clock, time: int, move: int) -> None:
    if move > 0:
        # Sensors are judged one move behind, and a long move is made up gradually, so that all have had their turn.
        clock.watermark = min(clock.now, clock.watermark + CATCHING_UP * move)
        clock.now, clock.stamp = min(clock.now + move, LONGEST_RUN), time


@kernel
def is_catching_up(clock: Clock, last: int, deadline: int) -> bool:
    """Whether the clock is being moved by stamps that have yet to reach a sensor's deadline."""
    return last - CLOCK_TOLERANCE < clock.stamp < min(deadline, clock.front)
