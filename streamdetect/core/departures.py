"""What a view saw and expected, in the channel's own units: for the operator's rules, and for explanations."""

import math

from streamdetect.core.calibration import distance_for
from streamdetect.core.intake import restore
from streamdetect.core.jit import Record, kernel, routine
from streamdetect.core.views import (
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

FAR = 5.0  # deviations

_SPREADS = 1 << SPREAD | 1 << LONG_SPREAD
_SLOPES = 1 << SLOPE | 1 << LONG_SLOPE
_COUNTS = 1 << COUNT | 1 << LONG_COUNT


@routine
def seen_and_usual(model: Record, look: Record, view: int) -> tuple[float, float]:
    """As two modelled levels. A spread or a slope is laid out from the short window's mean."""
    value, middle = look.feature[VALUE], look.feature[MEAN]
    if view == GAP:
        return value, float(model.reservoir.points[look.nearest])
    if view == RELATION:
        return value, value - look.misfit
    view = VALUE if view >= DENSITY else view
    feature, centre = look.feature[view], model.gaussians.centre[view]
    if view <= CONTEXT_MEAN:
        seen = look.tamed if view == CONTEXT_MEAN else value
        return seen, seen - feature + centre
    if 1 << view & _SPREADS:
        return middle + math.copysign(feature * feature - centre * centre, look.excursion), middle
    return (middle + feature - centre, middle) if 1 << view & _SLOPES else (feature, centre)


@routine
def is_unwanted(model: Record, look: Record, rules: Record, view: int) -> bool:
    """Whether the departure is in a direction that does not matter, or too small to."""
    if 1 << view & _COUNTS:
        return False
    if rules.direction and 1 << view & (1 << CHANGE | _SPREADS | _SLOPES) and _is_rebound(model, look, rules.direction):
        return True
    seen, usual = seen_and_usual(model, look, view)
    seen, usual = restore(model.origin + seen, rules.exponent), restore(model.origin + usual, rules.exponent)
    least = max(rules.min_deviation, rules.min_fraction * abs(usual))
    return bool(rules.direction * (seen - usual) < 0 or abs(seen - usual) < least)


@kernel
def _is_rebound(model: Record, look: Record, direction: float) -> bool:
    """Whether the channel has lately gone far the way that does not matter. Its return then does not either."""
    up, down = look.highest - model.gaussians.centre[VALUE], model.gaussians.centre[VALUE] - look.lowest
    wanted, other = (up, down) if direction > 0 else (down, up)
    return bool(other > max(wanted, FAR * look.deviation[VALUE]))


@routine
def set_band(model: Record, look: Record, rules: Record, limit: float) -> None:
    """The values that the look's view would accept if it is abnormal and judges single values; else the narrowest."""
    view, abnormal = look.lens, look.strength >= limit
    if not (abnormal and (view <= CONTEXT_MEAN or DENSITY <= view <= RELATION)):
        view, narrowest = VALUE, math.inf
        for each in range(CONTEXT + 1):
            width = _reach(model, look, each, 1.0, limit) + _reach(model, look, each, -1.0, limit)
            # The forecast follows a lasting fault, so it is no guide to what was expected in one.
            if width < narrowest and (each == VALUE or look.z[each] != 0) and not (abnormal and each == CHANGE):
                view, narrowest = each, width
    usual = model.origin + seen_and_usual(model, look, CONTEXT if view == CONTEXT_MEAN else view)[1]
    look.expected = restore(usual, rules.exponent)
    least = max(rules.min_deviation, rules.min_fraction * abs(look.expected))
    look.low = min(restore(usual - _reach(model, look, view, -1.0, limit), rules.exponent), look.expected - least)
    look.high = max(restore(usual + _reach(model, look, view, 1.0, limit), rules.exponent), look.expected + least)
    if math.isinf(_reach(model, look, view, 1.0, limit)):  # no view of single values is in use
        look.low = look.high = math.nan


@kernel
def _reach(model: Record, look: Record, view: int, side: float, limit: float) -> float:
    if view == RELATION:
        return float(look.leeway * limit)
    unit = model.reservoir.radius if view == GAP else look.deviation[VALUE if view == DENSITY else view]
    return float(unit * distance_for(model.calibration, view, 1.0 if view == GAP else side, limit))


@kernel
def feature_in_units(model: Record, feature: float, rules: Record, view: int) -> float:
    """Levels are restored. Differences and spreads stay as they are modelled, which a transform changes."""
    if 1 << view & _SPREADS:
        return feature * feature
    is_level = view == VALUE or (MEAN <= view < DENSITY and not 1 << view & (_SLOPES | _COUNTS))
    return restore(model.origin + feature, rules.exponent) if is_level else feature
