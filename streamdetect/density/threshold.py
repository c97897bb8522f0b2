"""Choosing the threshold from labelled data."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from streamdetect.density.base import numbers
from streamdetect.errors import InputError


class Threshold(NamedTuple):
    epsilon: float
    f1: float


def select_epsilon(densities: ArrayLike, labels: ArrayLike) -> Threshold:
    """The threshold with the best F1 when densities under it are flagged; of equals, the one that flags least.

    `densities` may be logarithms, and `epsilon` then is one too. A label is 1 for an anomaly and 0 otherwise.

    >>> select_epsilon([-9.0, -7.0, -3.0, -1.0], [1, 1, 0, 0])
    Threshold(epsilon=-5.0, f1=1.0)
    """
    values, truth = numbers(densities, "densities"), numbers(labels, "labels")
    if values.ndim != 1 or values.shape != truth.shape:
        raise InputError(f"densities and labels must be flat and equally long, not {values.shape} and {truth.shape}")
    if not (values < np.inf).all():
        raise InputError("densities hold NaN or infinity")
    if not np.isin(truth, (0, 1)).all() or not truth.any():
        raise InputError("labels must be 0 or 1, and at least one must be 1, for an anomaly")
    levels, level, counts = np.unique(values, return_inverse=True, return_counts=True)
    f1 = 2 * np.cumsum(np.bincount(level, truth)) / (np.cumsum(counts) + truth.sum())
    best = int(np.argmax(f1))
    # Midway to the next density, which leaves the most room on both sides.
    just_above = np.nextafter(levels[best], np.inf)
    return Threshold(float(max(just_above, levels[best : best + 2].mean())), float(f1[best]))
