"""Whether a transform would make a channel more Gaussian."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

FEWEST_VALUES = 100
SKEWED = 0.25  # a symmetric distribution gives 0, a log-normal one with sigma 0.5 gives 0.39


def better_transform(values: NDArray[np.float64]) -> Literal["log", "sqrt"] | None:
    """The transform that takes away most of a long upper tail, if there is one."""
    if len(values) < FEWEST_VALUES or values.min() < 0:
        return None
    # Quantiles, so that a few faults in the data count for nothing.
    quantiles = np.quantile(values, ((0.05, 0.5, 0.95), (0.25, 0.5, 0.75)))
    if (np.diff(quantiles) <= 0).any():
        return None
    (_, median, top), (_, _, quartile) = quantiles
    if top - quartile < quartile - median:  # a second mode rather than a tail, and no transform helps that
        return None
    skews: dict[Literal["log", "sqrt"], float] = {"sqrt": abs(_skew(np.sqrt(quantiles[0])))}
    if values.min() > 0:
        skews["log"] = abs(_skew(np.log(quantiles[0])))
    best, plain = min(skews, key=skews.__getitem__), _skew(quantiles[0])
    return best if plain > SKEWED and skews[best] < 0.6 * plain else None


def _skew(quantiles: NDArray[np.float64]) -> float:
    low, middle, high = quantiles
    return float((high + low - 2 * middle) / (high - low))
