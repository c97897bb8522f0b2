"""The entry points of `streamdetect.density`: the core's estimators, run over the rows of a table."""

import math

from streamdetect.core.compiling.jit import kernel
from streamdetect.core.compiling.records import Floats
from streamdetect.core.params import NARROWEST, ROUNDING
from streamdetect.core.statistics.covariance import learn_covariance, mahalanobis
from streamdetect.core.statistics.kde import log_kernel_sum, nearest, squared_distances
from streamdetect.core.statistics.reservoir import free_place, join, thin
from streamdetect.core.statistics.welford import learning_rate, welford


@kernel
def least_variance(mean: float, variance: float) -> float:
    """What rounding alone could give a constant feature, or leave unexplained of a collinear one."""
    return NARROWEST * NARROWEST + ROUNDING * (variance + ROUNDING * mean * mean)


def learn_moments(
    rows: Floats, count: int, memory: float, mean: Floats, variance: Floats, factors: Floats, scratch: Floats
) -> None:
    """`factors` is empty for independent features. `scratch` has room for two rows."""
    size = len(mean)
    deviation, floor = scratch[:size], scratch[size:]
    for row in range(len(rows)):
        rate = learning_rate(count + row, memory)
        for j in range(size):
            deviation[j] = rows[row, j] - mean[j]
            mean[j], variance[j] = welford(mean[j], variance[j], deviation[j], rate)
            floor[j] = least_variance(mean[j], variance[j])
        if len(factors) and count + row:
            learn_covariance(factors, deviation, floor, rate)


def measure_distances(deviations: Floats, factors: Floats, floor: Floats, distances: Floats) -> None:
    """Squared Mahalanobis distances. `deviations` is used up."""
    for row in range(len(deviations)):
        distances[row] = mahalanobis(factors, deviations[row], floor)


def fill_reservoir(
    rows: Floats, masses: Floats, points: Floats, weights: Floats, scales: Floats, radius: float, scratch: Floats
) -> float:
    """Returns the radius. `scratch` has room for a row and a distance to each place."""
    spare, distances = scratch[: len(scales)], scratch[len(scales) :]
    for row in range(len(rows)):
        squared_distances(points, weights, rows[row], scales, distances)
        place = nearest(distances)
        if distances[place] > radius * radius:
            if free_place(weights) < 0:
                radius = thin(points, weights, scales, radius, spare, distances)
            place = max(free_place(weights), 0)
        join(points, weights, place, rows[row], masses[row])
    return radius


def sum_kernels(
    rows: Floats, points: Floats, weights: Floats, scales: Floats, epanechnikov: bool, scratch: Floats
) -> None:
    """Leaves each row's log sum at the start of `scratch`."""
    distances = scratch[len(rows) :]
    for row in range(len(rows)):
        squared_distances(points, weights, rows[row], scales, distances)
        scratch[row] = log_kernel_sum(distances, weights, 1.0, epanechnikov)


def sum_tails(x: Floats, points: Floats, weights: Floats, scale: float, epanechnikov: bool, sums: Floats) -> None:
    """Add up the weight that the kernels hold below each `x`. No state comes of it, so the platform's erfc will do."""
    for row in range(len(x)):
        for place in range(len(points)):
            u = (x[row] - points[place]) * scale
            if epanechnikov:
                u = min(max(u, -1.0), 1.0)
                sums[row] += weights[place] * (1 + u) * (1 + u) * (2 - u) / 4
            else:
                sums[row] += weights[place] * math.erfc(-u / math.sqrt(2.0)) / 2
