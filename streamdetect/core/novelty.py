"""How far a value lies from all that the channel has shown before, by a kernel density estimate on a reservoir."""

import math

from streamdetect.core.elementary import clip, exp, log
from streamdetect.core.jit import Floats, Record, kernel, record, routine
from streamdetect.core.kde import log_kernel_sum, nearest, squared_distances
from streamdetect.core.reservoir import SPARE, age, free_place, join, thin
from streamdetect.core.slicing import part

POINTS = 64
BANDWIDTH = 0.26  # times the geometric mean of the channel's deviation and the reservoir's radius
FINEST = 0.01  # the least radius, in deviations
LIGHTEST = 0.2  # a lone value is forgotten when its weight falls to this
LONGER_MEMORY = 2.0  # than the Gaussians', since rare values are the point
NARROWING = 0.97
EPANECHNIKOV_REACH = math.sqrt(5.0)  # bandwidths; it gives both kernels the same variance
FAMILIAR, FAMILIAR_SHARE = 8.0, 0.04  # the least readings that make a mode, and their least share
VALLEY = 0.05  # of a mode's weight may lie between it and another
REVIEWS_BETWEEN_TRIALS = 32
NARROWEST_TRIAL, WIDEST_TRIAL, TRIAL_STEP = 0.5, 12.0, 1.5  # times the rule of thumb

RESERVOIR = record(radius="f8", bandwidth="f8", stretch="f8", points=("f4", POINTS), weights=("f4", POINTS))


@kernel
def nearest_point(reservoir: Record, value: float, scratch: Floats) -> tuple[float, int]:
    """Its distance and its place. The squared distances to all points are left in `scratch`."""
    distances = part(scratch, 0, POINTS)
    squared_distances(reservoir.points, reservoir.weights, (value,), (1.0,), distances)
    place = nearest(distances)
    return math.sqrt(distances[place]), place


@kernel
def novelty(reservoir: Record, gap: float, epanechnikov: bool, scratch: Floats) -> float:
    """How new the value last given to `nearest_point` is, in bandwidths.

    It is 0 where the density is worth a reading, and otherwise the distance at which one reading would give it.
    """
    total = _log_readings(reservoir, part(scratch, 0, POINTS), reservoir.bandwidth, epanechnikov)
    return math.sqrt(max(-2 * total, 0.0)) if total > -math.inf else float(gap / reservoir.bandwidth)


@routine
def _log_readings(reservoir: Record, distances: Floats, bandwidth: float, epanechnikov: bool) -> float:
    reach = bandwidth * (EPANECHNIKOV_REACH if epanechnikov else 1.0)
    return log_kernel_sum(distances, reservoir.weights, 1 / (reach * reach), epanechnikov)


@kernel
def remember(reservoir: Record, value: float, weight: float, gap: float, place: int, scratch: Floats) -> None:
    """`gap` and `place` are those of the nearest point."""
    if not gap <= reservoir.radius:
        place = _make_place(reservoir, scratch)
    join(reservoir.points, reservoir.weights, place, (value,), weight)


@routine
def _make_place(reservoir: Record, scratch: Floats) -> int:
    if free_place(reservoir.weights) < 0:
        x, distances = scratch[POINTS : POINTS + 1], part(scratch, 0, POINTS)
        reservoir.radius = thin(reservoir.points, reservoir.weights, (1.0,), reservoir.radius, x, distances)
    return max(free_place(reservoir.weights), 0)


@routine
def age_reservoir(reservoir: Record, share: float, deviation: float, floor: float) -> None:
    """Let `share` of the memory pass."""
    if age(reservoir.weights, exp(-share / LONGER_MEMORY), LIGHTEST) < (1 - 2 * SPARE) * POINTS:
        reservoir.radius *= NARROWING
    reservoir.radius = max(reservoir.radius, FINEST * deviation, floor)


@routine
def set_bandwidth(
    reservoir: Record, rules: Record, epanechnikov: bool, deviation: float, reviews: int, scratch: Floats
) -> None:
    rule = BANDWIDTH * math.sqrt(deviation * reservoir.radius)
    if not rules.cross_validate or reviews == 0:
        reservoir.stretch = 1.0
    elif reviews % REVIEWS_BETWEEN_TRIALS == 2:
        best, trial = -math.inf, NARROWEST_TRIAL * rule
        for _ in range(POINTS):  # the exact count would be unrolled, and add a third to the compilation
            if not trial < WIDEST_TRIAL * rule:
                break
            likelihood = _held_out_likelihood(reservoir, trial, epanechnikov, part(scratch, 0, POINTS))
            best, reservoir.stretch = (likelihood, trial / rule) if likelihood > best else (best, reservoir.stretch)
            trial *= TRIAL_STEP
    reservoir.bandwidth = rules.bandwidth if rules.bandwidth else reservoir.stretch * rule


@routine
def _held_out_likelihood(reservoir: Record, bandwidth: float, epanechnikov: bool, distances: Floats) -> float:
    """Of each point under the others. An outlier's counts as no worse than five bandwidths, or it would decide."""
    total = 0.0
    for place in range(len(distances)):
        squared_distances(reservoir.points, reservoir.weights, (float(reservoir.points[place]),), (1.0,), distances)
        distances[place] = math.inf
        readings = _log_readings(reservoir, distances, bandwidth, epanechnikov)
        total += reservoir.weights[place] * ((readings if readings > -12.5 else -12.5) - log(bandwidth))
    return total


@routine
def is_another_mode(reservoir: Record, value: float, before: float) -> bool:
    """Whether the channel has often been near `value`, and hardly ever between there and `before`."""
    near, between, total, quarter = 0.0, 0.0, 0.0, abs(value - before) / 4
    for place in range(POINTS):
        point, weight = reservoir.points[place], reservoir.weights[place]
        near += weight if abs(point - value) <= clip(4 * reservoir.radius, quarter / 2, quarter) else 0.0
        between += weight if abs(point - (value + before) / 2) < quarter else 0.0
        total += weight
    return near >= max(FAMILIAR, FAMILIAR_SHARE * total) and between <= VALLEY * near
