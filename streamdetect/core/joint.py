"""The views of a sensor's channels together. Their Gaussians and peaks are kept with its first channel.

`relation` is the Mahalanobis distance of the standardised values: channels that no longer move together. `agreement`
multiplies the channels' densities of change: many small surprises at once. Those densities have Student's tails, so
that one wild channel is not taken for many.
"""

import math

from streamdetect.core.calibration import BLOCK, note_peaks, review_peaks, set_sensitivities, strength_of
from streamdetect.core.covariance import learn_covariance, mahalanobis, precision_times
from streamdetect.core.elementary import clip, log
from streamdetect.core.gaussians import learn_features, standardise
from streamdetect.core.jit import Floats, Record, Records, kernel, record, routine
from streamdetect.core.moments import learning_rate
from streamdetect.core.slicing import part
from streamdetect.core.views import AGREEMENT, ALL_VIEWS, CHANGE, RELATION, VALUE

TAIL = 8.0  # degrees of freedom
SURPRISE_RATE = 0.35
REACH = 1.8  # deviations; these features come in bursts, which would otherwise widen their Gaussians
LEAST_DEVIATION = 0.01
LEAST_INNOVATION = 1e-3  # of a channel's variance, however well the others predict it
WILDEST = 4.0  # standardised values, and the distance for each channel, when the covariance is learned
FARTHEST = 30.0
SKEW = 1.0  # over the number of channels, raises the thresholds: a mean of few squares has a long tail
SUSPECTS = 8  # channels that may be blamed for a broken relation; each costs as much as a score
SETTLED = 32  # readings, and two more for each channel, before the covariance is of use

JOINT = record(count="i8", reviewed="i8", surprise="f8")


@kernel
def _takes_part(look: Record, view: int) -> bool:
    return bool(look.joint >> view & 1)


@kernel
def _surprise(look: Record) -> float:
    z = look.z[CHANGE] if _takes_part(look, AGREEMENT) and not look.unwanted else 0.0
    return TAIL * log(1 + z * z / TAIL)


@kernel
def _lay_out(looks: Records, scratch: Floats, bound: float) -> int:
    """Put the standardised values and then their floors in `scratch`, and count the values."""
    width, count = len(looks), 0
    for c in range(width):
        look = looks[c]
        scratch[c], scratch[width + c] = math.nan, LEAST_INNOVATION
        if _takes_part(look, RELATION):
            scratch[c] = clip(look.z[VALUE], -bound, bound)
            scratch[width + c] = max((look.floor / look.deviation[VALUE]) ** 2, LEAST_INNOVATION)
            count += 1
    return count


@routine
def score_joint(joint: Record, model: Record, looks: Records, factors: Floats, scratch: Floats) -> tuple[float, int]:
    """The strength and the stronger view. `model` is the first channel's, whose look gets the features."""
    width, look, total, changes = len(looks), looks[0], 0.0, 0
    values = _lay_out(looks, scratch, FARTHEST)
    look.feature[RELATION] = look.feature[AGREEMENT] = math.nan
    if values > 1 and joint.count >= SETTLED + 2 * width:
        distance = mahalanobis(factors, part(scratch, 0, width), part(scratch, width, width))
        look.feature[RELATION] = math.sqrt(distance / values)
    for c in range(width):
        total, changes = total + _surprise(looks[c]), changes + _takes_part(looks[c], AGREEMENT)
    if changes > 1:
        look.feature[AGREEMENT] = math.sqrt(joint.surprise + SURPRISE_RATE * (total / changes - joint.surprise))
    look.deviation[RELATION] = look.deviation[AGREEMENT] = LEAST_DEVIATION
    standardise(model.gaussians, look, RELATION, ALL_VIEWS, 2 * BLOCK)
    look.z[RELATION], look.z[AGREEMENT] = max(look.z[RELATION], 0.0), max(look.z[AGREEMENT], 0.0)
    relation = strength_of(model.calibration, RELATION, look.z[RELATION])
    agreement = strength_of(model.calibration, AGREEMENT, look.z[AGREEMENT])
    return (relation, RELATION) if relation > agreement else (agreement, AGREEMENT)


@routine
def share_out(looks: Records, view: int) -> float:
    """Weigh each channel by its part in the view, and return the share of those whose departure is wanted."""
    wanted, total = 0.0, 0.0
    for c in range(len(looks)):
        look = looks[c]
        share = look.weight if view == RELATION else _surprise(look)
        look.weight = 0.0 if look.unwanted else share
        wanted, total = wanted + look.weight, total + share
    return wanted / total if total > 0 else 0.0


@routine
def weigh_misfits(looks: Records, factors: Floats, scratch: Floats) -> None:
    """By how much the squared distance falls if the channel is left out: (Pz)² / P, where P is the precision."""
    width = len(looks)
    values, floors, pulls = part(scratch, 0, width), part(scratch, width, width), part(scratch, 2 * width, width)
    _lay_out(looks, scratch, FARTHEST)
    precision_times(factors, values, floors)
    for c in range(width):
        pulls[c], looks[c].weight, looks[c].misfit = values[c], 0.0, 0.0
    for _ in range(min(width, SUSPECTS)):
        suspect = 0
        for c in range(width):
            suspect = c if abs(pulls[c]) > abs(pulls[suspect]) else suspect
        if pulls[suspect] == 0:
            return
        for c in range(width):
            values[c] = 1.0 if c == suspect else 0.0 if _takes_part(looks[c], RELATION) else math.nan
        look, pull, precision = looks[suspect], pulls[suspect], mahalanobis(factors, values, floors)
        look.misfit, look.leeway = (
            look.deviation[VALUE] * pull / precision,
            look.deviation[VALUE] / math.sqrt(precision),
        )
        look.weight, pulls[suspect] = pull * pull / precision, 0.0


@routine
def learn_joint(
    joint: Record, model: Record, looks: Records, factors: Floats, rules: Record, held: bool, scratch: Floats
) -> None:
    width, look = len(looks), looks[0]
    note_peaks(model.calibration, look, RELATION, ALL_VIEWS)
    if not math.isnan(look.feature[AGREEMENT]):
        joint.surprise = look.feature[AGREEMENT] ** 2
    if held:
        return
    if _lay_out(looks, scratch, WILDEST) > 1:
        shrink = WILDEST / look.feature[RELATION] if look.feature[RELATION] > WILDEST else 1.0
        rate = learning_rate(joint.count + 1, rules.memory) * shrink * shrink
        learn_covariance(factors, part(scratch, 0, width), part(scratch, width, width), rate)
        joint.count += 1
    learn_features(model.gaussians, look, RELATION, ALL_VIEWS, rules.memory, REACH)


@routine
def review_joint(joint: Record, model: Record, width: int, in_incident: bool, time: int) -> None:
    views = 1 << RELATION | 1 << AGREEMENT
    review_peaks(model.calibration, views, max(time - joint.reviewed, 0))
    joint.reviewed = time
    if not in_incident:
        set_sensitivities(model.calibration, model.gaussians, views, 1, SKEW / width)
