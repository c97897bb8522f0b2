"""Letting part of a model learn afresh: when its context changes, and when a lasting change is accepted."""

from streamdetect.core.compiling.clearing import clear
from streamdetect.core.compiling.jit import routine
from streamdetect.core.compiling.records import Floats
from streamdetect.core.evidence.calibration import forget_peaks
from streamdetect.core.evidence.views import ALL_VIEWS, CONTEXT, LEVELS, OWN_VIEWS, RESIDUALS, SCALES, SHAPES, has
from streamdetect.core.expectation.curves import loosen_curves
from streamdetect.core.expectation.model import Model
from streamdetect.core.expectation.modes import find_modes
from streamdetect.core.expectation.resolution import least_deviation
from streamdetect.core.expectation.seasons import SEASONS, forget_season, shift_seasons
from streamdetect.core.params import (
    RESIDUAL_PRIOR,
    SCALE_PRIOR,
    SCALE_RATES,
    SCALE_TIMES,
)

_SEASONS = len(SEASONS)


@routine
def restart(model: Model, views: int) -> None:
    """They are silent until they have warmed up again."""
    for view in range(ALL_VIEWS):
        if has(views, view):
            model.gaussians.count[view] = model.gaussians.centre[view] = model.gaussians.variance[view] = 0.0
    forget_peaks(model.calibration, views, False)


@routine
def restart_residuals(model: Model) -> None:
    """A residual has a spread of about 1, and no average of it has more, so these start from there."""
    gaussians = model.gaussians
    restart(model, RESIDUALS)
    gaussians.count[CONTEXT], gaussians.variance[CONTEXT] = RESIDUAL_PRIOR, 1.0
    for scale in range(len(SCALES)):
        readings = max(SCALE_TIMES[scale] / (model.history.spacing + 1), 1 / SCALE_RATES[scale])
        gaussians.count[SCALES[scale]], gaussians.variance[SCALES[scale]] = SCALE_PRIOR * readings, 1.0
        model.shifts[scale] = 0.0


@routine
def set_reference(model: Model, referenced: int) -> None:
    """Begin or cease to follow drivers or peers, which changes what is left for the contexts to explain."""
    model.referenced, model.partnered = referenced, False
    clear(model.curves)
    clear(model.contest)
    for season in range(_SEASONS):
        forget_season(model.seasons, season)
    restart_residuals(model)
    forget_peaks(model.calibration, RESIDUALS, True)


@routine
def widen(model: Model, shift: float, variance: float) -> None:
    """Move the views of the level, and give them at least this variance."""
    for view in range(ALL_VIEWS):
        if has(LEVELS, view):
            model.gaussians.centre[view] += shift
            model.gaussians.variance[view] = max(model.gaussians.variance[view], variance)


@routine
def adopt(model: Model, shift: float, variance: float, abnormal: int, scratch: Floats) -> None:
    """Accept that the channel now misses its expectation by `shift`, with this variance.

    The views of its shape that found it `abnormal` learn afresh.
    """
    widen(model, shift, variance)
    forget_peaks(model.calibration, OWN_VIEWS, False)
    restart(model, SHAPES & abnormal)
    restart_residuals(model)
    loosen_curves(model.curves, shift)
    if not model.referenced:
        shift_seasons(model.seasons, shift)
    clear(model.drift)
    model.dwell.longest[model.dwell.state] = max(model.dwell.longest[model.dwell.state], model.dwell.lasted)
    model.dwell.count[model.dwell.state] = 0
    floor = least_deviation(model.resolution, model.resolution.last, model.origin)
    model.modes.settled = True
    find_modes(model.modes, model.reservoir, floor, scratch)
