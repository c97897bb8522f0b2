"""A channel's usual level at each time of the day, of the week, and of its own cycle.

A bin learns when the channel leaves it, so a prediction never rests on the visit that it predicts. A season is trusted
only while it predicts clearly better than the channel's plain mean does.
"""

import math

from streamdetect.core.elementary import clip
from streamdetect.core.jit import Record, kernel, record, routine
from streamdetect.core.moments import learning_rate
from streamdetect.core.rules import DAY, WEEK

SEASONS = ("day", "week", "cycle")
DAILY, WEEKLY, CYCLIC = range(len(SEASONS))
DAY_BINS, WEEK_BINS, CYCLE_BINS = 96, 168, 64
FIRST_BIN = (0, DAY_BINS, DAY_BINS + WEEK_BINS, DAY_BINS + WEEK_BINS + CYCLE_BINS)

VISITS_REMEMBERED = 4
REACH = 3.0  # usual errors by which one visit may pull a bin
TRUSTED_BELOW, DOUBTED_ABOVE = 0.7, 0.85  # squared error, as a share of the plain mean's
BINS_TO_TRUST = 24  # visits predicted
ERROR_MEMORY = 2 * WEEK

_EACH = len(SEASONS)
PROFILES = record(
    trusted="i8",  # a bit for each season
    period="i8",  # of the cycle; 0 when there is none
    bin=("i4", _EACH),  # being visited, and the values so far
    count=("i4", _EACH),
    total=("f8", _EACH),
    tested=("i8", _EACH),
    weight=("f8", _EACH),  # fading sums over the values predicted
    error=("f8", _EACH),
    plain_error=("f8", _EACH),
    level=("f4", FIRST_BIN[-1]),
    visits=("u1", FIRST_BIN[-1]),
)


@kernel
def bins_at(profiles: Record, rules: Record, time: int, weekly: int) -> tuple[int, int, int]:
    """For each season; -1 where it is not in use."""
    return (
        weekly // (DAY // DAY_BINS) % DAY_BINS if rules.daily else -1,
        FIRST_BIN[WEEKLY] + weekly // (WEEK // WEEK_BINS) if rules.weekly else -1,
        FIRST_BIN[CYCLIC] + time % profiles.period * CYCLE_BINS // profiles.period if profiles.period else -1,
    )


@kernel
def seasonal_level(profiles: Record, bins: tuple[int, int, int], value: float) -> tuple[float, int]:
    """The nearest to `value` of the trusted seasons' levels, and its season; NaN when there is none.

    A value that any of them explains is ordinary, so last week's incident is not expected back this week.
    """
    level, source = math.nan, 0
    for season in range(_EACH):
        known = profiles.trusted >> season & 1 and bins[season] >= 0 and profiles.visits[bins[season]] > 0
        if known and not abs(value - profiles.level[bins[season]]) >= abs(value - level):
            level, source = float(profiles.level[bins[season]]), season
    return level, source


@kernel
def learn_seasons(profiles: Record, bins: tuple[int, int, int], value: float, mean: float) -> None:
    for season in range(_EACH):
        place = bins[season]
        if place < 0:
            continue
        if place != profiles.bin[season] and profiles.count[season]:
            _leave(profiles, season)
        profiles.bin[season] = place
        profiles.count[season] += 1
        profiles.total[season] += value
        if profiles.visits[place]:
            miss = value - profiles.level[place]
            profiles.weight[season] += 1
            profiles.error[season] += miss * miss
            profiles.plain_error[season] += (value - mean) * (value - mean)


@routine
def _leave(profiles: Record, season: int) -> None:
    place = profiles.bin[season]
    visits, miss = profiles.visits[place], profiles.total[season] / profiles.count[season] - profiles.level[place]
    if visits > 1:
        reach = REACH * math.sqrt(profiles.error[season] / (profiles.weight[season] + 1e-300))
        miss = clip(miss, -reach, reach)
    profiles.level[place] += learning_rate(visits, VISITS_REMEMBERED) * miss
    profiles.visits[place] = min(visits + 1, VISITS_REMEMBERED)
    profiles.tested[season] += visits > 0
    profiles.count[season], profiles.total[season] = 0, 0.0


@routine
def review_seasons(profiles: Record, elapsed: int) -> bool:
    """Decide afresh which seasons to trust. True when one has been added."""
    before, trusted, kept = profiles.trusted, 0, ERROR_MEMORY / (ERROR_MEMORY + elapsed)
    for season in range(_EACH):
        share = DOUBTED_ABOVE if before >> season & 1 else TRUSTED_BELOW
        if profiles.tested[season] >= BINS_TO_TRUST and profiles.error[season] < share * profiles.plain_error[season]:
            trusted |= 1 << season
        profiles.weight[season] *= kept
        profiles.error[season] *= kept
        profiles.plain_error[season] *= kept
    profiles.trusted = trusted
    return bool(trusted & ~before)


@routine
def forget_season(profiles: Record, season: int) -> None:
    profiles.trusted &= ~(1 << season)
    profiles.count[season] = profiles.tested[season] = 0
    profiles.total[season] = profiles.weight[season] = profiles.error[season] = profiles.plain_error[season] = 0.0
    for place in range(FIRST_BIN[season], FIRST_BIN[season + 1]):
        profiles.level[place], profiles.visits[place] = 0.0, 0
