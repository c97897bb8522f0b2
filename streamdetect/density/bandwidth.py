"""Choosing a kernel's width, for each feature, from (rows, features) points whose weights add up to 1."""

import numpy as np

from streamdetect.core.compiling.records import Floats
from streamdetect.core.statistics.bandwidth import left_out_likelihood
from streamdetect.core.statistics.tables import least_variance
from streamdetect.density.base import run

MULTIPLES = np.geomspace(4, 2**-10, 37)  # of the rule of thumb
HELD_OUT = 500


def rule_of_thumb(points: Floats, weights: Floats, samples: float) -> Floats:
    """Scott's: the standard deviation times samples ** (-1 / (features + 4))."""
    mean = weights @ points
    variance = weights @ np.square(points - mean)
    deviation = np.sqrt(np.maximum(variance, least_variance(mean, variance)))  # type: ignore[arg-type]
    return np.asarray(deviation * samples ** (-1 / (points.shape[1] + 4)))


def cross_validated(points: Floats, weights: Floats, rule: Floats, fold: int = 1) -> Floats:
    """The multiple of `rule` under which points are likeliest when they are left out, `fold` in a row at a time.

    The Gaussian kernel chooses for both, since under Epanechnikov's a lone point has no likelihood at all.
    """
    size, features = points.shape
    if size <= fold:
        return rule
    # On repeated values the likelihood grows without end as kernels narrow, so they must span the usual gap.
    gaps = [np.diff(np.unique(feature)) for feature in points.T]
    narrowest = np.array([np.median(each) / 2 if len(each) else 0 for each in gaps])
    candidates = np.where(narrowest > 0, np.maximum(np.outer(MULTIPLES, rule), narrowest), rule)
    table, samples, stride = points.T.ravel().copy(), weights * size, -(-size // HELD_OUT)
    work = np.empty(features), np.empty(size)

    def likelihood(widths: Floats) -> float:
        total = run(left_out_likelihood, table, samples, 1 / widths, 1.0, False, fold, stride, *work)
        return float(total / samples[::stride].sum() - np.log(widths).sum())

    return np.asarray(max(candidates, key=likelihood))
