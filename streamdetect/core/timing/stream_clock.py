"""The stream's clock, which counts the event time in which the stream was alive. Timers go by it.

It follows the newest stamp of any sensor, the front, but only in steps that the sensor's own cadence makes plausible.
Lag, an outage of the whole input or one wrong stamp therefore silences nobody.

A device whose clock is ahead makes the front leap, and may then report seldom or never. The sensors that it has left
behind form a rear, which moves the clock too, by as much as their stamps run further than the clock does. A backlog
forms none: the front went through its times step by step.
"""

from streamdetect.core.compiling.jit import kernel
from streamdetect.core.compiling.records import Record
from streamdetect.core.params import CATCHING_UP, CLOCK_TOLERANCE, LEADER_LOST_AFTER, LEAST_CLOCK_ERROR
from streamdetect.core.units import LONGEST_RUN, NEVER, StreamTime, TimeOrNone


class Clock(Record):
    front: TimeOrNone
    landed: TimeOrNone  # where the front last leapt to, or began
    rear: TimeOrNone
    stamp: TimeOrNone  # of the reading that last moved the clock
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
        clock.front, clock.landed, clock.rear = time, time, -NEVER
    pace.current |= time >= clock.front - CLOCK_TOLERANCE
    if time + plausible >= clock.front:
        if time - clock.front <= plausible:
            _move(clock, time, min(time - clock.front, gap - away))
        else:
            clock.landed = time
        clock.front, pace.lead = max(clock.front, time), 0
    else:
        left_behind = time < clock.landed - LEAST_CLOCK_ERROR or time - clock.rear <= plausible
        if left_behind and pace.current and gap <= plausible and time > clock.rear:
            _move(clock, time, min(pace.lead, time - clock.rear))
            clock.rear = time
        pace.lead = min(pace.lead, 0)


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
