"""Choosing a kernel's width, for each feature, from (rows, features) points whose weights add up to 1."""

import numpy as np

from streamdetect.core.compiling.records import Floats
from streamdetect.core.statistics.tables import least_variance, sum_kernels
from streamdetect.density.base import run

MULTIPLES = np.geomspace(4, 2**-10, 37)  # of the rule of thumb
HELD_OUT = 500
BACKGROUND = 1e-3  # the share of the widest kernel that is mixed in, or one outlier would choose it


def log_kernel_sums(
    rows: Floats, points: Floats, weights: Floats, reach: Floats, *, epanechnikov: bool, left_out: bool
) -> Floats:
    work = np.empty(len(rows) + len(points))
    run(sum_kernels, rows, points.T.ravel(), weights, 1 / reach, epanechnikov, left_out, work)
    return work[: len(rows)]


def rule_of_thumb(points: Floats, weights: Floats, samples: float) -> Floats:
    """Scott's: the standard deviation times samples ** (-1 / (features + 4))."""
    mean = weights @ points
    variance = weights @ np.square(points - mean)
    deviation = np.sqrt(np.maximum(variance, least_variance(mean, variance)))  # type: ignore[arg-type]
    return np.asarray(deviation * samples ** (-1 / (points.shape[1] + 4)))


def cross_validated(points: Floats, weights: Floats, rule: Floats) -> Floats:
    """The multiple of `rule` under which points are likeliest when each is left out.

    The Gaussian kernel chooses for both, since under Epanechnikov's a lone point has no likelihood at all.
    """
    if len(points) < 2:
        return rule
    count = min(len(points), HELD_OUT)
    rows = points[np.searchsorted(np.cumsum(weights), (np.arange(count) + 0.5) / count)]
    # On repeated values the likelihood grows without end as kernels narrow, so they must span the usual gap.
    gaps = [np.diff(np.unique(feature)) for feature in points.T]
    narrowest = np.array([np.median(each) / 2 if len(each) else 0 for each in gaps])
    candidates = np.where(narrowest > 0, np.maximum(np.outer(MULTIPLES, rule), narrowest), rule)
    logs = np.array(
        [
            log_kernel_sums(rows, points, weights, widths, epanechnikov=False, left_out=True) - np.log(widths).sum()
            for widths in candidates
        ]
    )
    return np.asarray(candidates[np.argmax(np.logaddexp(logs, logs[0] + np.log(BACKGROUND)).sum(axis=1))])
