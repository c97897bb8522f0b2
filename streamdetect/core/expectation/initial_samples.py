"""A channel's first values, which give it a centre and a scale that a glitch among them cannot spoil."""

from streamdetect.core.compiling.elementary import clip
from streamdetect.core.compiling.jit import routine
from streamdetect.core.compiling.records import Floats
from streamdetect.core.statistics.welford import welford

INITIAL_SAMPLES = 16  # values
TRIMMED = 2  # at each end


@routine
def centre_and_variance(values: Floats) -> tuple[float, float]:
    """The median, and the variance with the outermost values moved inwards. `values` ends up sorted."""
    for index in range(1, INITIAL_SAMPLES):
        value, place = values[index], index
        while place > 0 and values[place - 1] > value:
            values[place] = values[place - 1]
            place -= 1
        values[place] = value
    centre, mean, variance = values[INITIAL_SAMPLES // 2], 0.0, 0.0
    for index in range(INITIAL_SAMPLES):
        inside = clip(values[index], values[TRIMMED], values[INITIAL_SAMPLES - 1 - TRIMMED]) - centre
        mean, variance = welford(mean, variance, inside - mean, 1 / (index + 1))
    return centre, variance
