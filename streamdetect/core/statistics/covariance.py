"""Welford's running covariance, kept as its factors L D L', so that each operation costs O(d²).

`factors` is a flat d x d array. Row j holds D[j] on the diagonal, and column j of L to the right of it. A deviation
of NaN is a missing value: it is taken to be just what the features before it predict.
"""

import math

from streamdetect.core.compiling.jit import routine
from streamdetect.core.compiling.records import Floats
from streamdetect.core.compiling.slicing import part


@routine
def mahalanobis(factors: Floats, deviation: Floats, floor: Floats) -> float:
    """The squared distance. `deviation` becomes the innovations: what the earlier features do not predict of each.

    No innovation's variance counts as less than its `floor`, so constant or collinear features are not singular.
    """
    size, distance = len(deviation), 0.0
    for j in range(size):
        if math.isnan(deviation[j]):
            continue
        innovation, later = deviation[j], part(deviation, j + 1, size - j - 1)
        column = part(factors, j * size + j + 1, len(later))
        distance += innovation * innovation / max(factors[j * size + j], floor[j])
        for i in range(len(later)):
            later[i] -= innovation * column[i]
    return distance


@routine
def learn_covariance(factors: Floats, deviation: Floats, floor: Floats, rate: float) -> None:
    """S <- (1 - rate) (S + rate d d'), by method C1 of Gill, Golub, Murray and Saunders. `deviation` is used up."""
    size, weight = len(deviation), rate
    for j in range(size):
        if math.isnan(deviation[j]):
            continue
        innovation, later = deviation[j], part(deviation, j + 1, size - j - 1)
        column = part(factors, j * size + j + 1, len(later))
        before = max(factors[j * size + j], floor[j])
        after = before + weight * innovation * innovation
        gain = weight * innovation / after
        weight *= before / after
        factors[j * size + j] = (1 - rate) * after
        for i in range(len(later)):
            rest = later[i] - innovation * column[i]
            later[i] = rest
            column[i] += 0.0 if math.isnan(rest) else gain * rest


@routine
def precision_times(factors: Floats, deviation: Floats, floor: Floats) -> None:
    """Replace `deviation` with the inverse covariance times it; missing values become 0."""
    size = len(deviation)
    mahalanobis(factors, deviation, floor)
    for j in range(size - 1, -1, -1):
        total = deviation[j] / max(factors[j * size + j], floor[j])
        for i in range(j + 1, size):
            total -= factors[j * size + i] * deviation[i]
        deviation[j] = 0.0 if math.isnan(total) else total
