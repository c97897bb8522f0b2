"""A pane's features, and the least deviation that each may be judged by."""

import math

from streamdetect.core.compiling.elementary import clip
from streamdetect.core.compiling.jit import kernel, routine
from streamdetect.core.compiling.records import Floats
from streamdetect.core.config import SensorConfig
from streamdetect.core.evidence.views import (
    CHANGE,
    CONTEXT,
    CONTEXT_MEAN,
    LONG_MEAN,
    LONG_MINIMUM,
    LONG_SPREAD,
    MEAN,
    MINIMUM,
    SPREAD,
    USUAL_FEATURES,
    VALUE,
)
from streamdetect.core.expectation.forecast import next_value
from streamdetect.core.expectation.model import Model
from streamdetect.core.expectation.resolution import STEP_SHARE, least_deviation
from streamdetect.core.expectation.seasons import bins_at, seasonal_level
from streamdetect.core.statistics.window import Summary, load, store, windows_with
from streamdetect.core.workspace import ChannelScore

CLIP_AT = 8.0  # deviations; a wilder value enters windows and seasons as this, so an error code soon passes
RESIDUAL_RATE = 0.25
WIDEST = 1e30  # levels are kept in single precision


@kernel
def measure(
    model: Model, score: ChannelScore, panes: Floats, sensor_config: SensorConfig, features: int, time: int, weekly: int
) -> None:
    """The score's pane is replaced by the clipped one, relative to the model's origin."""
    pane, centre, level = load(score.pane, 0), model.gaussians.centre[VALUE], model.forecast.level
    floor = least_deviation(model.resolution, pane.mean, model.origin)
    value = clip(pane.mean - model.origin, -WIDEST, WIDEST)
    reach = CLIP_AT * max(math.sqrt(model.gaussians.variance[VALUE]), floor)
    score.modelled, score.floor, score.clipped = pane.mean, floor, clip(value, centre - reach, centre + reach)
    # The forecast follows a lasting shift, and takes the windows with it.
    pane = _moved(pane, clip(value, min(centre, level) - reach, max(centre, level) + reach), reach)
    store(score.pane, 0, pane)
    short, long = windows_with(model.window, panes, pane)
    bins = bins_at(model.seasons, sensor_config, time, weekly)
    score.bins[0], score.bins[1], score.bins[2] = bins
    seasonal, score.season = seasonal_level(model.seasons, bins, score.clipped)
    score.excursion, score.lowest, score.highest = short.high + short.low - 2 * short.mean, long.low, long.high
    score.feature[VALUE], score.feature[CHANGE] = value, value - next_value(model.forecast)
    score.feature[CONTEXT] = value - seasonal
    score.feature[CONTEXT_MEAN] = model.residual + RESIDUAL_RATE * (score.clipped - seasonal - model.residual)
    score.feature[MEAN], score.feature[LONG_MEAN] = short.mean, long.mean
    score.feature[SPREAD], score.feature[LONG_SPREAD] = _root_spread(short), _root_spread(long)
    for view in range(USUAL_FEATURES):
        score.deviation[view] = floor
    score.deviation[SPREAD] = score.deviation[LONG_SPREAD] = STEP_SHARE * math.sqrt(floor)
    if features > USUAL_FEATURES:
        _measure_more(score, MINIMUM, short, floor)
        _measure_more(score, LONG_MINIMUM, long, floor)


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
def _measure_more(score: ChannelScore, first: int, window: Summary, floor: float) -> None:
    """The minimum, maximum, slope and count. The slope is the rise over the window's whole length."""
    rise = window.products * math.sqrt(12 / (window.at_squares * window.size)) if window.at_squares > 0 else math.nan
    for offset, feature in enumerate((window.low, window.high, rise, window.size)):
        score.feature[first + offset], score.deviation[first + offset] = feature, floor if offset < 3 else STEP_SHARE
