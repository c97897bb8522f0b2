"""A channel's first values, which give it a centre and a scale that a glitch among them cannot spoil."""

import math

from streamdetect.core.compiling.elementary import clip
from streamdetect.core.compiling.jit import kernel, routine
from streamdetect.core.compiling.records import Floats
from streamdetect.core.params import CODE_DISTANCE, CODE_SIZE, INITIAL_SAMPLES, TRIMMED
from streamdetect.core.statistics.sorting import sort_pairs
from streamdetect.core.statistics.welford import welford


@routine
def centre_and_variance(values: Floats) -> tuple[float, float]:
    """The median, and the variance with the outermost values moved inwards. `values` ends up sorted."""
    sort_pairs(values, values)
    centre, mean, variance, reach = values[INITIAL_SAMPLES // 2], 0.0, 0.0, math.inf
    for index in range(INITIAL_SAMPLES // 2):
        half = values[index + INITIAL_SAMPLES // 2] - values[index]
        reach = min(reach, CODE_DISTANCE * half) if half > 0 else reach
    for index in range(INITIAL_SAMPLES):
        inside = clip(values[index], values[TRIMMED], values[INITIAL_SAMPLES - 1 - TRIMMED]) - centre
        mean, variance = welford(mean, variance, (inside if abs(inside) <= reach else 0.0) - mean, 1 / (index + 1))
    return centre, variance


@kernel
def is_code(before: float, constant: bool, value: float) -> bool:
    """Whether all values up to this one were an error code, such as the 65535 of a sensor that is starting."""
    return constant and abs(before) > CODE_SIZE * abs(value)
