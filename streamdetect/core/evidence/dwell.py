"""How long a channel stays in one state: a working mode, or the value at which it rests."""

import math
from typing import Annotated

from streamdetect.core.compiling.elementary import clip, exp, log
from streamdetect.core.compiling.jit import kernel, routine
from streamdetect.core.compiling.records import Below, Floats32, Int32, Record, Within
from streamdetect.core.params import (
    DWELL_FADING,
    DWELL_MARGIN,
    DWELLS_AVERAGED,
    DWELLS_TO_LEARN,
    FLICKER,
    LEAST_DWELL_MARGIN,
    MODES,
    MOST_DWELL_MARGIN,
    SHORTEST_DWELL,
    STOP_FADING,
    STOPPED_AFTER,
    STOPPED_READINGS,
    USUAL_STOPS,
)
from streamdetect.core.statistics.welford import learning_rate, welford
from streamdetect.core.units import NEVER

RESTING, MOVING = MODES, MODES + 1  # the states that are no mode; the second is not judged
_STATES = MODES + 2


class Dwell(Record):
    state: Annotated[Int32, Below(_STATES)]
    lasted: Annotated[float, Within(0, NEVER)]
    rest_value: float
    count: Annotated[Floats32, _STATES]
    mean: Annotated[Floats32, _STATES]  # of the logarithms of past stays
    variance: Annotated[Floats32, _STATES]
    longest: Annotated[Floats32, _STATES]


class Stop(Record):
    """A channel that reads nothing, although it is clearly expected to read something."""

    readings: int
    lasted: Annotated[float, Within(0, NEVER)]
    due: float  # fading sums of the time in which it was expected to run, and of the first part of each stop
    stopped: float


@kernel
def overstay(dwell: Dwell, state: int, elapsed: float, spacing: float) -> float:
    """1 when the stay has passed the longest before it by as much as such stays vary; 0 up to the longest."""
    lasted, longest = dwell.lasted + elapsed, max(dwell.longest[state], SHORTEST_DWELL * spacing, 1.0)
    if state != dwell.state or state == MOVING or lasted <= longest or dwell.count[state] < DWELLS_TO_LEARN:
        return 0.0
    return log(lasted / longest) / _margin(dwell, state)


@kernel
def _margin(dwell: Dwell, state: int) -> float:
    return clip(DWELL_MARGIN * math.sqrt(dwell.variance[state]), LEAST_DWELL_MARGIN, MOST_DWELL_MARGIN)


@kernel
def stay(dwell: Dwell, state: int, elapsed: float) -> None:
    if state != dwell.state:
        _leave(dwell)
        dwell.state, dwell.lasted = state, 0.0
    dwell.lasted += elapsed


@routine
def _leave(dwell: Dwell) -> None:
    """A stay that was too long counts only as the longest allowed."""
    state, lasted = dwell.state, max(dwell.lasted, 1.0)
    if lasted < FLICKER * dwell.longest[state]:
        return
    if dwell.count[state] >= DWELLS_TO_LEARN:
        lasted = min(lasted, max(dwell.longest[state], 1.0) * exp(_margin(dwell, state)))
    rate = learning_rate(dwell.count[state], DWELLS_AVERAGED)
    dwell.mean[state], dwell.variance[state] = welford(
        dwell.mean[state], dwell.variance[state], log(lasted) - dwell.mean[state], rate
    )
    dwell.count[state], dwell.longest[state] = dwell.count[state] + 1, max(dwell.longest[state], lasted)


@routine
def review_dwell(dwell: Dwell, forgotten: int, elapsed: float) -> None:
    """`forgotten` is a set of states."""
    for state in range(_STATES):
        dwell.longest[state] *= DWELL_FADING / (DWELL_FADING + elapsed)
        if forgotten >> state & 1:
            dwell.count[state] = dwell.mean[state] = dwell.variance[state] = dwell.longest[state] = 0.0


@kernel
def standstill(stop: Stop, elapsed: float) -> float:
    """For a reading of nothing: from 1 up once the stop has lasted, unless such stops are usual."""
    lasted = min((stop.readings + 1) / STOPPED_READINGS, (stop.lasted + elapsed) / STOPPED_AFTER)
    rare = stop.stopped < USUAL_STOPS * stop.due - STOPPED_AFTER
    return min(1 + (lasted - 1) / 4, 2.0) + 0.2 if lasted >= 1 and rare else 0.0


@kernel
def learn_stop(stop: Stop, due: bool, nothing: bool, elapsed: float) -> None:
    if not nothing:
        stop.readings, stop.lasted = 0, 0.0
    elif due:
        stop.readings, stop.lasted = stop.readings + 1, stop.lasted + elapsed
    if due and (stop.readings <= STOPPED_READINGS or stop.lasted <= STOPPED_AFTER):
        kept = 1 - min(elapsed / STOP_FADING, 0.01)
        stop.due, stop.stopped = kept * stop.due + elapsed, kept * stop.stopped + elapsed * nothing + 1e-9
