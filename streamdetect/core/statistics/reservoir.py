"""A bounded set of weighted points that stands for a stream, laid out as in `kde`.

A uniform sample would forget the tails, and rare but normal values would alarm again and again. Here a sample joins
the nearest point if that is within a radius, and otherwise becomes a point itself. The radius widens when places run
out, so the crowded middle is merged and outlying points are kept.
"""

import math
from typing import Any

from streamdetect.core.compiling.jit import kernel, routine
from streamdetect.core.compiling.records import Floats, Reals
from streamdetect.core.params import SPARE_PLACES, WIDENING
from streamdetect.core.statistics.kde import nearest, squared_distances


@kernel
def join(points: Reals, weights: Reals, place: int, x: Any, weight: float) -> None:
    """Move the point to the centre of mass of itself and `x`."""
    before = weights[place]
    weights[place] = before + weight
    for feature in range(len(x)):
        at = feature * len(weights) + place
        points[at] = points[at] + (x[feature] - points[at]) * weight / (before + weight) if before else x[feature]


@routine
def free_place(weights: Reals) -> int:
    """-1 when there is none."""
    for place in range(len(weights)):
        if weights[place] == 0:
            return place
    return -1


@routine
def thin(points: Reals, weights: Reals, scales: Any, radius: float, x: Floats, distances: Floats) -> float:
    """Free some places of a full reservoir, and return the wider radius. `x` and `distances` are working space."""
    size, freed, closest = len(weights), 0, 0.0
    for _ in range(size):  # of any two passes one frees a place, unless distances overflow
        if not (freed < SPARE_PLACES * size and closest < math.inf):
            break
        radius, closest = max(radius * WIDENING, math.sqrt(closest) * WIDENING), math.inf
        for place in range(size):
            if weights[place] == 0:
                continue
            for feature in range(len(x)):
                x[feature] = points[feature * size + place]
            squared_distances(points, weights, x, scales, distances)
            distances[place] = math.inf
            other = nearest(distances)
            closest = min(closest, distances[other])
            if distances[other] <= radius * radius and other != place:
                join(points, weights, other, x, weights[place])
                weights[place] = 0
                freed += 1
    return radius


@routine
def age(weights: Reals, kept: float, lightest: float) -> int:
    """Scale the weights by `kept`, free the points that get lighter than `lightest`, and count the others."""
    count = 0
    for place in range(len(weights)):
        weight = weights[place] * kept
        weights[place] = weight if weight >= lightest else 0.0
        count += weight >= lightest
    return count
