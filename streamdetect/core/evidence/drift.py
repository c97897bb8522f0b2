"""Slow wear: this week's level against that of the weeks before last, measured by how much days differ anyway.

Weather moves far in a season, but it also moves far from one week to the next. Wear moves little, and keeps on.
"""

import math
from typing import Annotated

from streamdetect.core.compiling.elementary import clip
from streamdetect.core.compiling.jit import kernel, routine
from streamdetect.core.compiling.records import Floats, Record
from streamdetect.core.compiling.slicing import part
from streamdetect.core.params import (
    AGREEING_SHARE,
    DAYS_AGREEING,
    DAYS_TO_LEARN,
    DRIFT_CLIP,
    DRIFT_MEMORY,
    FARTHEST,
    LEAST_DAILY_NOISE,
    WEEK_DAYS,
)
from streamdetect.core.statistics.sorting import median
from streamdetect.core.statistics.welford import learning_rate
from streamdetect.core.units import DAY, Count

_KEPT = 3 * WEEK_DAYS


class Drift(Record):
    days: Count
    covered: float  # of today, by readings of any kind and by those that count
    weight: float
    total: float
    spreads: float
    reference: float
    noise: float  # a variance
    moved: float
    distance: float
    levels: Annotated[Floats, _KEPT]  # of the last days, newest first


@kernel
def add_to_day(drift: Drift, level: float, spread: float, elapsed: float, scratch: Floats) -> None:
    """A `level` of NaN only passes the time."""
    drift.covered += elapsed
    if not math.isnan(level):
        drift.weight, drift.total = drift.weight + elapsed, drift.total + elapsed * level
        drift.spreads += elapsed * spread
    if drift.covered >= DAY:
        if drift.weight > 0:
            _close_day(drift, scratch)
        drift.covered, drift.weight, drift.total, drift.spreads = drift.covered % DAY, 0.0, 0.0, 0.0


@routine
def _close_day(drift: Drift, scratch: Floats) -> None:
    levels, floor = drift.levels, LEAST_DAILY_NOISE * drift.spreads / drift.weight
    for day in range(_KEPT - 1, 0, -1):
        levels[day] = levels[day - 1]
    levels[0], drift.days = drift.total / drift.weight, drift.days + 1
    known = drift.days - 2 * WEEK_DAYS - 1
    if known < 0:
        return
    # A second difference over weeks sees neither a trend nor the weekend.
    bend = (levels[0] - 2 * levels[WEEK_DAYS] + levels[2 * WEEK_DAYS]) ** 2 / 6
    bend = min(bend, DRIFT_CLIP * DRIFT_CLIP * max(drift.noise, floor * floor)) if known >= DAYS_TO_LEARN else bend
    drift.noise += learning_rate(known, DRIFT_MEMORY) * (bend - drift.noise)
    drift.reference += learning_rate(known, DRIFT_MEMORY) * (_week(levels, WEEK_DAYS + 1, scratch) - drift.reference)
    if known >= DAYS_TO_LEARN:
        drift.moved = _week(levels, 0, scratch) - drift.reference
        noise = max(math.sqrt(drift.noise) * (1 + DAYS_TO_LEARN / known / 2), floor, 1e-300)
        agreeing = 0
        for day in range(WEEK_DAYS):
            agreeing += (levels[day] - levels[day + 2 * WEEK_DAYS]) * drift.moved > AGREEING_SHARE * drift.moved**2
        most = FARTHEST if agreeing >= DAYS_AGREEING else abs(drift.distance)
        drift.distance = clip(drift.moved / noise, -most, most)


@routine
def _week(levels: Floats, first: int, scratch: Floats) -> float:
    for day in range(WEEK_DAYS):
        scratch[day] = levels[first + day]
    return median(part(scratch, 0, WEEK_DAYS))
