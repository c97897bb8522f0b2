"""Teaching a channel's model one pane, once it has been judged."""

import math

from streamdetect.core.compiling.clearing import clear
from streamdetect.core.compiling.elementary import wrap
from streamdetect.core.compiling.jit import kernel, routine
from streamdetect.core.compiling.records import Floats
from streamdetect.core.config import AUTO, ChannelConfig, SensorConfig
from streamdetect.core.evidence.calibration import note_peaks
from streamdetect.core.evidence.drift import add_to_day
from streamdetect.core.evidence.dwell import learn_stop, stay
from streamdetect.core.evidence.views import (
    CHANGE,
    DIRECT,
    MEAN,
    SCALES,
    SPREAD,
    VALUE,
    has,
)
from streamdetect.core.expectation.contest import BY_CURVE, BY_MODE, FIRST_SEASON, withdraw
from streamdetect.core.expectation.contexts import learn_seasons, learn_signals, test_contexts
from streamdetect.core.expectation.cycle import find_cycle, sample
from streamdetect.core.expectation.forecast import follow
from streamdetect.core.expectation.gaussians import learn_features
from streamdetect.core.expectation.history import advance, has_lasted, take_tick
from streamdetect.core.expectation.initial_samples import centre_and_variance
from streamdetect.core.expectation.model import Model
from streamdetect.core.expectation.modes import enter, nearest_mode
from streamdetect.core.expectation.novelty import remember
from streamdetect.core.expectation.resolution import learn_resolution
from streamdetect.core.expectation.restarting import restart_residuals, set_reference
from streamdetect.core.expectation.seasons import CYCLIC, doubt_clock, forget_season
from streamdetect.core.params import (
    CALM,
    DRIFTING,
    EPISODE_WEIGHT,
    FIRST_DAYS,
    FIRST_WEEKS,
    INITIAL_SAMPLES,
    LEARNING_CLIP,
    LONG_WINDOW,
    MODE_REACH,
    MODES,
    NEAR_CYCLE,
    REFERENCE_LOST_AFTER,
    SAME_CYCLE,
    SHIFTED_AFTER,
    UNCLIPPED,
)
from streamdetect.core.statistics.welford import learning_rate
from streamdetect.core.statistics.window import load, push
from streamdetect.core.workspace import ChannelScore

# How the model stands to a pane: it is healthy or part of a habit, it is suspect, or it is part of a lasting fault.
HEALTHY, HABITUAL, SUSPECT, FAULTY = range(4)


@routine
def take_initial_sample(model: Model, value: float, sensor_config: SensorConfig, turn: float, time: int) -> None:
    """Take one of the channel's first values."""
    count, first = model.history.count, model.initial_samples[0]
    learn_resolution(model.resolution, value, count == 0, True)
    model.initial_samples[count], model.calm = first + wrap(value - first, turn) if turn and count else value, time
    advance(model.history, time)
    if count + 1 == INITIAL_SAMPLES:
        model.origin, variance = centre_and_variance(model.initial_samples)
        model.gaussians.variance[VALUE] = model.forecast.variance = min(variance, 1e60)
        model.gaussians.count[VALUE] = INITIAL_SAMPLES / 4  # trimming makes it too small, so it should soon give way
        model.seasons.period = max(sensor_config.cycle, 0)
        restart_residuals(model)


