"""A channel's usual level and spread at each time of the day, of the week, and of its own cycle.

A bin learns when the channel leaves it, so a prediction never rests on the visit that it predicts.
"""

import math
from typing import Annotated

from streamdetect.core.compiling.elementary import clip, squared, wrap
from streamdetect.core.compiling.jit import kernel, routine
from streamdetect.core.compiling.records import Below, Bytes, Floats, Floats32, Ints32, Record, Within
from streamdetect.core.config import SensorConfig
from streamdetect.core.params import (
    ADOPTED_DOUBT,
    BIN_CLIP,
    CLOCK_DOUBT,
    CYCLE_BINS,
    DAY_BINS,
    DAYS_REMEMBERED,
    JITTER,
    POOL_SHARE,
    SPREAD_VISITS,
    WEEK_BINS,
    WEEKS_REMEMBERED,
    YOUNG_POOL,
    YOUNG_VISITS,
)
from streamdetect.core.statistics.welford import learning_rate
from streamdetect.core.units import DAY, LAST_TIME, WEEK

SEASONS = ("day", "week", "cycle")
DAILY, WEEKLY, CYCLIC = range(len(SEASONS))
FIRST_BIN = (0, DAY_BINS, DAY_BINS + WEEK_BINS, DAY_BINS + WEEK_BINS + CYCLE_BINS)
_EACH = len(SEASONS)


class Seasons(Record):
    period: Annotated[int, Within(0, 2 * LAST_TIME)]  # of the cycle; 0 when there is none
    bin: Annotated[Ints32, _EACH, Below(FIRST_BIN[-1])]  # being visited, and its misses so far
    count: Annotated[Ints32, _EACH]
    total: Annotated[Floats, _EACH]
    squares: Annotated[Floats, _EACH]
    level: Annotated[Floats32, FIRST_BIN[-1]]
    spread: Annotated[Floats32, FIRST_BIN[-1]]
    visits: Annotated[Bytes, FIRST_BIN[-1]]


@kernel
def bins_at(seasons: Seasons, sensor_config: SensorConfig, time: int, weekly: int) -> tuple[int, int, int]:
    """For each season; -1 where it is not in use."""
    return (
        weekly // (DAY // DAY_BINS) % DAY_BINS if sensor_config.daily else -1,
        FIRST_BIN[WEEKLY] + weekly // (WEEK // WEEK_BINS) if sensor_config.weekly else -1,
        FIRST_BIN[CYCLIC] + time % seasons.period * CYCLE_BINS // seasons.period if seasons.period else -1,
    )


@kernel
def length_of(seasons: Seasons, season: int) -> int:
    return DAY if season == DAILY else WEEK if season == WEEKLY else seasons.period


@routine
def seasonal(
    seasons: Seasons, season: int, place: int, spacing: float, pool: float, turn: float
) -> tuple[float, float]:
    """The level and the variance; NaN for a bin that is not known. `pool` is the variance of all bins together.

    A few visits say little of a spread, so it leans on the pool and on the neighbours. On a slope the band is wider,
    since things happen a little earlier or later.
    """
    if place < 0 or seasons.visits[place] == 0:
        return math.nan, math.nan
    first, size = FIRST_BIN[season], FIRST_BIN[season + 1] - FIRST_BIN[season]
    step = int(clip(spacing * size / max(length_of(seasons, season), 1) + 0.5, 1.0, size - 1.0))
    level, own, visits = float(seasons.level[place]), squared(seasons.spread[place]), float(seasons.visits[place])
    variance, slope = own / 2, 0.0
    for other in (place - step, place + step):
        other += size if other < first else -size if other >= first + size else 0
        other = other if seasons.visits[other] else place
        variance += squared(seasons.spread[other]) / 4
        slope = max(slope, abs(wrap(seasons.level[other] - level, turn)))
    return level, max(variance, own) + pool * (POOL_SHARE + YOUNG_POOL / (visits * visits)) + JITTER * slope * slope


@kernel
def visit(seasons: Seasons, season: int, place: int, value: float, pool: float, turn: float, frozen: bool) -> None:
    """A `frozen` model still fills its young bins, or it would never learn its first weekend."""
    if place != seasons.bin[season] and seasons.count[season]:
        _leave(seasons, season, pool)
    if not frozen or seasons.visits[place] < YOUNG_VISITS:
        miss = wrap(value - seasons.level[place], turn)
        seasons.bin[season] = place
        seasons.count[season] += 1
        seasons.total[season] += miss
        seasons.squares[season] += miss * miss


@routine
def _leave(seasons: Seasons, season: int, pool: float) -> None:
    place, count = seasons.bin[season], seasons.count[season]
    visits, miss = int(seasons.visits[place]), seasons.total[season] / count
    error, variance = seasons.squares[season] / count, squared(seasons.spread[place])
    if visits == 0:
        error = max(error - miss * miss, 0.0)
    elif visits >= YOUNG_VISITS:
        reach = BIN_CLIP * math.sqrt(variance + pool * (POOL_SHARE + YOUNG_POOL / (visits * visits)))
        miss, error = clip(miss, -reach, reach), min(error, reach * reach)
    seasons.level[place] += learning_rate(visits, WEEKS_REMEMBERED if season == WEEKLY else DAYS_REMEMBERED) * miss
    seasons.spread[place] = math.sqrt(variance + learning_rate(visits, SPREAD_VISITS) * (error - variance))
    seasons.visits[place] = min(visits + 1, 255)
    seasons.count[season], seasons.total[season], seasons.squares[season] = 0, 0.0, 0.0


@routine
def shift_seasons(seasons: Seasons, shift: float) -> None:
    """Move every level, and let it settle afresh: the change may not be the same at all hours."""
    for place in range(FIRST_BIN[-1]):
        if seasons.visits[place]:
            seasons.level[place] += shift
            seasons.spread[place] += ADOPTED_DOUBT * abs(shift)
            seasons.visits[place] = min(seasons.visits[place], YOUNG_VISITS)
    for season in range(_EACH):
        seasons.count[season], seasons.total[season], seasons.squares[season] = 0, 0.0, 0.0


@routine
def doubt_clock(seasons: Seasons, moved: int, turn: float) -> None:
    """The local clock has moved on by this much. A channel may or may not follow it."""
    for season in (DAILY, WEEKLY):
        first, size = FIRST_BIN[season], FIRST_BIN[season + 1] - FIRST_BIN[season]
        for place in range(first, first + size):
            other = first + (place - first - moved * size // length_of(seasons, season)) % size
            if seasons.visits[place] and seasons.visits[other]:
                step = abs(wrap(seasons.level[other] - seasons.level[place], turn))
                seasons.spread[place] = max(seasons.spread[place], CLOCK_DOUBT * step)


@routine
def forget_season(seasons: Seasons, season: int) -> None:
    seasons.count[season], seasons.total[season], seasons.squares[season] = 0, 0.0, 0.0
    for place in range(FIRST_BIN[season], FIRST_BIN[season + 1]):
        seasons.level[place], seasons.spread[place], seasons.visits[place] = 0.0, 0.0, 0
