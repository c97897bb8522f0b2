"""A model's slow work, done once in a block of readings."""

import math

from streamdetect.core.compiling.clearing import clear
from streamdetect.core.compiling.jit import routine
from streamdetect.core.compiling.records import Floats, Records
from streamdetect.core.config import ChannelConfig, SensorConfig
from streamdetect.core.evidence.calibration import review_peaks, set_knee, set_sensitivities
from streamdetect.core.evidence.dwell import RESTING, review_dwell
from streamdetect.core.evidence.views import CHANGE, OWN_VIEWS, VALUE, ViewConfig
from streamdetect.core.expectation.contest import BY_CURVE, BY_MODE, best_context
from streamdetect.core.expectation.curves import age_curves
from streamdetect.core.expectation.history import in_readings, take_review
from streamdetect.core.expectation.model import Model
from streamdetect.core.expectation.modes import find_modes
from streamdetect.core.expectation.novelty import age_reservoir, set_bandwidth
from streamdetect.core.expectation.resolution import least_deviation
from streamdetect.core.expectation.restarting import restart_residuals
from streamdetect.core.params import INDEPENDENT_AFTER, KNOTS, NEGLIGIBLE, REVIEWS_BETWEEN_MODES, SPOILED, YOUNG_RADIUS


@routine
def review(
    model: Model,
    sensor_config: SensorConfig,
    channel_config: ChannelConfig,
    view_configs: Records[ViewConfig],
    held: int,
    may_follow: bool,
    rest_value: float,
    width: int,
    caution: float,
    scratch: Floats,
) -> None:
    """The views in `held` keep their thresholds, and the context stays, or an episode would end itself."""
    readings, elapsed = take_review(model.history)
    model.memory, count, views = (
        in_readings(model.history, sensor_config.memory),
        model.history.count,
        channel_config.views,
    )
    floor = least_deviation(model.resolution, model.resolution.last, model.origin)
    deviation = max(math.sqrt(model.gaussians.variance[VALUE]), floor)
    age_reservoir(model.reservoir, readings / model.memory, deviation, max(floor, YOUNG_RADIUS * deviation / count))
    set_bandwidth(model.reservoir, channel_config, sensor_config.epanechnikov, deviation, model.reviews, scratch)
    model.reviews += 1
    new_states, model.dwell.rest_value = (rest_value != model.dwell.rest_value) << RESTING, rest_value
    if not held and (model.reviews % REVIEWS_BETWEEN_MODES == 0 or model.modes.share[0] > 0):
        new_states |= find_modes(model.modes, model.reservoir, floor, scratch)
    review_dwell(model.dwell, new_states, elapsed)
    if model.curves.weight:
        age_curves(model.curves, elapsed)
        # Young curves clip nothing, so one wild value can make them worse than no curve at all.
        spoiled = model.curves.pool > (SPOILED * deviation) ** 2
        # Curves that began on a constant take in only tiny steps, and would give its peers an absurd scale.
        stunted = 0 < model.curves.variance < (NEGLIGIBLE * deviation) ** 2
        if model.curves.weight > 4 * KNOTS and (spoiled or stunted) and not held:
            clear(model.curves)
    barred = (model.modes.trusted == 0) << BY_MODE | (not may_follow) << BY_CURVE
    best = best_context(model.contest, ~barred, model.history.age)
    if not held and best != model.contest.winner:
        model.contest.winner = best
        restart_residuals(model)
    views &= OWN_VIEWS & ~held
    review_peaks(model.calibration, view_configs, views, readings, elapsed)
    # Readings of a smooth signal, close together, say little that is new.
    roughness = model.gaussians.variance[CHANGE] / (deviation * deviation)
    independence = min(max(model.history.spacing / INDEPENDENT_AFTER, roughness, 1e-6), 1.0)
    set_sensitivities(model.calibration, view_configs, model.gaussians, views, count, independence, caution)
    if not held:
        set_knee(model.calibration, view_configs, width, caution)
