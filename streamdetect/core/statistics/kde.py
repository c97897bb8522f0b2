"""Kernel density estimates over weighted points, in the log domain.

`points` holds one row for each feature, laid end to end so that loops over points vectorise. A place whose weight is 0
is empty. `x` and `scales` have one entry for each feature.
"""

import math
from typing import Any

from streamdetect.core.compiling.elementary import bits_of, exp, log
from streamdetect.core.compiling.jit import kernel, routine
from streamdetect.core.compiling.records import Floats, Reals

MOST_POINTS = 2**20


@kernel
def squared_distances(points: Reals, weights: Reals, x: Any, scales: Any, distances: Floats) -> None:
    """From `x` to each point, with every feature multiplied by its scale. Empty places are infinitely far."""
    size = len(weights)
    for i in range(size):
        gap = (points[i] - x[0]) * scales[0]
        distances[i] = gap * gap if weights[i] > 0 else math.inf
    for feature in range(1, len(x)):
        row, at, scale = points[feature * size : (feature + 1) * size], x[feature], scales[feature]
        for i in range(size):
            gap = (row[i] - at) * scale
            distances[i] += gap * gap


@kernel
def nearest(distances: Floats) -> int:
    """The place of the least distance, to nine digits. It rides in the low bits, since integer minima vectorise."""
    least = 2**63 - 1
    for i in range(len(distances)):
        least = min(least, bits_of(distances[i]) & -MOST_POINTS | i)
    return least & (MOST_POINTS - 1)


@routine
def log_kernel_sum(distances: Floats, weights: Reals, sharpness: float, epanechnikov: bool) -> float:
    """log of the sum of w K(u), where u² is a squared distance times `sharpness`. `distances` is used up.

    K is exp(-u²/2), or 1 - u² within u < 1 for the Epanechnikov kernel; the caller normalises it.
    """
    least = 0.0 if epanechnikov else distances[nearest(distances)]
    if epanechnikov:
        for i in range(len(weights)):
            distances[i] = weights[i] * max(1 - distances[i] * sharpness, 0.0)
    else:
        for i in range(len(weights)):
            distances[i] = weights[i] * exp((least - distances[i]) * sharpness / 2)
    total = 0.0
    for i in range(len(weights)):
        total += distances[i]
    return log(total) - least * sharpness / 2 if total > 0 else -math.inf
