"""Which context predicts a channel best, by its recent likelihood. That one gives the expectation."""

from typing import Annotated

from streamdetect.core.compiling.elementary import clip, log
from streamdetect.core.compiling.jit import kernel, routine
from streamdetect.core.compiling.records import Below, Floats, Int32, Ints32, Record
from streamdetect.core.expectation.seasons import DAILY, SEASONS, WEEKLY
from streamdetect.core.params import (
    CONTEST_MEMORY,
    CURVE_GAIN,
    FAIR_TEST,
    LEAST_GAIN,
    MODES_WORTH,
    MOST_GAIN,
    POOL_CLIP,
    SWITCH_MARGIN,
    TICKS_TO_TRUST,
)
from streamdetect.core.units import DAY, WEEK

CONTEXTS = ("flat", *SEASONS, "modes", "curve")
FLAT, FIRST_SEASON, BY_MODE, BY_CURVE = map(CONTEXTS.index, ("flat", SEASONS[0], "modes", "curve"))
ALL_CONTEXTS = len(CONTEXTS)


class Contest(Record):
    winner: Annotated[Int32, Below(ALL_CONTEXTS)]
    ticks: Annotated[Ints32, ALL_CONTEXTS]
    tested: Annotated[Floats, ALL_CONTEXTS]  # for how long
    gain: Annotated[Floats, ALL_CONTEXTS]  # in log likelihood, over the flat context
    pool: Annotated[Floats, ALL_CONTEXTS]  # the mean squared miss


@kernel
def is_seasonal(context: int) -> bool:
    return FIRST_SEASON <= context < FIRST_SEASON + len(SEASONS)


@kernel
def surprise(miss: float, variance: float) -> float:
    """The negative log likelihood under Student's t with four degrees, so that a few wild misses decide nothing."""
    tail = 1 + min(miss * miss / (4 * variance), 1e6)
    return log(variance * tail * tail * tail * tail * tail) / 2


@kernel
def record_test(contest: Contest, context: int, gain: float, miss: float, plain: float, elapsed: float) -> None:
    """`plain` is the flat context's variance."""
    contest.ticks[context] = min(contest.ticks[context] + 1, TICKS_TO_TRUST)
    contest.tested[context] += elapsed
    # The first tests, of a context that knew little, count least.
    rate = min(elapsed / min(contest.tested[context] / 2, CONTEST_MEMORY), 0.5)
    pool = contest.pool[context] if contest.ticks[context] > 1 else plain
    contest.gain[context] += rate * (clip(gain, -MOST_GAIN, MOST_GAIN) - contest.gain[context])
    contest.pool[context] = pool + rate * (min(miss * miss, POOL_CLIP * POOL_CLIP * pool + plain / 100) - pool)


@routine
def best_context(contest: Contest, eligible: int, age: float) -> int:
    """Of the set `eligible`. The winner so far has a margin, since a change restarts the slow views."""
    best, most = FLAT, SWITCH_MARGIN * (contest.winner == FLAT)
    for context in range(FIRST_SEASON, ALL_CONTEXTS):
        gain = contest.gain[context] - (CURVE_GAIN if context == BY_CURVE else LEAST_GAIN)
        gain *= MODES_WORTH if context == BY_MODE else 1.0
        gain += SWITCH_MARGIN * (context == contest.winner)
        fair = FAIR_TEST * (
            WEEK if context == FIRST_SEASON + WEEKLY else DAY if context == FIRST_SEASON + DAILY else min(DAY, age / 4)
        )
        tested = contest.ticks[context] >= TICKS_TO_TRUST and (
            contest.tested[context] >= fair or context == contest.winner
        )
        if eligible >> context & 1 and tested and gain > most:
            best, most = context, gain
    return best


@kernel
def withdraw(contest: Contest, context: int) -> None:
    contest.ticks[context], contest.tested[context], contest.gain[context], contest.pool[context] = 0, 0.0, 0.0, 0.0
