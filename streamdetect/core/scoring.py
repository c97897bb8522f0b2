"""How unusual each view finds one channel's pane. Nothing here changes the model."""

import math

from streamdetect.core.calibration import strength_of, strongest
from streamdetect.core.departures import is_unwanted
from streamdetect.core.elementary import clip
from streamdetect.core.gaussians import FARTHEST, standardise
from streamdetect.core.jit import Floats, Record, kernel, routine
from streamdetect.core.novelty import is_another_mode, nearest_point, novelty
from streamdetect.core.opening import OPENING
from streamdetect.core.views import (
    CHANGE,
    CONTEXT,
    DENSITY,
    GAP,
    LONG_MEAN,
    LONG_SPREAD,
    MEAN,
    RELATION,
    SPREAD,
    VALUE,
    kind_of,
)

CONFIRMED = 3.0  # a long window counts up to this many times the short one, so it does not report what is over
EXPLAINED = 1.5  # a change counts up to this many times the departure from the season
CLEARER = 2.0  # times the value's strength, from which its change is the better explanation
FAR_OUT = 3.0  # deviations; nearer values could not alarm through their density, which is costly
OTHER_LEVEL, OTHER_JUMP = 4.0, 6.0  # deviations from which a value may belong to another mode


@kernel
def set_distances(
    model: Record, look: Record, rules: Record, features: int, in_incident: bool, scratch: Floats
) -> None:
    """The look's features must have been measured."""
    z, value, learned = look.z, look.feature[VALUE], rules.warm_up - OPENING
    standardise(model.gaussians, look, 0, features, learned if model.count >= rules.warm_up else math.inf)
    look.gap, look.nearest = nearest_point(model.reservoir, value, scratch)
    # A value that is merely the most extreme so far is no anomaly, unless the Gaussian too finds it far out.
    new = novelty(model.reservoir, look.gap, rules.epanechnikov, scratch) if abs(z[VALUE]) > FAR_OUT else 0.0
    look.feature[DENSITY], look.feature[GAP] = new, look.gap
    z[DENSITY] = clip(z[VALUE], -new, new)
    z[GAP] = min(look.gap / model.reservoir.radius, FARTHEST) if model.count >= rules.warm_up else 0.0
    z[LONG_MEAN], z[LONG_SPREAD] = _confirmed(z[LONG_MEAN], z[MEAN]), _confirmed(z[LONG_SPREAD], z[SPREAD])
    z[SPREAD] = max(z[SPREAD], 0.0)  # a short calm is left to `stuck` and the long window
    if z[CONTEXT] != 0:
        z[CHANGE] = clip(z[CHANGE], -EXPLAINED * abs(z[CONTEXT]), EXPLAINED * abs(z[CONTEXT]))
    far = abs(z[VALUE]) > OTHER_LEVEL or abs(z[CHANGE]) > OTHER_JUMP
    # A lasting fault must not pass for a mode just because it has lasted.
    look.switched = far and (model.switching > 0 or not in_incident) and _has_switched(model, look)
    if look.switched or model.switching:
        z[VALUE] = z[CHANGE] = 0.0
        for view in range(MEAN, features):
            z[view] = 0.0


@kernel
def _confirmed(long: float, short: float) -> float:
    return clip(long, min(CONFIRMED * short, 0.0), max(CONFIRMED * short, 0.0))


@routine
def _has_switched(model: Record, look: Record) -> bool:
    before = model.forecast.level if abs(look.z[CHANGE]) > OTHER_JUMP else model.gaussians.centre[VALUE]
    return is_another_mode(model.reservoir, look.feature[VALUE], before)


@kernel
def set_strength(model: Record, look: Record, rules: Record, limit: float) -> None:
    look.lens, look.strength = (
        VALUE,
        max(
            strength_of(model.calibration, VALUE, look.z[VALUE]),
            strongest(model.calibration, look.z, 0, rules.features),
            strongest(model.calibration, look.z, DENSITY, RELATION),
        ),
    )
    if look.strength >= limit or rules.direction or rules.min_deviation or rules.min_fraction:
        _choose_view(model, look, rules, limit)


@routine
def _choose_view(model: Record, look: Record, rules: Record, limit: float) -> None:
    """Apply the operator's rules, and speak through the first, and so plainest, abnormal view of the gravest kind."""
    look.strength, look.unwanted, gravest, chosen = 0.0, is_unwanted(model, look, rules, CHANGE), -1, 0.0
    for view in range(RELATION):
        strength = strength_of(model.calibration, view, look.z[view]) if rules.views >> view & 1 else 0.0
        if strength > 0 and not is_unwanted(model, look, rules, view):
            look.strength = max(look.strength, strength)
            if strength >= limit and (kind_of(view) > gravest or (view == CHANGE and strength > CLEARER * chosen)):
                look.lens, gravest, chosen = view, kind_of(view), strength
