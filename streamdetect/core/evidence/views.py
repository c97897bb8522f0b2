"""The ways in which a reading is looked at. `docs/detection.md` says what each is for."""

from streamdetect.core.compiling.jit import kernel
from streamdetect.core.incidents.lifecycle import COLLECTIVE, CONTEXTUAL, POINT

VIEWS = (
    # A feature of one channel under a Gaussian: the usual ones, then those that a sensor can ask for.
    "value", "change", "context", "context_mean", "mean", "spread", "long_mean", "long_spread",
    "minimum", "maximum", "slope", "count", "long_minimum", "long_maximum", "long_slope", "long_count",
    # The value under the kernel density estimate.
    "density", "gap",
    # A sensor's channels together.
    "relation", "agreement",
)  # fmt: skip
VALUE, CHANGE, CONTEXT, CONTEXT_MEAN, MEAN, SPREAD, LONG_MEAN, LONG_SPREAD = range(8)
MINIMUM, MAXIMUM, SLOPE, COUNT, LONG_MINIMUM, LONG_MAXIMUM, LONG_SLOPE, LONG_COUNT = range(8, 16)
DENSITY, GAP, RELATION, AGREEMENT, ALL_VIEWS = range(16, 21)
USUAL_FEATURES, ALL_FEATURES = MINIMUM, DENSITY


@kernel
def kind_of(view: int) -> int:
    if 1 << view & (1 << VALUE | 1 << CHANGE | 1 << DENSITY | 1 << GAP):
        return POINT
    return CONTEXTUAL if 1 << view & (1 << CONTEXT | 1 << CONTEXT_MEAN | 1 << RELATION) else COLLECTIVE


def features_in(views: int) -> int:
    """How many features have to be computed for this set of views."""
    return ALL_FEATURES if views & ((1 << ALL_FEATURES) - (1 << USUAL_FEATURES)) else USUAL_FEATURES
