"""Cross-validation of a kernel's bandwidth, over weighted points that are laid out as in `kde`."""

import math
from typing import Any

from streamdetect.core.compiling.elementary import log
from streamdetect.core.compiling.jit import kernel, routine
from streamdetect.core.compiling.records import Floats, Reals
from streamdetect.core.params import FARTHEST_LEFT_OUT
from streamdetect.core.statistics.kde import log_kernel_sum, squared_distances


@kernel
def kernel_reach(bandwidth: float, features: int, epanechnikov: bool) -> float:
    """The unit of distance in which either kernel has `bandwidth` as its standard deviation."""
    return bandwidth * (math.sqrt(features + 4.0) if epanechnikov else 1.0)


@routine
def left_out_likelihood(
    points: Reals,
    weights: Reals,
    scales: Any,
    bandwidth: float,
    epanechnikov: bool,
    fold: int,
    stride: int,
    x: Floats,
    distances: Floats,
) -> float:
    """The weighted log likelihood, but for a constant, of every `stride`th point under the points outside its fold.

    A fold is `fold` places in a row; 1 leaves one point out. Weights count samples, and `bandwidth` is in scaled units.
    `x` and `distances` are working space.
    """
    size, features, total = len(weights), len(x), 0.0
    reach, least = kernel_reach(bandwidth, features, epanechnikov), -features * FARTHEST_LEFT_OUT**2 / 2
    for place in range(0, size, stride):
        for feature in range(features):
            x[feature] = points[feature * size + place]
        squared_distances(points, weights, x, scales, distances)
        for other in range(place - place % fold, min(place - place % fold + fold, size)):
            distances[other] = math.inf
        samples = log_kernel_sum(distances, weights, 1 / (reach * reach), epanechnikov)
        total += weights[place] * ((samples if samples > least else least) - features * log(bandwidth))
    return total
