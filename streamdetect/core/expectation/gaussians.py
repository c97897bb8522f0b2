"""A running Gaussian for each view's feature. A feature of NaN is missing."""

import math
from typing import Annotated

from streamdetect.core.compiling.elementary import clip
from streamdetect.core.compiling.jit import indices, kernel
from streamdetect.core.compiling.records import Floats, Record
from streamdetect.core.evidence.views import ALL_VIEWS, MEMORIES
from streamdetect.core.params import FARTHEST, UNCLIPPED
from streamdetect.core.statistics.welford import learning_rate, welford
from streamdetect.core.workspace import ChannelScore


class Gaussians(Record):
    count: Annotated[Floats, ALL_VIEWS]
    centre: Annotated[Floats, ALL_VIEWS]
    variance: Annotated[Floats, ALL_VIEWS]


@kernel
def standardise(gaussians: Gaussians, score: ChannelScore, first: int, end: int, least_count: float) -> None:
    """Set the score's distances `z`, and raise its `deviation` from the floor that it holds to the Gaussian's."""
    counts, centres, variances = gaussians.count, gaussians.centre, gaussians.variance
    features, deviations, distances = score.feature, score.deviation, score.z
    for view in indices(first, end):
        deviation = max(deviations[view], math.sqrt(variances[view]))
        z = (features[view] - centres[view]) / deviation
        deviations[view] = deviation
        distances[view] = clip(z, -FARTHEST, FARTHEST) if (counts[view] >= least_count) & (z == z) else 0.0


@kernel
def learn_features(
    gaussians: Gaussians, score: ChannelScore, first: int, end: int, memory: float, reach: float
) -> None:
    """A sample counts as no further than `reach` deviations, so an outlier teaches little."""
    counts, centres, variances = gaussians.count, gaussians.centre, gaussians.variance
    features, deviations = score.feature, score.deviation
    for view in indices(first, end):
        count, miss, bound = counts[view], features[view] - centres[view], reach * deviations[view]
        known, bound = miss == miss, bound if count >= UNCLIPPED else math.inf
        rate = learning_rate(count, memory * MEMORIES[view]) if known else 0.0
        centres[view], variances[view] = welford(
            centres[view], variances[view], clip(miss if known else 0.0, -bound, bound), rate
        )
        counts[view] = count + known
