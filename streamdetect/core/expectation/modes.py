"""A machine's working modes, such as idle and running: clusters of the reservoir that empty valleys part."""

import math
from typing import Annotated

from streamdetect.core.compiling.jit import kernel, routine
from streamdetect.core.compiling.records import Below, Floats, Floats32, Int32, Ints32, Record
from streamdetect.core.compiling.slicing import part
from streamdetect.core.expectation.novelty import Reservoir
from streamdetect.core.params import (
    DENSE_POINT,
    ENTRIES_TO_TRUST,
    MODE_REACH,
    MODE_READINGS,
    MODE_SHARE,
    MODES,
    RESERVOIR_POINTS,
    VALLEY_RADII,
    VALLEY_SPREADS,
    WIDEST,
)
from streamdetect.core.statistics.sorting import sort_pairs


class Modes(Record):
    trusted: Annotated[Int32, Below(1 << MODES)]  # a bit for each; none unless there are two
    current: Annotated[Int32, Below(MODES)]
    settled: bool  # the next search trusts what it finds
    level: Annotated[Floats32, MODES]
    spread: Annotated[Floats32, MODES]
    share: Annotated[Floats32, MODES]  # of the time; 0 for a free place
    entries: Annotated[Ints32, MODES]


@kernel
def nearest_mode(modes: Modes, value: float, among: int) -> tuple[int, float]:
    """Of the set `among`, and the distance in its spreads."""
    nearest, least = 0, math.inf
    for mode in range(MODES):
        if among >> mode & 1 and modes.share[mode] > 0:
            distance = abs(value - modes.level[mode]) / modes.spread[mode]
            nearest, least = (mode, distance) if distance < least else (nearest, least)
    return nearest, least


@kernel
def enter(modes: Modes, mode: int) -> None:
    if mode != modes.current:
        modes.current, modes.entries[mode] = mode, min(modes.entries[mode] + 1, ENTRIES_TO_TRUST)


@routine
def find_modes(modes: Modes, reservoir: Reservoir, floor: float, scratch: Floats) -> int:
    """Returns the set of those that are new. A mode is trusted once the channel has come back to it."""
    points, weights = part(scratch, 0, RESERVOIR_POINTS), part(scratch, RESERVOIR_POINTS, RESERVOIR_POINTS)
    found, total, count = part(scratch, 2 * RESERVOIR_POINTS, 3 * RESERVOIR_POINTS), 0.0, 0
    for place in range(RESERVOIR_POINTS):
        total += reservoir.weights[place]
    for place in range(RESERVOIR_POINTS):
        if reservoir.weights[place] > DENSE_POINT * total:
            points[count], weights[count], count = reservoir.points[place], reservoir.weights[place], count + 1
    sort_pairs(part(points, 0, count), weights)
    clusters = _cluster(
        part(points, 0, count), weights, reservoir.radius, max(MODE_READINGS, MODE_SHARE * total), found
    )
    kept = new = trusted = 0
    for cluster in range(clusters if 2 <= clusters <= MODES else 0):
        weight, level = found[3 * cluster], found[3 * cluster + 1]
        spread = min(_with_tails(reservoir, level, max(found[3 * cluster + 2], floor)), WIDEST)
        mode, distance = nearest_mode(modes, level, ~kept)
        if not distance < VALLEY_SPREADS * (1 + spread / (modes.spread[mode] + floor)):
            for place in range(MODES):
                mode = place if not kept >> place & 1 and (kept >> mode & 1 or modes.share[place] == 0) else mode
            new, modes.entries[mode] = new | 1 << mode, 0
        modes.entries[mode] = ENTRIES_TO_TRUST if modes.settled else modes.entries[mode]
        modes.level[mode], modes.spread[mode], modes.share[mode] = level, spread, weight / total
        kept, trusted = kept | 1 << mode, trusted | (modes.entries[mode] >= ENTRIES_TO_TRUST) << mode
    for mode in range(MODES):
        modes.share[mode] *= kept >> mode & 1
    modes.trusted, modes.settled = trusted if trusted & (trusted - 1) else 0, False
    return new


@routine
def _with_tails(reservoir: Reservoir, level: float, spread: float) -> float:
    """The points in the tails of a rare mode are too light to be clustered, but they belong to its spread."""
    weight = squares = 0.0
    for place in range(RESERVOIR_POINTS):
        miss = reservoir.points[place] - level
        if abs(miss) < MODE_REACH * spread:
            weight, squares = weight + reservoir.weights[place], squares + reservoir.weights[place] * miss * miss
    return max(math.sqrt(squares / weight), spread) if weight > 0 else spread


@routine
def _cluster(points: Floats, weights: Floats, radius: float, lightest: float, found: Floats) -> int:
    """Leave the weight, the level and the spread of each cluster of the sorted points in `found`, and count them."""
    count, weight, mean, squares = 0, 0.0, 0.0, 0.0
    for index in range(len(points)):
        weight += weights[index]
        miss = points[index] - mean
        mean += miss * weights[index] / weight
        squares += weights[index] * miss * (points[index] - mean)
        spread = math.sqrt(max(squares, 0.0) / weight + radius * radius / 3)
        valley = points[index + 1] - points[index] if index + 1 < len(points) else math.inf
        if valley > max(VALLEY_RADII * radius, VALLEY_SPREADS * spread):
            if weight >= lightest:
                if count and mean - found[3 * count - 2] < VALLEY_SPREADS * (spread + found[3 * count - 1]):
                    count -= 1  # too near the one before to be told from it
                    share, apart = found[3 * count] / (found[3 * count] + weight), found[3 * count + 1] - mean
                    variance = share * found[3 * count + 2] ** 2 + (1 - share) * (spread * spread + share * apart**2)
                    weight, mean, spread = weight + found[3 * count], mean + share * apart, math.sqrt(variance)
                found[3 * count], found[3 * count + 1], found[3 * count + 2] = weight, mean, spread
                count += 1
            weight = mean = squares = 0.0
    return count
