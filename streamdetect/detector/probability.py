"""Between a strength, which is a distance in standard deviations, and a probability.

Each channel has its own chance of a fluke: the probability is that of any of them being this strong.
"""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray

HIGHEST_SCORE = 300.0

_STRENGTHS = np.arange(0, 37.5, 1 / 32)
_TAILS = np.array([math.erfc(strength / math.sqrt(2)) for strength in _STRENGTHS])


@cache
def _scores(width: int) -> NDArray[np.float64]:
    with np.errstate(divide="ignore"):
        chances = -np.expm1(width * np.log1p(-_TAILS))
    # Rounded, so that the last bits of this machine's logarithm decide nothing.
    return np.asarray(np.minimum(np.round(0.0 - np.log10(chances), 8), HIGHEST_SCORE))


def score(strength: float, width: int) -> float:
    """The negative base-10 logarithm of the probability, for a sensor of `width` channels."""
    scores, place = _scores(width), min(strength * 32, len(_STRENGTHS) - 1.001)
    below, above = scores.item(int(place)), scores.item(int(place) + 1)
    return float(below + (above - below) * (place % 1))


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
