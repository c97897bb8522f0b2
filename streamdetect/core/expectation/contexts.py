"""What a value should be, and how surely.

Drivers and peers, where they are set, come first. The contexts then compete to explain what those leave: `remainder`.
"""

import math

from streamdetect.core.compiling.elementary import clip, log, squared, wrap
from streamdetect.core.compiling.jit import kernel, routine
from streamdetect.core.compiling.records import Floats
from streamdetect.core.compiling.slicing import part
from streamdetect.core.evidence.views import VALUE
from streamdetect.core.expectation.contest import (
    ALL_CONTEXTS,
    BY_CURVE,
    BY_MODE,
    FIRST_SEASON,
    FLAT,
    is_seasonal,
    record_test,
    surprise,
)
from streamdetect.core.expectation.curves import along, learn_curves
from streamdetect.core.expectation.model import Model
from streamdetect.core.expectation.modes import nearest_mode
from streamdetect.core.expectation.seasons import SEASONS, seasonal, visit
from streamdetect.core.params import (
    CLIP_AT,
    KNOTS,
    LEAST_REMAINDER,
    MODE_REACH,
    PLAIN_SHARE,
    REFERENCE_SHARE,
    USELESS_BAND,
    WIDEST,
)
from streamdetect.core.statistics.window import load
from streamdetect.core.workspace import ChannelScore

_SEASONS = len(SEASONS)


@kernel
def expect(model: Model, score: ChannelScore, turn: float) -> None:
    """Set the score's `level`, `spread` and `residual`. They are NaN while a driver is missing."""
    # The pane follows a lasting shift, so a first day teaches the seasons its true levels.
    value, followed = score.feature[VALUE], load(score.pane, 0).mean - score.turns
    score.base, score.scale, score.remainder, score.explained = 0.0, 1.0, followed, False
    score.mode = -1
    if model.modes.trusted:
        score.nearest_mode, distance = nearest_mode(model.modes, value, model.modes.trusted)
        score.mode = score.nearest_mode if distance < MODE_REACH else -1
        score.remainder = value if score.mode >= 0 else followed  # a rare mode is far out, but no outlier
    if model.referenced:
        _refer(model, score, turn)
    score.context = model.contest.winner
    level, variance = _flat(model, score) if score.context == FLAT else _predict(model, score, score.context, turn)
    if math.isnan(level):
        score.context, (level, variance) = FLAT, _flat(model, score)
    score.level, score.spread = score.base + score.scale * level, max(score.scale * math.sqrt(variance), score.floor)
    score.residual = wrap(value - score.level, turn) / score.spread
    if model.referenced and not score.explained:
        score.level = score.spread = score.residual = math.nan


@routine
def _refer(model: Model, score: ChannelScore, turn: float) -> None:
    score.remainder = math.nan
    if score.signals == model.referenced and model.curves.weight > KNOTS:
        level, variance = along(model.curves, part(score.inputs, 0, score.signals))
        variance += REFERENCE_SHARE * model.gaussians.variance[VALUE]
        # On a steep slope, peers whose clocks are out of step disagree. Their consensus is the last signal.
        wander = model.curves.input_variance[score.signals - 1]
        if score.discord > 0 and wander > 0:
            variance = max(variance, min(squared(score.discord) * model.curves.variance / wander, WIDEST * WIDEST))
        if _is_useless(model, score, variance):
            return
        score.base, score.scale, score.explained = level, max(math.sqrt(variance), score.floor), True
        score.remainder = clip(wrap(score.feature[VALUE] - level, turn) / score.scale, -CLIP_AT, CLIP_AT)


@kernel
def _is_useless(model: Model, score: ChannelScore, variance: float) -> bool:
    """An error code in a signal must not blind the channel. A signal that has been constant may mean anything."""
    departure = score.feature[VALUE] - model.gaussians.centre[VALUE]
    useless = variance > USELESS_BAND**2 * max(model.gaussians.variance[VALUE], departure**2, score.floor**2)
    for signal in range(score.signals):
        useless &= model.curves.input_variance[signal] > 0
    return bool(useless)


@kernel
def _flat(model: Model, score: ChannelScore) -> tuple[float, float]:
    if model.referenced:
        return 0.0, 1.0
    return float(model.gaussians.centre[VALUE]), max(model.gaussians.variance[VALUE], score.floor * score.floor)


@routine
def _predict(model: Model, score: ChannelScore, context: int, turn: float) -> tuple[float, float]:
    """The remainder's level and variance in one context; NaN if it has nothing to say."""
    level, variance, plain = math.nan, math.nan, _flat(model, score)[1]
    if is_seasonal(context):
        season, turn = context - FIRST_SEASON, 0.0 if model.referenced else turn
        pool = model.contest.pool[context] if model.contest.ticks[context] else plain
        level, variance = seasonal(model.seasons, season, score.bins[season], model.history.spacing, pool, turn)
    elif model.referenced:
        return math.nan, math.nan
    elif context == BY_MODE and model.modes.trusted:
        return float(model.modes.level[score.nearest_mode]), squared(model.modes.spread[score.nearest_mode])
    elif context == BY_CURVE and score.signals and not score.referred and model.curves.weight > KNOTS:
        level, variance = along(model.curves, part(score.inputs, 0, score.signals))
    floor = LEAST_REMAINDER if model.referenced else score.floor
    return level, variance + max(PLAIN_SHARE * plain, floor * floor)


@kernel
def learn_seasons(model: Model, score: ChannelScore, turn: float, frozen: bool) -> None:
    for season in range(_SEASONS if not math.isnan(score.remainder) else 0):
        if score.bins[season] >= 0:
            pool, around = model.contest.pool[FIRST_SEASON + season], 0.0 if model.referenced else turn
            visit(model.seasons, season, score.bins[season], score.remainder, pool, around, frozen)


@routine
def test_contexts(model: Model, score: ChannelScore, turn: float, elapsed: float) -> None:
    """Let each context predict this reading, which it has not learned yet."""
    level, plain = _flat(model, score)
    flat = surprise(score.remainder - level, plain)
    for context in range(FIRST_SEASON, ALL_CONTEXTS if not math.isnan(score.remainder) else 0):
        level, variance = _predict(model, score, context, turn)
        if not math.isnan(level):
            miss = wrap(score.remainder - level, 0.0 if model.referenced else turn)
            # The modes are told which of them the value is in, and pay for that.
            told = -log(model.modes.share[score.nearest_mode] + 1e-9) if context == BY_MODE else 0.0
            record_test(model.contest, context, flat - surprise(miss, variance) - told, miss, plain, elapsed)


@routine
def learn_signals(model: Model, score: ChannelScore, turn: float, scratch: Floats) -> None:
    value = score.base + score.scale * score.remainder if score.explained else score.clipped
    learn_curves(model.curves, part(score.inputs, 0, score.signals), value, score.floor, turn, scratch)
