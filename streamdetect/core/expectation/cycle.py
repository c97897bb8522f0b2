"""Looking for a machine cycle of unknown length, in the autocorrelation of a short buffer.

Each time the buffer fills it is searched and then halved, by averaging neighbours, so it goes on to ever longer cycles.
"""

from typing import Annotated

from streamdetect.core.compiling.jit import kernel, routine
from streamdetect.core.compiling.records import Below, Floats, Floats32, Int32, Record
from streamdetect.core.params import COARSEST_SAMPLE, CYCLE_SAMPLES, LEAST_CORRELATION, NEARLY_BEST
from streamdetect.core.units import DAY, Count, Time

LAGS = 2 * CYCLE_SAMPLES // 3
SHORTEST_LAG = 1.5  # a cycle takes two samples, and is measured to half of one
LONGEST_LAG = CYCLE_SAMPLES // 3  # a cycle has to be seen three times


class CycleSearch(Record):
    samples: Annotated[Floats32, CYCLE_SAMPLES]
    filled: Annotated[Int32, Below(CYCLE_SAMPLES)]
    halvings: Annotated[Int32, Below(COARSEST_SAMPLE.bit_length())]
    pending: Count
    total: float
    since: Time


@kernel
def sample(search: CycleSearch, value: float, time: int) -> bool:
    """True when the buffer is full."""
    if search.filled == 0 and search.pending == 0:
        search.since = time
    search.pending += 1
    search.total += value
    if search.pending >> search.halvings:
        search.samples[search.filled] = search.total / search.pending
        search.filled, search.pending, search.total = search.filled + 1, 0, 0.0
    return bool(search.filled == CYCLE_SAMPLES)


@routine
def find_cycle(search: CycleSearch, time: int, scratch: Floats) -> int:
    """The cycle's length in time, or 0 when there is none, or none that the calendar lacks."""
    readings = 1 << search.halvings
    lag, multiple = _best_lag(search.samples, scratch)
    length, whole = lag * readings, float(int(lag * readings + 0.5))
    # Most cycles are a whole number of readings, and then their edges stay sharp.
    length = whole if abs(length - whole) < 0.25 * readings / multiple else length
    period = int(length * max(time - search.since, 0) / (CYCLE_SAMPLES * readings - 1))
    for index in range(CYCLE_SAMPLES // 2):
        search.samples[index] = (search.samples[2 * index] + search.samples[2 * index + 1]) / 2
    search.filled, search.halvings = (CYCLE_SAMPLES // 2, search.halvings + 1) if readings < COARSEST_SAMPLE else (0, 0)
    days = max((period + DAY // 2) // DAY, 1)
    return 0 if abs(period - days * DAY) < min(days, 7) * DAY // 20 else period


@routine
def _best_lag(samples: Floats32, scratch: Floats) -> tuple[float, int]:
    """The lag, or 0, and the multiple of it from which it was measured."""
    centred, products, mean = scratch[:CYCLE_SAMPLES], scratch[CYCLE_SAMPLES : CYCLE_SAMPLES + LAGS], 0.0
    for index in range(CYCLE_SAMPLES):
        mean += samples[index] / CYCLE_SAMPLES
    for index in range(CYCLE_SAMPLES):
        centred[index] = samples[index] - mean
        products[min(index, LAGS - 1)] = 0.0
    for index in range(CYCLE_SAMPLES):
        value, later = centred[index], centred[index : index + LAGS]
        for lag in range(len(later)):
            products[lag] += value * later[lag]
    best, dip = 0.0, 0
    for lag in range(LAGS):
        products[lag] /= CYCLE_SAMPLES - lag
        dip = lag if dip == 0 and products[lag] < 0 else dip
        best = max(best, products[lag]) if 0 < dip < lag <= LONGEST_LAG else best
    if not best > LEAST_CORRELATION * products[0]:
        return 0.0, 1
    first = dip
    while first < LONGEST_LAG and (products[first] < NEARLY_BEST * best or products[first + 1] > products[first]):
        first += 1
    length = float(first)
    for multiple in range(1, LAGS):
        if not length >= SHORTEST_LAG:  # the summits of a sparse signal can lead back towards lag 0
            break
        if multiple * length >= LAGS - 3:
            return length, multiple - 1
        length = _summit(products, int(multiple * length + 0.5)) / multiple
    return 0.0, 1


@kernel
def _summit(heights: Floats, near: int) -> float:
    """Of the parabola through the highest point next to `near` and its neighbours."""
    top = near + 1 if heights[near + 1] > heights[near] else near - 1 if heights[near - 1] > heights[near] else near
    left, middle, right = heights[top - 1], heights[top], heights[top + 1]
    return float(top + (right - left) / (2 * (2 * middle - left - right)) if middle > max(left, right) else top)
