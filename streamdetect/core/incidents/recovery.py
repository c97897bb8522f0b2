"""Whether a reading shows that a fault is over.

The fault is fitted as a shift from the frozen expectation. A reading counts only if such a fault would show in it, so a
night or an idle spell proves nothing.
"""

import math

from streamdetect.core.compiling.elementary import clip
from streamdetect.core.compiling.jit import kernel, routine
from streamdetect.core.compiling.records import Record
from streamdetect.core.evidence.departures import seen_and_usual
from streamdetect.core.evidence.views import ALL_VIEWS, LAGGING, SCALES, SHIFTS, SINGLES, STOPPED, VALUE, WINDOWS, has
from streamdetect.core.expectation.contest import BY_MODE
from streamdetect.core.expectation.model import Model
from streamdetect.core.params import (
    BRIEF_FAULT,
    CALM,
    FIT_CLIP,
    FIT_MEMORY,
    HEALTHY_SHARE,
    LEAST_FAULT,
    LEAST_HEALTHY,
    MOST_HEALTHY,
    STILL_ABNORMAL,
    TELLING,
    TELLING_SHARE,
)
from streamdetect.core.statistics.welford import learning_rate
from streamdetect.core.workspace import ChannelScore

LOOKS_HEALTHY, ABSTAINS, LOOKS_FAULTY, ABNORMAL = 1, 0, -1, -2  # votes; the last also undoes all the healthy ones
_SHARP = SHIFTS & SINGLES | 1 << STOPPED


class Fit(Record):
    count: float  # 0 for a fault that leaves the level where it was
    offset: float
    size: float  # the same in spreads
    level: float  # what was expected, from zero
    value: float  # what was read
    mode: int
    explained: bool


@kernel
def departure(model: Model, score: ChannelScore) -> tuple[float, float, float]:
    """The residual, the spread, and the expected distance from zero. Without its driver a channel stands alone."""
    if math.isnan(score.residual):
        centre, spread = model.gaussians.centre[VALUE], score.deviation[VALUE]
        return (score.feature[VALUE] - centre) / spread, spread, abs(model.origin + centre) + spread
    return score.residual, score.spread, abs(model.origin + score.level) + score.spread


@routine
def vote(fit: Fit, model: Model, score: ChannelScore, limit: float) -> int:
    """What the reading says, which also improves the fit."""
    residual, spread, level = departure(model, score)
    mode, sharp = score.nearest_mode if score.context == BY_MODE else -1, (score.abnormal & _SHARP) != 0
    if score.abnormal & SHIFTS and (fit.count == 0 or (sharp and residual * fit.size < 0)):
        first = residual if sharp else _averaged(model, score) / spread
        if abs(first) >= LEAST_FAULT:
            fit.count, fit.mode, fit.explained, fit.level = 1.0, mode, score.explained, level
            fit.size, fit.offset = clip(first, -FIT_CLIP, FIT_CLIP), first * spread
            fit.value = score.feature[VALUE] + (first - residual) * spread
            return ABNORMAL
    if fit.count == 0:
        # A change of shape can be the start of a ramp, which the averages have yet to find abnormal.
        doubtful = score.unfiltered > STILL_ABNORMAL * limit or abs(score.z[SCALES[0]]) > CALM
        return ABNORMAL if score.abnormal else LOOKS_FAULTY if doubtful else LOOKS_HEALTHY
    # Whether it is an offset or a gain, the fault would show at least this much.
    shown = abs(fit.offset) * (level / fit.level if level < fit.level else 1.0) / spread
    telling = mode == fit.mode and score.explained == fit.explained
    # Nor does a machine that never started show it at the hours when it would have stood still anyway.
    pinned = abs((fit.value - score.feature[VALUE]) / spread + residual)
    telling &= min(shown, pinned) >= TELLING_SHARE * min(abs(fit.size), TELLING)
    telling |= fit.count < BRIEF_FAULT and abs(fit.size) > TELLING
    faulty = telling and residual * math.copysign(1.0, fit.size) > clip(
        HEALTHY_SHARE * shown, LEAST_HEALTHY, MOST_HEALTHY
    )
    if faulty:
        rate, reach = learning_rate(fit.count, FIT_MEMORY), max(FIT_CLIP * spread, abs(fit.offset))
        fit.offset += rate * (clip(residual * spread, -reach, reach) - fit.offset)
        fit.size += rate * (clip(residual, -FIT_CLIP, FIT_CLIP) - fit.size)
        fit.level += rate * (level - fit.level)
        fit.value += rate * (score.feature[VALUE] - fit.value)
        fit.count += 1
    # Averages still hold a fault that has gone, so their word is not taken.
    if score.abnormal & ~(LAGGING | WINDOWS & SHIFTS):
        return ABNORMAL
    return LOOKS_FAULTY if faulty else LOOKS_HEALTHY if telling else ABSTAINS


@kernel
def _averaged(model: Model, score: ChannelScore) -> float:
    """The shift that the first abnormal average has seen."""
    for view in range(ALL_VIEWS):
        if has(score.abnormal & SHIFTS, view):
            seen, usual = seen_and_usual(model, score, view)
            return seen - usual
    return 0.0
