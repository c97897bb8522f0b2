"""Teaching a channel's model one pane, once it has been judged."""

import math

from streamdetect.core.compiling.jit import kernel, routine
from streamdetect.core.compiling.records import Floats
from streamdetect.core.config import AUTO, ChannelConfig, SensorConfig
from streamdetect.core.evidence.calibration import (
    BLOCK,
    forget_peaks,
    note_peaks,
    review_peaks,
    set_knee,
    set_sensitivities,
)
from streamdetect.core.evidence.views import (
    ALL_FEATURES,
    CHANGE,
    CONTEXT,
    CONTEXT_MEAN,
    DENSITY,
    MEAN,
    RELATION,
    SPREAD,
    VALUE,
)
from streamdetect.core.expectation.cycle import find_cycle, sample
from streamdetect.core.expectation.forecast import SHIFTED_AFTER, follow
from streamdetect.core.expectation.gaussians import UNCLIPPED, learn_features
from streamdetect.core.expectation.initial_samples import INITIAL_SAMPLES, centre_and_variance
from streamdetect.core.expectation.model import Model
from streamdetect.core.expectation.novelty import age_reservoir, remember, set_bandwidth
from streamdetect.core.expectation.resolution import learn_resolution, least_deviation
from streamdetect.core.expectation.seasons import CYCLIC, forget_season, learn_seasons, review_seasons
from streamdetect.core.state import Sensor, is_troubled
from streamdetect.core.statistics.welford import learning_rate
from streamdetect.core.statistics.window import load, push
from streamdetect.core.workspace import ChannelScore

LEARNING_CLIP = 3.4  # deviations
INCIDENT_WEIGHT = 0.25  # of a value in the reservoir
YOUNG_RADIUS = 6.0  # deviations, over the number of values: a few values leave wide gaps by chance
SAME_CYCLE, NEAR_CYCLE = 0.0005, 0.02  # shares of its length
CALM = 2.0  # deviations
_CHANNEL_VIEWS = (1 << RELATION) - 1


@routine
def take_initial_sample(model: Model, value: float, sensor_config: SensorConfig, time: int) -> None:
    """Take one of the channel's first values."""
    learn_resolution(model.resolution, value, model.count == 0)
    model.initial_samples[model.count] = value
    model.count, model.reviewed, model.calm = model.count + 1, time, time
    if model.count == INITIAL_SAMPLES:
        model.origin, variance = centre_and_variance(model.initial_samples)
        model.gaussians.variance[VALUE] = model.forecast.variance = min(variance, 1e60)
        model.gaussians.count[VALUE] = (
            INITIAL_SAMPLES / 4
        )  # trimming makes it too small, so it should soon be outweighed
        model.seasons.period = max(sensor_config.cycle, 0)


@kernel
def learn_pane(
    model: Model,
    score: ChannelScore,
    panes: Floats,
    sensor_config: SensorConfig,
    features: int,
    in_incident: bool,
    frozen: bool,
    time: int,
    scratch: Floats,
) -> None:
    """While the baseline is `frozen`, in a lasting incident, the Gaussians learn nothing."""
    pane, value, centre = load(score.pane, 0), score.feature[VALUE], model.gaussians.centre[VALUE]
    note_peaks(model.calibration, score, 0, features)
    note_peaks(model.calibration, score, DENSITY, RELATION)
    if not frozen:
        for view in range(CONTEXT + 1):  # young Gaussians clip nothing themselves
            score.feature[view] -= (value - score.clipped) * (model.gaussians.count[view] < UNCLIPPED)
        learn_features(model.gaussians, score, 0, features, sensor_config.memory, LEARNING_CLIP)
    if not math.isnan(score.feature[CONTEXT_MEAN]):
        model.residual = score.feature[CONTEXT_MEAN]
    push(model.window, panes, pane)
    follow(
        model.forecast, value, score.floor, learning_rate(model.count - INITIAL_SAMPLES * 3 / 4, sensor_config.memory)
    )
    remember(model.reservoir, value, INCIDENT_WEIGHT if in_incident else 1.0, score.gap, score.nearest, scratch)
    learn_seasons(model.seasons, (score.bins[0], score.bins[1], score.bins[2]), score.clipped, centre)
    learn_resolution(model.resolution, score.modelled, False)
    if sensor_config.cycle == AUTO and sample(model.search, score.clipped, time):
        _consider_cycle(model, time, scratch)
    if max(abs(score.z[MEAN]), abs(score.z[CONTEXT_MEAN]), score.z[SPREAD]) < CALM:
        model.calm = time
    model.switching = sensor_config.panes + SHIFTED_AFTER if score.switched else max(model.switching - 1, 0)
    model.count += 1


