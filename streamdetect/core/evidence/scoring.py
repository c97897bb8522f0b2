"""How unusual each view finds one channel's pane. Nothing here changes the model."""

import math

from streamdetect.core.compiling.elementary import clip
from streamdetect.core.compiling.jit import kernel, routine
from streamdetect.core.compiling.records import Floats
from streamdetect.core.config import ChannelConfig, SensorConfig
from streamdetect.core.evidence.calibration import strength_of, strongest
from streamdetect.core.evidence.departures import is_unwanted
from streamdetect.core.evidence.views import (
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
from streamdetect.core.expectation.gaussians import FARTHEST, standardise
from streamdetect.core.expectation.initial_samples import INITIAL_SAMPLES
from streamdetect.core.expectation.model import Model
from streamdetect.core.expectation.novelty import is_another_mode, nearest_point, novelty
from streamdetect.core.workspace import ChannelScore

CONFIRMED = 3.0  # a long window counts up to this many times the short one, so it does not report what is over
EXPLAINED = 1.5  # a change counts up to this many times the departure from the season
CLEARER = 2.0  # times the value's strength, from which its change is the better explanation
FAR_OUT = 3.0  # deviations; nearer values could not alarm through their density, which is costly
OTHER_LEVEL, OTHER_JUMP = 4.0, 6.0  # deviations from which a value may belong to another mode


@kernel
def set_distances(
    model: Model, score: ChannelScore, sensor_config: SensorConfig, features: int, in_incident: bool, scratch: Floats
) -> None:
    """The score's features must have been measured."""
    z, value, learned = score.z, score.feature[VALUE], sensor_config.warm_up - INITIAL_SAMPLES
    standardise(model.gaussians, score, 0, features, learned if model.count >= sensor_config.warm_up else math.inf)
    score.gap, score.nearest = nearest_point(model.reservoir, value, scratch)
    # A value that is merely the most extreme so far is no anomaly, unless the Gaussian too finds it far out.
    new = novelty(model.reservoir, score.gap, sensor_config.epanechnikov, scratch) if abs(z[VALUE]) > FAR_OUT else 0.0
    score.feature[DENSITY], score.feature[GAP] = new, score.gap
    z[DENSITY] = clip(z[VALUE], -new, new)
    z[GAP] = min(score.gap / model.reservoir.radius, FARTHEST) if model.count >= sensor_config.warm_up else 0.0
    z[LONG_MEAN], z[LONG_SPREAD] = _confirmed(z[LONG_MEAN], z[MEAN]), _confirmed(z[LONG_SPREAD], z[SPREAD])
    z[SPREAD] = max(z[SPREAD], 0.0)  # a short calm is left to `stuck` and the long window
    if z[CONTEXT] != 0:
        z[CHANGE] = clip(z[CHANGE], -EXPLAINED * abs(z[CONTEXT]), EXPLAINED * abs(z[CONTEXT]))
    far = abs(z[VALUE]) > OTHER_LEVEL or abs(z[CHANGE]) > OTHER_JUMP
    # A lasting fault must not pass for a mode just because it has lasted.
    score.switched = far and (model.switching > 0 or not in_incident) and _has_switched(model, score)
    if score.switched or model.switching:
        z[VALUE] = z[CHANGE] = 0.0
        for view in range(MEAN, features):
            z[view] = 0.0


@kernel
def _confirmed(long: float, short: float) -> float:
    return clip(long, min(CONFIRMED * short, 0.0), max(CONFIRMED * short, 0.0))


@routine
def _has_switched(model: Model, score: ChannelScore) -> bool:
    before = model.forecast.level if abs(score.z[CHANGE]) > OTHER_JUMP else model.gaussians.centre[VALUE]
    return is_another_mode(model.reservoir, score.feature[VALUE], before)


@kernel
def set_strength(model: Model, score: ChannelScore, channel_config: ChannelConfig, limit: float) -> None:
    score.view_index = VALUE
    score.strength = max(
        strength_of(model.calibration, VALUE, score.z[VALUE]),
        strongest(model.calibration, score.z, 0, channel_config.features),
        strongest(model.calibration, score.z, DENSITY, RELATION),
    )
    if (
        score.strength >= limit
        or channel_config.direction
        or channel_config.min_deviation
        or channel_config.min_fraction
    ):
        _choose_view(model, score, channel_config, limit)


@routine
def _choose_view(model: Model, score: ChannelScore, channel_config: ChannelConfig, limit: float) -> None:
    """Apply the operator's rules, and speak through the first, and so plainest, abnormal view of the gravest kind."""
    score.strength, score.unwanted, gravest, chosen = 0.0, is_unwanted(model, score, channel_config, CHANGE), -1, 0.0
    for view in range(RELATION):
        strength = strength_of(model.calibration, view, score.z[view]) if channel_config.views >> view & 1 else 0.0
        if strength > 0 and not is_unwanted(model, score, channel_config, view):
            score.strength = max(score.strength, strength)
            if strength >= limit and (kind_of(view) > gravest or (view == CHANGE and strength > CLEARER * chosen)):
                score.view_index, gravest, chosen = view, kind_of(view), strength
