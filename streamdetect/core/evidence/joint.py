"""The views of a sensor's channels together. Their Gaussians and peaks are kept with its first channel.

`relation` is the Mahalanobis distance of the standardised values: channels that no longer move together. `agreement`
multiplies the channels' densities of change: many small surprises at once. Those densities have Student's tails, so
that one wild channel is not taken for many.
"""

import math

from streamdetect.core.compiling.elementary import clip, log
from streamdetect.core.compiling.jit import kernel, routine
from streamdetect.core.compiling.records import Floats, Record, Records
from streamdetect.core.compiling.slicing import part
from streamdetect.core.config import SensorConfig
from streamdetect.core.evidence.calibration import BLOCK, note_peaks, review_peaks, set_sensitivities, strength_of
from streamdetect.core.evidence.views import AGREEMENT, ALL_VIEWS, CHANGE, RELATION, VALUE
from streamdetect.core.expectation.gaussians import learn_features, standardise
from streamdetect.core.expectation.model import Model
from streamdetect.core.statistics.covariance import learn_covariance, mahalanobis, precision_times
from streamdetect.core.statistics.welford import learning_rate
from streamdetect.core.workspace import ChannelScore

TAIL = 8.0  # degrees of freedom
SURPRISE_RATE = 0.35
JOINT_CLIP = 1.8  # deviations; these features come in bursts, which would otherwise widen their Gaussians
LEAST_DEVIATION = 0.01
LEAST_INNOVATION = 1e-3  # of a channel's variance, however well the others predict it
WILDEST = 4.0  # standardised values, and the distance for each channel, when the covariance is learned
FARTHEST_STANDARDISED = 30.0
SKEW = 1.0  # over the number of channels, raises the thresholds: a mean of few squares has a long tail
SUSPECTS = 8  # channels that may be blamed for a broken relation; each costs as much as a score
COVARIANCE_WARM_UP = 32  # readings, and two more for each channel, before the covariance is of use


class Joint(Record):
    count: int
    reviewed: int
    surprise: float


@kernel
def _takes_part(score: ChannelScore, view: int) -> bool:
    return bool(score.joint >> view & 1)


@kernel
def _surprise(score: ChannelScore) -> float:
    z = score.z[CHANGE] if _takes_part(score, AGREEMENT) and not score.unwanted else 0.0
    return TAIL * log(1 + z * z / TAIL)


@kernel
def _lay_out(scores: Records[ChannelScore], scratch: Floats, bound: float) -> int:
    """Put the standardised values and then their floors in `scratch`, and count the values."""
    width, count = len(scores), 0
    for c in range(width):
        score = scores[c]
        scratch[c], scratch[width + c] = math.nan, LEAST_INNOVATION
        if _takes_part(score, RELATION):
            scratch[c] = clip(score.z[VALUE], -bound, bound)
            scratch[width + c] = max((score.floor / score.deviation[VALUE]) ** 2, LEAST_INNOVATION)
            count += 1
    return count


@routine
def score_joint(
    joint: Joint, model: Model, scores: Records[ChannelScore], factors: Floats, scratch: Floats
) -> tuple[float, int]:
    """The strength and the stronger view. `model` is the first channel's, whose score gets the features."""
    width, score, total, changes = len(scores), scores[0], 0.0, 0
    values = _lay_out(scores, scratch, FARTHEST_STANDARDISED)
    score.feature[RELATION] = score.feature[AGREEMENT] = math.nan
    if values > 1 and joint.count >= COVARIANCE_WARM_UP + 2 * width:
        distance = mahalanobis(factors, part(scratch, 0, width), part(scratch, width, width))
        score.feature[RELATION] = math.sqrt(distance / values)
    for c in range(width):
        total, changes = total + _surprise(scores[c]), changes + _takes_part(scores[c], AGREEMENT)
    if changes > 1:
        score.feature[AGREEMENT] = math.sqrt(joint.surprise + SURPRISE_RATE * (total / changes - joint.surprise))
    score.deviation[RELATION] = score.deviation[AGREEMENT] = LEAST_DEVIATION
    standardise(model.gaussians, score, RELATION, ALL_VIEWS, 2 * BLOCK)
    score.z[RELATION], score.z[AGREEMENT] = max(score.z[RELATION], 0.0), max(score.z[AGREEMENT], 0.0)
    relation = strength_of(model.calibration, RELATION, score.z[RELATION])
    agreement = strength_of(model.calibration, AGREEMENT, score.z[AGREEMENT])
    return (relation, RELATION) if relation > agreement else (agreement, AGREEMENT)


@routine
def share_out(scores: Records[ChannelScore], view: int) -> float:
    """Weigh each channel by its part in the view, and return the share of those whose departure is wanted."""
    wanted, total = 0.0, 0.0
    for c in range(len(scores)):
        score = scores[c]
        share = score.weight if view == RELATION else _surprise(score)
        score.weight = 0.0 if score.unwanted else share
        wanted, total = wanted + score.weight, total + share
    return wanted / total if total > 0 else 0.0


@routine
def weigh_misfits(scores: Records[ChannelScore], factors: Floats, scratch: Floats) -> None:
    """By how much the squared distance falls if the channel is left out: (Pz)² / P, where P is the precision."""
    width = len(scores)
    values, floors, pulls = part(scratch, 0, width), part(scratch, width, width), part(scratch, 2 * width, width)
    _lay_out(scores, scratch, FARTHEST_STANDARDISED)
    precision_times(factors, values, floors)
    for c in range(width):
        pulls[c], scores[c].weight, scores[c].misfit = values[c], 0.0, 0.0
    for _ in range(min(width, SUSPECTS)):
        suspect = 0
        for c in range(width):
            suspect = c if abs(pulls[c]) > abs(pulls[suspect]) else suspect
        if pulls[suspect] == 0:
            return
        for c in range(width):
            values[c] = 1.0 if c == suspect else 0.0 if _takes_part(scores[c], RELATION) else math.nan
        score, pull, precision = scores[suspect], pulls[suspect], mahalanobis(factors, values, floors)
        score.misfit = score.deviation[VALUE] * pull / precision
        score.leeway = score.deviation[VALUE] / math.sqrt(precision)
        score.weight, pulls[suspect] = pull * pull / precision, 0.0


@routine
def learn_joint(
    joint: Joint,
    model: Model,
    scores: Records[ChannelScore],
    factors: Floats,
    sensor_config: SensorConfig,
    frozen: bool,
    scratch: Floats,
) -> None:
    width, score = len(scores), scores[0]
    note_peaks(model.calibration, score, RELATION, ALL_VIEWS)
    if not math.isnan(score.feature[AGREEMENT]):
        joint.surprise = score.feature[AGREEMENT] ** 2
    if frozen:
        return
    if _lay_out(scores, scratch, WILDEST) > 1:
        shrink = WILDEST / score.feature[RELATION] if score.feature[RELATION] > WILDEST else 1.0
        rate = learning_rate(joint.count + 1, sensor_config.memory) * shrink * shrink
        learn_covariance(factors, part(scratch, 0, width), part(scratch, width, width), rate)
        joint.count += 1
    learn_features(model.gaussians, score, RELATION, ALL_VIEWS, sensor_config.memory, JOINT_CLIP)


@routine
def review_joint(joint: Joint, model: Model, width: int, in_incident: bool, time: int) -> None:
    views = 1 << RELATION | 1 << AGREEMENT
    review_peaks(model.calibration, views, max(time - joint.reviewed, 0))
    joint.reviewed = time
    if not in_incident:
        set_sensitivities(model.calibration, model.gaussians, views, 1, SKEW / width)
