"""How unusual each view finds one channel's pane. Nothing here changes the model."""

import math

from streamdetect.core.compiling.elementary import clip
from streamdetect.core.compiling.jit import kernel, routine
from streamdetect.core.compiling.records import Floats
from streamdetect.core.config import ChannelConfig, SensorConfig
from streamdetect.core.evidence.calibration import farthest, novel_share, strength_of, strongest
from streamdetect.core.evidence.departures import is_unwanted, kind_seen
from streamdetect.core.evidence.dwell import MOVING, RESTING, overstay, standstill
from streamdetect.core.evidence.views import (
    CHANGE,
    CONTEXT,
    DENSITY,
    DIRECT,
    DRIFT,
    DWELL,
    GAP,
    LAGGING,
    LEVELS,
    LONG_MEAN,
    LONG_SPREAD,
    LONG_WINDOWS,
    MEAN,
    SPREAD,
    STOPPED,
    UNEXPLAINED,
    VALUE,
    WINDOWS,
    has,
)
from streamdetect.core.expectation.contest import is_seasonal
from streamdetect.core.expectation.gaussians import standardise
from streamdetect.core.expectation.model import Model
from streamdetect.core.expectation.novelty import nearest_point, novelty
from streamdetect.core.params import (
    CLEARER,
    CONFIRMED,
    EXPLAINED,
    FAR_OUT,
    FARTHEST,
    INITIAL_SAMPLES,
    LONG_WINDOW,
    LOWEST_PEAK,
    NOTHING,
    RESIDUAL_PRIOR,
    RUNNING,
    SCHEDULED,
)
from streamdetect.core.workspace import ChannelScore


@kernel
def set_distances(
    model: Model, score: ChannelScore, sensor_config: SensorConfig, channel_config: ChannelConfig, scratch: Floats
) -> None:
    """The score's features must have been measured."""
    # Residuals start again from their prior when the context changes, and a channel with drivers has nothing else.
    learned = min(sensor_config.warm_up.readings - INITIAL_SAMPLES, RESIDUAL_PRIOR)
    z, value = score.z, score.feature[VALUE]
    standardise(model.gaussians, score, 0, channel_config.features, learned if model.warm else math.inf)
    score.gap, score.nearest = nearest_point(model.reservoir, value)
    # A value that is merely the most extreme so far is no anomaly, unless the Gaussian too finds it far out.
    far = abs(z[VALUE]) > FAR_OUT
    new = novelty(model.reservoir, value, score.gap, sensor_config.epanechnikov, scratch) if far else 0.0
    score.feature[DENSITY], score.feature[GAP] = new, score.gap
    z[DENSITY] = clip(z[VALUE], -new, new)
    z[GAP] = min(score.gap / model.reservoir.radius, FARTHEST) if model.warm else 0.0
    z[LONG_MEAN], z[LONG_SPREAD] = _confirmed(z[LONG_MEAN], z[MEAN]), _confirmed(z[LONG_SPREAD], z[SPREAD])
    z[SPREAD] = max(z[SPREAD], 0.0)  # a short calm is left to `stuck` and the long window
    if z[CONTEXT] != 0:
        z[CHANGE] = clip(z[CHANGE], -EXPLAINED * abs(z[CONTEXT]), EXPLAINED * abs(z[CONTEXT]))
    _set_lasting(model, score, channel_config)
    switched = score.mode >= 0 and score.mode != model.modes.current
    score.unsettling = switched or score.spacings > sensor_config.panes
    if score.unsettling or model.unsettled or score.mode >= 0:
        lately = model.unsettled > LONG_WINDOW * sensor_config.panes
        muted = WINDOWS if lately or score.unsettling else LONG_WINDOWS * (model.unsettled > 0)
        _mute(score, muted | (switched or lately) << CHANGE | LEVELS * (score.mode >= 0))


@kernel
def _confirmed(long: float, short: float) -> float:
    return clip(long, min(CONFIRMED * short, 0.0), max(CONFIRMED * short, 0.0))


@kernel
def _set_lasting(model: Model, score: ChannelScore, channel_config: ChannelConfig) -> None:
    """The views of how long something has gone on."""
    z, level, dwell = score.z, model.origin + score.level, model.dwell
    # Zero means "nothing" only on a channel that has no values below it.
    amount = channel_config.exponent > 0 and not channel_config.turn and model.resolution.lowest >= -NOTHING * level
    score.due = amount and level > RUNNING * score.spread
    score.nothing = score.modelled <= (NOTHING * level if score.due else 0.0)
    z[STOPPED] = -standstill(model.stop, score.elapsed) if score.due and score.nothing and model.warm else 0.0
    moving = score.mode if score.mode >= 0 else dwell.state if model.modes.trusted and dwell.state < RESTING else MOVING
    score.state = RESTING if score.resting else moving
    scheduled = is_seasonal(score.context) and abs(score.residual) < SCHEDULED
    z[DWELL] = (
        0.0 if scheduled or not model.warm else overstay(dwell, score.state, score.elapsed, model.history.spacing)
    )
    z[DRIFT] = model.drift.distance
    score.feature[STOPPED], score.feature[DWELL] = model.stop.lasted + score.elapsed, dwell.lasted + score.elapsed
    score.feature[DRIFT] = model.drift.moved


@routine
def _mute(score: ChannelScore, views: int) -> None:
    for view in range(DIRECT[1]):
        score.z[view] = 0.0 if has(views, view) else score.z[view]


@kernel
def set_strength(model: Model, score: ChannelScore, channel_config: ChannelConfig, limit: float) -> None:
    score.view_index, z = VALUE, score.z
    score.peaking = max(farthest(z, 0, channel_config.features), z[GAP]) > LOWEST_PEAK
    score.strength = score.unfiltered = max(
        strength_of(model.calibration, VALUE, score.z[VALUE]),
        strongest(model.calibration, score.z, 0, channel_config.features),
        strongest(model.calibration, score.z, DIRECT[0], DIRECT[1]),
    )
    if score.strength >= limit or channel_config.filtered or score.explained:
        _choose_view(model, score, channel_config, limit)


@routine
def _choose_view(model: Model, score: ChannelScore, channel_config: ChannelConfig, limit: float) -> None:
    """Apply the operator's rules, and speak through the first, and so plainest, abnormal view of the gravest kind."""
    views, gravest, chosen = channel_config.views & ~(UNEXPLAINED * score.explained), -1, 0.0
    score.strength = score.unfiltered = 0.0
    score.unwanted = channel_config.filtered and is_unwanted(model, score, channel_config, CHANGE)
    for view in range(DIRECT[1]):
        if not has(views, view) or score.z[view] == 0:
            continue
        strength = strength_of(model.calibration, view, score.z[view])
        score.unfiltered = max(score.unfiltered, strength)
        if strength >= limit:
            novel = strength * novel_share(model.calibration, view, score.z[view])
            score.abnormal |= 1 << view
            score.novel |= novel >= limit
            score.sudden = score.sudden if has(LAGGING, view) else max(score.sudden, novel)
        if not (channel_config.filtered and is_unwanted(model, score, channel_config, view)):
            score.strength = max(score.strength, strength)
            if strength >= limit and (
                kind_seen(score, view) > gravest or (view == CHANGE and strength > CLEARER * chosen)
            ):
                score.view_index, gravest, chosen = view, kind_seen(score, view), strength
