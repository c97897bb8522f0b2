"""Between a strength, which is a distance in standard deviations, and a probability.

Each channel has its own chance of a fluke: the probability is that of any of them being this strong.
"""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray

HIGHEST_SCORE = 300.0

_STRENGTHS = np.arange(0, 37.5, 1 / 32)
_STRONGEST = float(_STRENGTHS[-1])
_TAILS = np.array([math.erfc(strength / math.sqrt(2)) for strength in _STRENGTHS])


@cache
def _scores(width: int) -> NDArray[np.float64]:
    with np.errstate(divide="ignore"):
        chances = -np.expm1(width * np.log1p(-_TAILS))
    # Rounded, so that the last bits of this machine's logarithm decide nothing.
    return np.asarray(np.minimum(np.round(0.0 - np.log10(chances), 8), HIGHEST_SCORE))


@cache
def _listed(width: int) -> list[float]:
    """A list is quicker than an array for one look-up."""
    return list(_scores(width).tolist())


def score(strength: float, width: int) -> float:
    """The negative base-10 logarithm of the probability, for a sensor of `width` channels."""
    if strength >= _STRONGEST:
        return HIGHEST_SCORE
    if not strength > 0:
        return 0.0
    scores, index = _listed(width), int(place := strength * 32)
    return scores[index] + (scores[index + 1] - scores[index]) * (place - index)


def scores(strengths: NDArray[np.floating], widths: NDArray[np.int64]) -> NDArray[np.float64]:
    """`score` of each."""
    result = np.empty(len(strengths))
    for width in np.flatnonzero(np.bincount(widths)):
        chosen = widths == width
        result[chosen] = np.interp(strengths[chosen], _STRENGTHS, _scores(int(width)))
    return result


@cache
def limit(epsilon: float, width: int) -> float:
    """The strength whose probability is `epsilon`."""
    return float(np.interp(round(-math.log10(epsilon), 8), _scores(width), _STRENGTHS))