@routine
def _consider_cycle(model: Model, time: int, scratch: Floats) -> None:
    """A cycle that is in use gives way only to a closer measure of itself, from a longer stretch."""
    longer, period = model.search.halvings > 0, find_cycle(model.search, time, scratch)
    difference = abs(period - model.seasons.period)
    closer = longer and SAME_CYCLE * period < difference < NEAR_CYCLE * period
    if period and difference and (closer or not model.seasons.trusted >> CYCLIC & 1):
        model.seasons.period = period
        forget_season(model.seasons, CYCLIC)


@kernel
def is_due_for_review(model: Model) -> bool:
    return bool(model.count % BLOCK == 0 or model.count == INITIAL_SAMPLES)


@routine
def review(
    model: Model, sensor_config: SensorConfig, channel_config: ChannelConfig, sensor: Sensor, time: int, scratch: Floats
) -> None:
    """The slow work, once in a block. Thresholds stay as they are through an incident, or it would end itself."""
    elapsed, model.reviewed = max(time - model.reviewed, 0), time
    floor = least_deviation(model.resolution, model.resolution.last, model.origin)
    deviation = max(math.sqrt(model.gaussians.variance[VALUE]), floor)
    age_reservoir(
        model.reservoir, BLOCK / sensor_config.memory, deviation, max(floor, YOUNG_RADIUS * deviation / model.count)
    )
    set_bandwidth(model.reservoir, channel_config, sensor_config.epanechnikov, deviation, model.count // BLOCK, scratch)
    if review_seasons(model.seasons, elapsed):
        restart(model, CONTEXT, MEAN)
    review_peaks(model.calibration, channel_config.views & _CHANNEL_VIEWS, elapsed)
    if not is_troubled(sensor, time) or model.count <= sensor_config.warm_up:
        set_knee(model.calibration, sensor.width, sensor.threshold_scale)
        set_sensitivities(
            model.calibration,
            model.gaussians,
            channel_config.views & _CHANNEL_VIEWS,
            model.count,
            sensor.threshold_scale,
        )


@routine
def adopt(model: Model, score: ChannelScore) -> None:
    """Accept a lasting change: the value moves to the long window's, and the other features are learned afresh."""
    recent = load(model.window.past, 0)
    if recent.size == 0:
        return
    model.gaussians.centre[VALUE] = recent.mean
    model.gaussians.variance[VALUE] = max(model.gaussians.variance[VALUE], recent.squares / recent.size)
    forget_peaks(model.calibration, VALUE)
    restart(model, CHANGE, ALL_FEATURES)
    for season in range(CYCLIC + 1):
        if model.seasons.trusted >> season & 1 and abs(score.z[CONTEXT_MEAN]) > LEARNING_CLIP:
            forget_season(model.seasons, season)


@routine
def restart(model: Model, first: int, end: int) -> None:
    """Have these views learn afresh."""
    model.residual = 0.0 if first <= CONTEXT_MEAN else model.residual
    for view in range(first, end):
        model.gaussians.count[view] = model.gaussians.centre[view] = model.gaussians.variance[view] = 0.0
        forget_peaks(model.calibration, view)
