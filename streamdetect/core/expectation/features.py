"""A pane's features, and the least deviation that each may be judged by."""

import math

from streamdetect.core.compiling.elementary import clip, wrap
from streamdetect.core.compiling.jit import kernel, routine
from streamdetect.core.compiling.records import Floats
from streamdetect.core.config import ChannelConfig
from streamdetect.core.evidence.views import (
    CHANGE,
    CONTEXT,
    LONG_EXTRAS,
    LONG_MEAN,
    LONG_SPREAD,
    MEAN,
    OPTIONAL,
    SCALES,
    SHORT_EXTRAS,
    SPREAD,
    USUAL_FEATURES,
    VALUE,
)
from streamdetect.core.expectation.contest import FLAT
from streamdetect.core.expectation.contexts import expect
from streamdetect.core.expectation.forecast import next_value
from streamdetect.core.expectation.model import Model
from streamdetect.core.expectation.resolution import least_deviation
from streamdetect.core.params import (
    CLIP_AT,
    LEAST_CHANGE,
    LEAST_RESIDUAL,
    LEAST_SHIFT,
    LEAST_SPREAD,
    LONG_GAP,
    RESIDUAL_CLIP,
    SCALE_RATES,
    SCALE_TIMES,
    SHIFT_NOISE,
    STEP_SHARE,
    WIDEST,
)
from streamdetect.core.statistics.window import Summary, load, store, windows_with
from streamdetect.core.workspace import ChannelScore


@kernel
def measure(model: Model, score: ChannelScore, panes: Floats, channel_config: ChannelConfig) -> None:
    """The score's pane is replaced by the clipped one, relative to the model's origin."""
    pane, centre, level = load(score.pane, 0), model.gaussians.centre[VALUE], model.forecast.level
    floor, turn = least_deviation(model.resolution, pane.mean, model.origin), channel_config.turn
    value = followed = clip(pane.mean - model.origin, -WIDEST, WIDEST)
    if turn:  # windows and the forecast follow an angle round and round; levels stay within half a turn of the centre
        value, followed = centre + wrap(value - centre, turn), level + wrap(value - level, turn)
    deviation = max(math.sqrt(model.gaussians.variance[VALUE]), floor)
    reach, score.turns = CLIP_AT * deviation, followed - value
    score.modelled, score.floor, score.clipped = pane.mean, floor, clip(value, centre - reach, centre + reach)
    # The forecast follows a lasting shift, and takes the windows with it.
    centre += score.turns
    pane = _moved(pane, clip(followed, min(centre, level) - reach, max(centre, level) + reach), reach)
    store(score.pane, 0, pane)
    short, long = windows_with(model.window, panes, pane)
    score.excursion = short.high + short.low - 2 * short.mean
    score.lowest, score.highest = long.low - score.turns, long.high - score.turns
    score.feature[VALUE], score.feature[CHANGE] = value, followed - next_value(model.forecast)
    score.feature[MEAN], score.feature[LONG_MEAN] = short.mean - score.turns, long.mean - score.turns
    score.feature[SPREAD], score.feature[LONG_SPREAD] = _root_spread(short), _root_spread(long)
    score.deviation[VALUE] = score.deviation[MEAN] = score.deviation[LONG_MEAN] = floor
    score.deviation[CHANGE] = max(floor, LEAST_CHANGE * deviation)
    if score.spacings > LONG_GAP:  # a change grows with time as a random walk does, up to the channel's whole range
        walked = max(model.gaussians.variance[CHANGE], score.deviation[CHANGE] ** 2) * score.spacings / LONG_GAP
        score.deviation[CHANGE] = math.sqrt(min(walked, 2 * deviation * deviation))
    score.deviation[SPREAD] = STEP_SHARE * math.sqrt(max(floor, LEAST_SPREAD * deviation))
    score.deviation[LONG_SPREAD] = score.deviation[SPREAD]
    for spare in range(OPTIONAL[0], USUAL_FEATURES):
        score.feature[spare] = math.nan
    if channel_config.features > USUAL_FEATURES:
        _measure_more(score, SHORT_EXTRAS, short, floor)
        _measure_more(score, LONG_EXTRAS, long, floor)
    expect(model, score, turn)
    _measure_residual(model, score)


@kernel
def _measure_residual(model: Model, score: ChannelScore) -> None:
    """In the flat context the residual is the value itself, and only its averages say something new."""
    score.feature[CONTEXT] = score.residual if score.context != FLAT or score.explained else math.nan
    score.deviation[CONTEXT], clipped = LEAST_RESIDUAL, clip(score.residual, -RESIDUAL_CLIP, RESIDUAL_CLIP)
    for scale in range(len(SCALES)):
        rate, before = min(score.elapsed / SCALE_TIMES[scale], SCALE_RATES[scale]), model.shifts[scale]
        score.feature[SCALES[scale]] = math.nan if math.isnan(score.residual) else before + rate * (clipped - before)
        score.deviation[SCALES[scale]] = max(LEAST_SHIFT, SHIFT_NOISE * math.sqrt(rate / 2))


@kernel
def _moved(pane: Summary, mean: float, reach: float) -> Summary:
    """`reach` is for the pane's mean; its readings scatter more widely."""
    if pane.size == 1:
        return Summary(1.0, mean, 0.0, mean, mean, pane.at, 0.0, 0.0)
    reach *= math.sqrt(pane.size)
    squares = min(pane.squares, pane.size * reach * reach)
    low, high = mean - min(pane.mean - pane.low, reach), mean + min(pane.high - pane.mean, reach)
    products = pane.products if squares == pane.squares else 0.0
    return Summary(pane.size, mean, squares, low, high, pane.at, pane.at_squares, products)


@kernel
def _root_spread(window: Summary) -> float:
    """The root of a standard deviation is far nearer to Gaussian than the deviation is."""
    return math.sqrt(math.sqrt(window.squares / window.size))


@routine
def _measure_more(score: ChannelScore, views: tuple[int, ...], window: Summary, floor: float) -> None:
    """The minimum, maximum, slope and count. The slope is the rise over the window's whole length."""
    rise = window.products * math.sqrt(12 / (window.at_squares * window.size)) if window.at_squares > 0 else math.nan
    for index, feature in enumerate((window.low - score.turns, window.high - score.turns, rise, window.size)):
        score.feature[views[index]], score.deviation[views[index]] = feature, floor if index < 3 else STEP_SHARE
