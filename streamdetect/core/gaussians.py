"""A running Gaussian for each view's feature. A feature of NaN is missing."""

import math

from streamdetect.core.elementary import clip
from streamdetect.core.jit import Record, kernel, record
from streamdetect.core.moments import learning_rate, welford
from streamdetect.core.views import ALL_VIEWS

UNCLIPPED = 16  # samples; a variance from fewer is no guide
FARTHEST = 1e6

GAUSSIANS = record(count=("f8", ALL_VIEWS), centre=("f8", ALL_VIEWS), variance=("f8", ALL_VIEWS))


@kernel
def standardise(gaussians: Record, look: Record, first: int, end: int, least_count: float) -> None:
    """Set the look's distances `z`, and raise its `deviation` from the floor that it holds to the Gaussian's."""
    for view in range(first, end):
        deviation = max(look.deviation[view], math.sqrt(gaussians.variance[view]))
        z = (look.feature[view] - gaussians.centre[view]) / deviation
        look.deviation[view] = deviation
        look.z[view] = clip(z, -FARTHEST, FARTHEST) if (gaussians.count[view] >= least_count) & (z == z) else 0.0


@kernel
def learn_features(gaussians: Record, look: Record, first: int, end: int, memory: float, reach: float) -> None:
    """A sample counts as no further than `reach` deviations, so an outlier teaches little."""
    for view in range(first, end):
        count, miss = gaussians.count[view], look.feature[view] - gaussians.centre[view]
        known = miss == miss
        bound = reach * look.deviation[view] if count >= UNCLIPPED else math.inf
        rate = learning_rate(count, memory) if known else 0.0
        gaussians.centre[view], gaussians.variance[view] = welford(
            gaussians.centre[view], gaussians.variance[view], clip(miss if known else 0.0, -bound, bound), rate
        )
        gaussians.count[view] = count + known
