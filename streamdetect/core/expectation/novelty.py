"""How far a value lies from all that the channel has shown before, by a kernel density estimate on a reservoir."""

import math
from typing import Annotated

import numpy as np

from streamdetect.core.compiling.elementary import exp
from streamdetect.core.compiling.jit import kernel, routine
from streamdetect.core.compiling.records import Floats, Floats32, Record
from streamdetect.core.compiling.slicing import part
from streamdetect.core.config import ChannelConfig
from streamdetect.core.params import (
    BANDWIDTH_RULE,
    FINEST_RADIUS,
    LIGHTEST_POINT,
    NARROWEST_TRIAL,
    NARROWING,
    RESERVOIR_MEMORY,
    RESERVOIR_POINTS,
    REVIEWS_BETWEEN_TRIALS,
    SPARE_PLACES,
    TRIAL_STEP,
    WIDEST_TRIAL,
)
from streamdetect.core.statistics.bandwidth import kernel_reach, left_out_likelihood
from streamdetect.core.statistics.kde import log_kernel_sum, squared_distances
from streamdetect.core.statistics.reservoir import age, free_place, join, thin


class Reservoir(Record):
    radius: float
    bandwidth: float
    stretch: float
    points: Annotated[Floats32, RESERVOIR_POINTS]
    weights: Annotated[Floats32, RESERVOIR_POINTS]


@kernel
def nearest_point(reservoir: Reservoir, value: float) -> tuple[float, int]:
    """Its distance and its place. The place rides in the low bits, since integer minima vectorise."""
    points, weights, least = reservoir.points, reservoir.weights, np.int32(2**31 - 1)
    for place in range(len(weights)):
        distance = abs(points[place] - np.float32(value)) if weights[place] > 0 else np.float32(np.inf)
        least = min(least, np.int32(np.float32(distance).view(np.int32) & -RESERVOIR_POINTS | place))
    place = int(least) & (RESERVOIR_POINTS - 1)
    return abs(points[place] - value) if weights[place] > 0 else math.inf, place


@routine
def novelty(reservoir: Reservoir, value: float, gap: float, epanechnikov: bool, scratch: Floats) -> float:
    """How new the value is, in bandwidths.

    It is 0 where the density is worth a reading, and otherwise the distance at which one reading would give it.
    """
    reach, distances = kernel_reach(reservoir.bandwidth, 1, epanechnikov), part(scratch, 0, RESERVOIR_POINTS)
    squared_distances(reservoir.points, reservoir.weights, (value,), (1.0,), distances)
    total = log_kernel_sum(distances, reservoir.weights, 1 / (reach * reach), epanechnikov)
    return math.sqrt(max(-2 * total, 0.0)) if total > -math.inf else float(gap / reservoir.bandwidth)


@kernel
def remember(reservoir: Reservoir, value: float, weight: float, gap: float, place: int, scratch: Floats) -> None:
    """`gap` and `place` are those of the nearest point."""
    if not gap <= reservoir.radius:
        place = _make_place(reservoir, scratch)
    join(reservoir.points, reservoir.weights, place, (value,), weight)


@routine
def _make_place(reservoir: Reservoir, scratch: Floats) -> int:
    if free_place(reservoir.weights) < 0:
        x, distances = part(scratch, RESERVOIR_POINTS, 1), part(scratch, 0, RESERVOIR_POINTS)
        reservoir.radius = thin(reservoir.points, reservoir.weights, (1.0,), reservoir.radius, x, distances)
    return max(free_place(reservoir.weights), 0)


@routine
def age_reservoir(reservoir: Reservoir, share: float, deviation: float, floor: float) -> None:
    """Let `share` of the memory pass."""
    if (
        age(reservoir.weights, exp(-share / RESERVOIR_MEMORY), LIGHTEST_POINT)
        < (1 - 2 * SPARE_PLACES) * RESERVOIR_POINTS
    ):
        reservoir.radius *= NARROWING
    reservoir.radius = max(reservoir.radius, FINEST_RADIUS * deviation, floor)


@routine
def set_bandwidth(
    reservoir: Reservoir,
    channel_config: ChannelConfig,
    epanechnikov: bool,
    deviation: float,
    reviews: int,
    scratch: Floats,
) -> None:
    rule = BANDWIDTH_RULE * math.sqrt(deviation * reservoir.radius)
    if not channel_config.cross_validate or reviews == 0:
        reservoir.stretch = 1.0
    elif reviews % REVIEWS_BETWEEN_TRIALS == 2:
        x, distances = part(scratch, RESERVOIR_POINTS, 1), part(scratch, 0, RESERVOIR_POINTS)
        best, trial = -math.inf, NARROWEST_TRIAL * rule
        for _ in range(RESERVOIR_POINTS):  # the exact count would be unrolled, and add a third to the compilation
            if not trial < WIDEST_TRIAL * rule:
                break
            likelihood = left_out_likelihood(
                reservoir.points, reservoir.weights, (1.0,), trial, epanechnikov, 1, 1, x, distances
            )
            best, reservoir.stretch = (likelihood, trial / rule) if likelihood > best else (best, reservoir.stretch)
            trial *= TRIAL_STEP
    reservoir.bandwidth = channel_config.bandwidth if channel_config.bandwidth else reservoir.stretch * rule
