"""Teaching a channel's model one pane, once it has been judged."""

import math

from streamdetect.core.calibration import BLOCK, forget_peaks, note_peaks, review_peaks, set_knee, set_sensitivities
from streamdetect.core.cycle import find_cycle, sample
from streamdetect.core.forecast import SHIFTED_AFTER, follow
from streamdetect.core.gaussians import UNCLIPPED, learn_features
from streamdetect.core.jit import Floats, Record, kernel, routine
from streamdetect.core.moments import learning_rate
from streamdetect.core.novelty import age_reservoir, remember, set_bandwidth
from streamdetect.core.opening import OPENING, centre_and_variance
from streamdetect.core.resolution import learn_resolution, least_deviation
from streamdetect.core.rules import AUTO
from streamdetect.core.seasons import CYCLIC, forget_season, learn_seasons, review_seasons
from streamdetect.core.views import ALL_FEATURES, CHANGE, CONTEXT, CONTEXT_MEAN, DENSITY, MEAN, RELATION, SPREAD, VALUE
from streamdetect.core.window import load, push

REACH = 3.4  # deviations
INCIDENT_WEIGHT = 0.25  # of a value in the reservoir
YOUNG_RADIUS = 6.0  # deviations, over the number of values: a few values leave wide gaps by chance
SAME_CYCLE, NEAR_CYCLE = 0.0005, 0.02  # shares of its length
CALM = 2.0  # deviations
_OWN_VIEWS = (1 << RELATION) - 1


@routine
def open_with(model: Record, value: float, rules: Record, time: int) -> None:
    """Take one of the channel's first values."""
    learn_resolution(model.resolution, value, model.count == 0)
    model.opening[model.count] = value
    model.count, model.reviewed, model.calm = model.count + 1, time, time
    if model.count == OPENING:
        model.origin, variance = centre_and_variance(model.opening)
        model.gaussians.variance[VALUE] = model.forecast.variance = min(variance, 1e60)
        model.gaussians.count[VALUE] = OPENING / 4  # trimming makes it too small, so it should soon be outweighed
        model.profiles.period = max(rules.cycle, 0)


@kernel
def learn_pane(
    model: Record,
    look: Record,
    panes: Floats,
    rules: Record,
    features: int,
    in_incident: bool,
    held: bool,
    time: int,
    scratch: Floats,
) -> None:
    """While the baseline is `held`, in a lasting incident, the Gaussians learn nothing."""
    pane, value, centre = load(look.pane, 0), look.feature[VALUE], model.gaussians.centre[VALUE]
    note_peaks(model.calibration, look, 0, features)
    note_peaks(model.calibration, look, DENSITY, RELATION)
    if not held:
        for view in range(CONTEXT + 1):  # young Gaussians clip nothing themselves
            look.feature[view] -= (value - look.tamed) * (model.gaussians.count[view] < UNCLIPPED)
        learn_features(model.gaussians, look, 0, features, rules.memory, REACH)
    if not math.isnan(look.feature[CONTEXT_MEAN]):
        model.residual = look.feature[CONTEXT_MEAN]
    push(model.window, panes, pane)
    follow(model.forecast, value, look.floor, learning_rate(model.count - OPENING * 3 / 4, rules.memory))
    remember(model.reservoir, value, INCIDENT_WEIGHT if in_incident else 1.0, look.gap, look.nearest, scratch)
    learn_seasons(model.profiles, (look.bins[0], look.bins[1], look.bins[2]), look.tamed, centre)
    learn_resolution(model.resolution, look.modelled, False)
    if rules.cycle == AUTO and sample(model.search, look.tamed, time):
        _consider_cycle(model, time, scratch)
    if max(abs(look.z[MEAN]), abs(look.z[CONTEXT_MEAN]), look.z[SPREAD]) < CALM:
        model.calm = time
    model.switching = rules.panes + SHIFTED_AFTER if look.switched else max(model.switching - 1, 0)
    model.count += 1


@routine
def _consider_cycle(model: Record, time: int, scratch: Floats) -> None:
    """A cycle that is in use gives way only to a closer measure of itself, from a longer stretch."""
    longer, period = model.search.halvings > 0, find_cycle(model.search, time, scratch)
    difference = abs(period - model.profiles.period)
    closer = longer and SAME_CYCLE * period < difference < NEAR_CYCLE * period
    if period and difference and (closer or not model.profiles.trusted >> CYCLIC & 1):
        model.profiles.period = period
        forget_season(model.profiles, CYCLIC)


@kernel
def is_due_for_review(model: Record) -> bool:
    return bool(model.count % BLOCK == 0 or model.count == OPENING)


@routine
def review(model: Record, rules: Record, own: Record, sensor: Record, time: int, scratch: Floats) -> None:
    """The slow work, once in a block. Thresholds stay as they are through an incident, or it would end itself."""
    elapsed, model.reviewed = max(time - model.reviewed, 0), time
    floor = least_deviation(model.resolution, model.resolution.last, model.origin)
    deviation = max(math.sqrt(model.gaussians.variance[VALUE]), floor)
    age_reservoir(model.reservoir, BLOCK / rules.memory, deviation, max(floor, YOUNG_RADIUS * deviation / model.count))
    set_bandwidth(model.reservoir, own, rules.epanechnikov, deviation, model.count // BLOCK, scratch)
    if review_seasons(model.profiles, elapsed):
        restart(model, CONTEXT, MEAN)
    review_peaks(model.calibration, own.views & _OWN_VIEWS, elapsed)
    if not sensor.behaviour.open or model.count <= rules.warm_up:
        set_knee(model.calibration, sensor.width, sensor.caution)
        set_sensitivities(model.calibration, model.gaussians, own.views & _OWN_VIEWS, model.count, sensor.caution)


@routine
def adopt(model: Record, look: Record) -> None:
    """Accept a lasting change: the value moves to the long window's, and the other features are learned afresh."""
    recent = load(model.window.past, 0)
    if recent.size == 0:
        return
    model.gaussians.centre[VALUE] = recent.mean
    model.gaussians.variance[VALUE] = max(model.gaussians.variance[VALUE], recent.squares / recent.size)
    forget_peaks(model.calibration, VALUE)
    restart(model, CHANGE, ALL_FEATURES)
    for season in range(CYCLIC + 1):
        if model.profiles.trusted >> season & 1 and abs(look.z[CONTEXT_MEAN]) > REACH:
            forget_season(model.profiles, season)


@routine
def restart(model: Record, first: int, end: int) -> None:
    """Have these views learn afresh."""
    model.residual = 0.0 if first <= CONTEXT_MEAN else model.residual
    for view in range(first, end):
        model.gaussians.count[view] = model.gaussians.centre[view] = model.gaussians.variance[view] = 0.0
        forget_peaks(model.calibration, view)
