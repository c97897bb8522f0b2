"""What a view saw and expected, in the channel's own units: for the operator's rules, and for explanations."""

import math

from streamdetect.core.cleaning.transforms import restore
from streamdetect.core.compiling.jit import kernel, routine
from streamdetect.core.config import ChannelConfig
from streamdetect.core.evidence.calibration import distance_for
from streamdetect.core.evidence.views import (
    CHANGE,
    CONTEXT,
    COUNTS,
    DENSITY,
    DRIFT,
    DWELL,
    GAP,
    LAGGING,
    LEVELS,
    MEAN,
    RELATION,
    SINGLES,
    SLOPES,
    SPREADS,
    STOPPED,
    VALUE,
    has,
    kind_of,
)
from streamdetect.core.expectation.contest import FLAT
from streamdetect.core.expectation.model import Model
from streamdetect.core.incidents.lifecycle import COLLECTIVE
from streamdetect.core.params import FAR_SIDE, NOISE_BELOW_ZERO, RESIDUAL_CLIP, TINY
from streamdetect.core.units import SECOND
from streamdetect.core.workspace import ChannelScore


@kernel
def kind_seen(score: ChannelScore, view: int) -> int:
    """A shift from an expectation that has no context is not contextual."""
    return COLLECTIVE if has(LAGGING, view) and score.context == FLAT and not score.explained else kind_of(view)


@routine
def seen_and_usual(model: Model, score: ChannelScore, view: int) -> tuple[float, float]:
    """As two modelled levels. A spread or a slope is laid out from the short window's mean."""
    value, middle = score.feature[VALUE], score.feature[MEAN]
    feature, centre = score.feature[view], model.gaussians.centre[view]
    if has(LEVELS, view):
        return feature, centre
    if has(SPREADS, view):
        return middle + math.copysign(feature * feature - centre * centre, score.excursion), middle
    if has(SLOPES, view):
        return middle + feature - centre, middle
    if has(LAGGING, view):  # an average of clipped residuals understates a large departure
        large = score.residual * feature > 0 and abs(score.residual) > RESIDUAL_CLIP
        return score.level + score.spread * (score.residual if large else feature), score.level
    if view in (CONTEXT, STOPPED):
        return score.level + score.spread * score.residual, score.level
    if view == CHANGE:
        return value, value - feature + centre
    if view == DRIFT:
        return middle, middle - feature
    if view == GAP:
        return value, float(model.reservoir.points[score.nearest])
    return value, value - score.misfit if view == RELATION else float(model.gaussians.centre[VALUE])


@routine
def is_unwanted(model: Model, score: ChannelScore, channel_config: ChannelConfig, view: int) -> bool:
    """Whether the departure is in a direction that does not matter, or too small to."""
    if has(COUNTS, view):
        return False
    direction = channel_config.direction
    if direction and has(1 << CHANGE | SPREADS | SLOPES, view) and _is_rebound(model, score, direction):
        return True
    seen, usual = seen_and_usual(model, score, view)
    seen = restore(model.origin + seen, channel_config.exponent)
    usual = restore(model.origin + usual, channel_config.exponent)
    least = max(channel_config.min_deviation, channel_config.min_fraction * abs(usual))
    return bool(direction * (seen - usual) < 0 or abs(seen - usual) < least)


@kernel
def _is_rebound(model: Model, score: ChannelScore, direction: float) -> bool:
    """Whether the channel has lately gone far the way that does not matter. Its return then does not either."""
    up, down = score.highest - model.gaussians.centre[VALUE], model.gaussians.centre[VALUE] - score.lowest
    wanted, other = (up, down) if direction > 0 else (down, up)
    return bool(other > max(wanted, FAR_SIDE * score.deviation[VALUE]))


@routine
def set_band(model: Model, score: ChannelScore, channel_config: ChannelConfig, limit: float) -> None:
    """The values that the score's view would accept if it is abnormal and judges single values; else the narrowest."""
    view, abnormal = score.view_index, score.strength >= limit
    if score.explained or (score.z[CONTEXT] != 0 and abnormal and has(LAGGING | 1 << STOPPED, view)):
        view = CONTEXT
    elif not (abnormal and has(SINGLES, view)):
        view, narrowest = VALUE, math.inf
        for each in (VALUE, CHANGE, CONTEXT):
            width = _reach(model, score, each, 1.0, limit) + _reach(model, score, each, -1.0, limit)
            # The forecast follows a lasting fault, so it is no guide to what was expected in one.
            if width < narrowest and (each == VALUE or score.z[each] != 0) and not (abnormal and each == CHANGE):
                view, narrowest = each, width
    usual, exponent = model.origin + seen_and_usual(model, score, view)[1], channel_config.exponent
    below, above = _reach(model, score, view, -1.0, limit), _reach(model, score, view, 1.0, limit)
    if view == CONTEXT:  # its distances are from the residual's own mean
        lean = model.gaussians.centre[CONTEXT] * score.spread
        below, above = max(below - lean, 0.0), max(above + lean, 0.0)
    score.expected = restore(usual, exponent)
    least = max(channel_config.min_deviation, channel_config.min_fraction * abs(score.expected))
    score.low = min(restore(usual - below, exponent), score.expected - least)
    score.high = max(restore(usual + above, exponent), score.expected + least)
    if math.isinf(above):  # no view of single values is in use
        score.low = score.high = math.nan
    elif channel_config.turn:
        _turn_band(score, channel_config.turn, -channel_config.turn / 2 * (model.resolution.lowest < 0))
    elif exponent and model.resolution.lowest >= -NOISE_BELOW_ZERO * abs(model.resolution.highest):
        lowest = restore(min(model.resolution.lowest, 0.0), exponent)
        score.expected, score.low, score.high = (
            max(score.expected, lowest),
            max(score.low, lowest),
            max(score.high, lowest),
        )


@kernel
def _turn_band(score: ChannelScore, turn: float, start: float) -> None:
    """Into the one turn from `start`. A band that passes its end has a `low` above its `high`."""
    whole = score.high - score.low >= turn
    score.expected = start + (score.expected - start) % turn % turn  # a tiny negative number rounds up to `turn`
    score.low = start if whole else start + (score.low - start) % turn
    score.high = start + turn if whole else start + (score.high - start) % turn


@kernel
def _reach(model: Model, score: ChannelScore, view: int, side: float, limit: float) -> float:
    if view == RELATION:
        return float(score.leeway * limit)
    unit = model.reservoir.radius if view == GAP else score.deviation[VALUE if view == DENSITY else view]
    unit *= score.spread if view == CONTEXT else 1.0
    distance = distance_for(model.calibration, view, 1.0 if view == GAP else side, limit)
    return float(unit * distance) if unit > 1e6 * TINY or math.isinf(distance) else 0.0


@kernel
def feature_in_units(model: Model, feature: float, channel_config: ChannelConfig, view: int) -> float:
    """Levels are restored, and times are seconds. Differences and spreads stay as they are modelled."""
    if has(SPREADS, view):
        return feature * feature
    if view in (DWELL, STOPPED):
        return feature / SECOND
    if not has(LEVELS, view):
        return feature
    level, turn = restore(model.origin + feature, channel_config.exponent), channel_config.turn
    start = -turn / 2 * (model.resolution.lowest < 0)
    return start + (level - start) % turn if turn else level
