"""What a view saw and expected, in the channel's own units: for the operator's rules, and for explanations."""

import math

from streamdetect.core.cleaning.transforms import restore
from streamdetect.core.compiling.jit import kernel, routine
from streamdetect.core.config import ChannelConfig
from streamdetect.core.evidence.calibration import distance_for
from streamdetect.core.evidence.views import (
    CHANGE,
    CONTEXT,
    CONTEXT_MEAN,
    COUNT,
    DENSITY,
    GAP,
    LONG_COUNT,
    LONG_SLOPE,
    LONG_SPREAD,
    MEAN,
    RELATION,
    SLOPE,
    SPREAD,
    VALUE,
)
from streamdetect.core.expectation.model import Model
from streamdetect.core.workspace import ChannelScore

FAR = 5.0  # deviations

_SPREADS = 1 << SPREAD | 1 << LONG_SPREAD
_SLOPES = 1 << SLOPE | 1 << LONG_SLOPE
_COUNTS = 1 << COUNT | 1 << LONG_COUNT


@routine
def seen_and_usual(model: Model, score: ChannelScore, view: int) -> tuple[float, float]:
    """As two modelled levels. A spread or a slope is laid out from the short window's mean."""
    value, middle = score.feature[VALUE], score.feature[MEAN]
    if view == GAP:
        return value, float(model.reservoir.points[score.nearest])
    if view == RELATION:
        return value, value - score.misfit
    view = VALUE if view >= DENSITY else view
    feature, centre = score.feature[view], model.gaussians.centre[view]
    if view <= CONTEXT_MEAN:
        seen = score.clipped if view == CONTEXT_MEAN else value
        return seen, seen - feature + centre
    if 1 << view & _SPREADS:
        return middle + math.copysign(feature * feature - centre * centre, score.excursion), middle
    return (middle + feature - centre, middle) if 1 << view & _SLOPES else (feature, centre)


@routine
def is_unwanted(model: Model, score: ChannelScore, channel_config: ChannelConfig, view: int) -> bool:
    """Whether the departure is in a direction that does not matter, or too small to."""
    if 1 << view & _COUNTS:
        return False
    if (
        channel_config.direction
        and 1 << view & (1 << CHANGE | _SPREADS | _SLOPES)
        and _is_rebound(model, score, channel_config.direction)
    ):
        return True
    seen, usual = seen_and_usual(model, score, view)
    seen = restore(model.origin + seen, channel_config.exponent)
    usual = restore(model.origin + usual, channel_config.exponent)
    least = max(channel_config.min_deviation, channel_config.min_fraction * abs(usual))
    return bool(channel_config.direction * (seen - usual) < 0 or abs(seen - usual) < least)


@kernel
def _is_rebound(model: Model, score: ChannelScore, direction: float) -> bool:
    """Whether the channel has lately gone far the way that does not matter. Its return then does not either."""
    up, down = score.highest - model.gaussians.centre[VALUE], model.gaussians.centre[VALUE] - score.lowest
    wanted, other = (up, down) if direction > 0 else (down, up)
    return bool(other > max(wanted, FAR * score.deviation[VALUE]))


@routine
def set_band(model: Model, score: ChannelScore, channel_config: ChannelConfig, limit: float) -> None:
    """The values that the score's view would accept if it is abnormal and judges single values; else the narrowest."""
    view, abnormal = score.view_index, score.strength >= limit
    if not (abnormal and (view <= CONTEXT_MEAN or DENSITY <= view <= RELATION)):
        view, narrowest = VALUE, math.inf
        for each in range(CONTEXT + 1):
            width = _reach(model, score, each, 1.0, limit) + _reach(model, score, each, -1.0, limit)
            # The forecast follows a lasting fault, so it is no guide to what was expected in one.
            if width < narrowest and (each == VALUE or score.z[each] != 0) and not (abnormal and each == CHANGE):
                view, narrowest = each, width
    usual = model.origin + seen_and_usual(model, score, CONTEXT if view == CONTEXT_MEAN else view)[1]
    score.expected = restore(usual, channel_config.exponent)
    least = max(channel_config.min_deviation, channel_config.min_fraction * abs(score.expected))
    score.low = min(
        restore(usual - _reach(model, score, view, -1.0, limit), channel_config.exponent), score.expected - least
    )
    score.high = max(
        restore(usual + _reach(model, score, view, 1.0, limit), channel_config.exponent), score.expected + least
    )
    if math.isinf(_reach(model, score, view, 1.0, limit)):  # no view of single values is in use
        score.low = score.high = math.nan


@kernel
def _reach(model: Model, score: ChannelScore, view: int, side: float, limit: float) -> float:
    if view == RELATION:
        return float(score.leeway * limit)
    unit = model.reservoir.radius if view == GAP else score.deviation[VALUE if view == DENSITY else view]
    return float(unit * distance_for(model.calibration, view, 1.0 if view == GAP else side, limit))


@kernel
def feature_in_units(model: Model, feature: float, channel_config: ChannelConfig, view: int) -> float:
    """Levels are restored. Differences and spreads stay as they are modelled, which a transform changes."""
    if 1 << view & _SPREADS:
        return feature * feature
    is_level = view == VALUE or (MEAN <= view < DENSITY and not 1 << view & (_SLOPES | _COUNTS))
    return restore(model.origin + feature, channel_config.exponent) if is_level else feature