@kernel
def learn_pane(
    model: Model,
    score: ChannelScore,
    panes: Floats,
    sensor_config: SensorConfig,
    channel_config: ChannelConfig,
    standing: int,
    frozen: int,
    time: int,
    scratch: Floats,
) -> None:
    """The `frozen` views learn nothing. Recovery is judged by the model from before a fault."""
    value, features, faulty = score.feature[VALUE], channel_config.features, standing == FAULTY
    if score.peaking and standing != HABITUAL:  # a habit must not raise the thresholds for the rest of the day
        note_peaks(model.calibration, score, 0, features)
        note_peaks(model.calibration, score, DIRECT[0], DIRECT[1])
    for scale in range(len(SCALES) if not math.isnan(score.residual) else 0):
        model.shifts[scale] = score.feature[SCALES[scale]]
    advance(model.history, time)
    elapsed = take_tick(model.history)
    if elapsed:
        _tick(model, score, channel_config, standing, elapsed, scratch)
    learn_seasons(model, score, channel_config.turn, faulty)
    if frozen or model.gaussians.count[CHANGE] < UNCLIPPED:
        _hold_back(model, score, frozen, features)
    learn_features(model.gaussians, score, 0, features, model.memory, LEARNING_CLIP)
    push(model.window, panes, load(score.pane, 0))
    rate = learning_rate(model.history.count - INITIAL_SAMPLES * 3 / 4, model.memory)
    follow(model.forecast, value + score.turns, score.floor, rate)
    # A state that takes up much of the time does become a mode, and a young sensor has yet to show its modes.
    weight = EPISODE_WEIGHT if standing >= SUSPECT and model.history.age > FIRST_DAYS else 1.0
    remember(model.reservoir, value, weight, score.gap, score.nearest, scratch)
    mode, distance = nearest_mode(model.modes, value, (1 << MODES) - 1)
    if distance < MODE_REACH:
        enter(model.modes, mode)
    stay(model.dwell, score.state, score.elapsed)
    learn_stop(model.stop, score.due, score.nothing, score.elapsed)
    learn_resolution(model.resolution, score.modelled, False, standing < SUSPECT)
    if sensor_config.cycle == AUTO and not faulty and sample(model.search, score.clipped, time):
        _consider_cycle(model, time, scratch)
    if max(abs(score.z[MEAN]), abs(score.z[SCALES[0]]), score.z[SPREAD]) < CALM:
        model.calm = time
    settling = (1 + LONG_WINDOW) * sensor_config.panes + SHIFTED_AFTER
    model.unsettled = settling if score.unsettling else max(model.unsettled - 1, 0)
    model.warm = has_lasted(sensor_config.warm_up, model.history.count, model.history.age)


@routine
def _hold_back(model: Model, score: ChannelScore, frozen: int, features: int) -> None:
    """Young Gaussians clip nothing themselves."""
    excess = score.feature[VALUE] - score.clipped
    for view in (VALUE, CHANGE):
        score.feature[view] -= excess * (model.gaussians.count[view] < UNCLIPPED)
    for view in range(features):
        score.feature[view] = math.nan if has(frozen, view) else score.feature[view]


@routine
def _tick(
    model: Model, score: ChannelScore, channel_config: ChannelConfig, standing: int, elapsed: float, scratch: Floats
) -> None:
    """The work for which a sample of the readings is enough."""
    if score.zone != model.zone:
        doubt_clock(model.seasons, score.zone - model.zone, channel_config.turn)
        model.zone = score.zone
    model.unreferenced = 0.0 if score.referred else model.unreferenced + elapsed
    signals = score.signals * score.referred
    if signals != model.referenced and (score.referred or model.unreferenced > REFERENCE_LOST_AFTER):
        if standing < SUSPECT:
            set_reference(model, signals)
        return
    if standing != FAULTY or model.history.age < FIRST_WEEKS:
        test_contexts(model, score, channel_config.turn, elapsed)
    level = _daily_level(model, score) if standing < SUSPECT or abs(model.drift.distance) > DRIFTING else math.nan
    add_to_day(model.drift, level, score.spread, elapsed, scratch)
    if score.signals and standing != FAULTY:
        learn_signals(model, score, channel_config.turn, scratch)


@kernel
def _daily_level(model: Model, score: ChannelScore) -> float:
    """A level that does not depend on how hard the machine was worked that day."""
    winner, modes = model.contest.winner, model.modes
    basis = BY_CURVE if model.referenced else winner if winner in (BY_CURVE, BY_MODE) else 0
    if basis != model.basis:
        model.basis = basis
        clear(model.drift)
    if basis == BY_CURVE:
        known = score.explained or score.context == BY_CURVE
        miss = score.scale * score.remainder if score.explained else score.clipped - score.level
        return model.curves.absorbed + miss if known else math.nan
    for mode in range(MODES if basis == BY_MODE else 0):
        if has(modes.trusted, mode) and modes.level[mode] > modes.level[score.nearest_mode]:
            return math.nan
    return score.clipped if basis != BY_MODE or score.mode >= 0 else math.nan


@routine
def _consider_cycle(model: Model, time: int, scratch: Floats) -> None:
    """A cycle that is in use gives way only to a closer measure of itself, from a longer stretch."""
    longer, period = model.search.halvings > 0, find_cycle(model.search, time, scratch)
    difference = abs(period - model.seasons.period)
    closer = longer and SAME_CYCLE * period < difference < NEAR_CYCLE * period
    if period and difference and (closer or model.contest.winner != FIRST_SEASON + CYCLIC):
        model.seasons.period = period
        forget_season(model.seasons, CYCLIC)
        withdraw(model.contest, FIRST_SEASON + CYCLIC)
