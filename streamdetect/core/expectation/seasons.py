"""A channel's usual level at each time of the day, of the week, and of its own cycle.

A bin learns when the channel leaves it, so a prediction never rests on the visit that it predicts. A season is trusted
only while it predicts clearly better than the channel's plain mean does.
"""

import math
from typing import Annotated

from streamdetect.core.compiling.elementary import clip
from streamdetect.core.compiling.jit import kernel, routine
from streamdetect.core.compiling.records import Below, Bytes, Floats, Floats32, Ints, Ints32, Record, Within
from streamdetect.core.config import SensorConfig
from streamdetect.core.statistics.welford import learning_rate
from streamdetect.core.units import DAY, LAST_TIME, WEEK

SEASONS = ("day", "week", "cycle")
DAILY, WEEKLY, CYCLIC = range(len(SEASONS))
DAY_BINS, WEEK_BINS, CYCLE_BINS = 96, 168, 64
FIRST_BIN = (0, DAY_BINS, DAY_BINS + WEEK_BINS, DAY_BINS + WEEK_BINS + CYCLE_BINS)

VISITS_REMEMBERED = 4
MAX_BIN_PULL = 3.0  # usual errors by which one visit may pull a bin
TRUSTED_BELOW, DOUBTED_ABOVE = 0.7, 0.85  # squared error, as a share of the plain mean's
BINS_TO_TRUST = 24  # visits predicted
ERROR_MEMORY = 2 * WEEK

_EACH = len(SEASONS)


class Seasons(Record):
    trusted: int  # a bit for each season
    period: Annotated[int, Within(0, 2 * LAST_TIME)]  # of the cycle; 0 when there is none
    bin: Annotated[Ints32, _EACH, Below(FIRST_BIN[-1])]  # being visited, and the values so far
    count: Annotated[Ints32, _EACH]
    total: Annotated[Floats, _EACH]
    tested: Annotated[Ints, _EACH]
    weight: Annotated[Floats, _EACH]  # fading sums over the values predicted
    error: Annotated[Floats, _EACH]
    plain_error: Annotated[Floats, _EACH]
    level: Annotated[Floats32, FIRST_BIN[-1]]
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
def seasonal_level(seasons: Seasons, bins: tuple[int, int, int], value: float) -> tuple[float, int]:
    """The nearest to `value` of the trusted seasons' levels, and its season; NaN when there is none.

    A value that any of them explains is ordinary, so last week's incident is not expected back this week.
    """
    level, source = math.nan, 0
    for season in range(_EACH):
        known = seasons.trusted >> season & 1 and bins[season] >= 0 and seasons.visits[bins[season]] > 0
        if known and not abs(value - seasons.level[bins[season]]) >= abs(value - level):
            level, source = float(seasons.level[bins[season]]), season
    return level, source


@kernel
def learn_seasons(seasons: Seasons, bins: tuple[int, int, int], value: float, mean: float) -> None:
    for season in range(_EACH):
        place = bins[season]
        if place < 0:
            continue
        if place != seasons.bin[season] and seasons.count[season]:
            _leave(seasons, season)
        seasons.bin[season] = place
        seasons.count[season] += 1
        seasons.total[season] += value
        if seasons.visits[place]:
            miss = value - seasons.level[place]
            seasons.weight[season] += 1
            seasons.error[season] += miss * miss
            seasons.plain_error[season] += (value - mean) * (value - mean)


@routine
def _leave(seasons: Seasons, season: int) -> None:
    place = seasons.bin[season]
    visits, miss = seasons.visits[place], seasons.total[season] / seasons.count[season] - seasons.level[place]
    if visits > 1:
        reach = MAX_BIN_PULL * math.sqrt(seasons.error[season] / (seasons.weight[season] + 1e-300))
        miss = clip(miss, -reach, reach)
    seasons.level[place] += learning_rate(visits, VISITS_REMEMBERED) * miss
    seasons.visits[place] = min(visits + 1, VISITS_REMEMBERED)
    seasons.tested[season] += visits > 0
    seasons.count[season], seasons.total[season] = 0, 0.0


@routine
def review_seasons(seasons: Seasons, elapsed: int) -> bool:
    """Decide afresh which seasons to trust. True when one has been added."""
    before, trusted, kept = seasons.trusted, 0, ERROR_MEMORY / (ERROR_MEMORY + elapsed)
    for season in range(_EACH):
        share = DOUBTED_ABOVE if before >> season & 1 else TRUSTED_BELOW
        if seasons.tested[season] >= BINS_TO_TRUST and seasons.error[season] < share * seasons.plain_error[season]:
            trusted |= 1 << season
        seasons.weight[season] *= kept
        seasons.error[season] *= kept
        seasons.plain_error[season] *= kept
    seasons.trusted = trusted
    return bool(trusted & ~before)


@routine
def forget_season(seasons: Seasons, season: int) -> None:
    seasons.trusted &= ~(1 << season)
    seasons.count[season] = seasons.tested[season] = 0
    seasons.total[season] = seasons.weight[season] = seasons.error[season] = seasons.plain_error[season] = 0.0
    for place in range(FIRST_BIN[season], FIRST_BIN[season + 1]):
        seasons.level[place], seasons.visits[place] = 0.0, 0
