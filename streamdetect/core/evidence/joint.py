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
from streamdetect.core.evidence.calibration import note_peaks, review_peaks, set_sensitivities, strength_of
from streamdetect.core.evidence.views import AGREEMENT, CHANGE, JOINT, JOINTS, RELATION, VALUE, ViewConfig
from streamdetect.core.expectation.gaussians import learn_features, standardise
from streamdetect.core.expectation.history import History, advance, in_readings, take_review
from streamdetect.core.expectation.model import Model
from streamdetect.core.params import (
    AGREEMENT_SKEW,
    BEYOND_OWN,
    BLOCK,
    COVARIANCE_WARM_UP,
    FARTHEST_STANDARDISED,
    JOINT_CLIP,
    JOINT_INDEPENDENCE,
    LEAST_INNOVATION,
    LEAST_JOINT_DEVIATION,
    LOWEST_PEAK,
    RELATION_SKEW,
    SURPRISE_RATE,
    SURPRISE_TAIL,
    SUSPECTS,
    WIDE,
    WILDEST,
)
from streamdetect.core.statistics.covariance import learn_covariance, mahalanobis, precision_times
from streamdetect.core.statistics.welford import learning_rate
from streamdetect.core.units import MINUTE
from streamdetect.core.workspace import ChannelScore


class Joint(Record):
    count: int
    history: History
    surprise: float


@kernel
def _takes_part(score: ChannelScore, view: int) -> bool:
    return bool(score.joint >> view & 1)


@kernel
def _surprise(score: ChannelScore) -> float:
    z = score.z[CHANGE] if _takes_part(score, AGREEMENT) else 0.0
    return SURPRISE_TAIL * log(1 + z * z / SURPRISE_TAIL)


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
    distance = 0.0
    if values > 1 and joint.count >= COVARIANCE_WARM_UP + 2 * width:
        distance = mahalanobis(factors, part(scratch, 0, width), part(scratch, width, width))
        score.feature[RELATION] = math.sqrt(distance / values)
    for c in range(width):
        total, changes = total + _surprise(scores[c]), changes + _takes_part(scores[c], AGREEMENT)
    if changes > 1:
        score.feature[AGREEMENT] = math.sqrt(joint.surprise + SURPRISE_RATE * (total / changes - joint.surprise))
    score.deviation[RELATION] = score.deviation[AGREEMENT] = LEAST_JOINT_DEVIATION
    standardise(model.gaussians, score, JOINT[0], JOINT[1], 2 * BLOCK)
    score.z[RELATION], score.z[AGREEMENT] = max(score.z[RELATION], 0.0), max(score.z[AGREEMENT], 0.0)
    relation = strength_of(model.calibration, RELATION, score.z[RELATION])
    # What one channel explains alone is for its own views, which know how wild its tails are.
    if relation > LOWEST_PEAK and distance < BEYOND_OWN * _farthest_alone(scores, factors, scratch):
        relation = LOWEST_PEAK
    agreement = strength_of(model.calibration, AGREEMENT, score.z[AGREEMENT])
    return (relation, RELATION) if relation > agreement else (agreement, AGREEMENT)


@routine
def _farthest_alone(scores: Records[ChannelScore], factors: Floats, scratch: Floats) -> float:
    """The greatest squared distance of one channel, by the covariance's own diagonal."""
    width, farthest = len(scores), 0.0
    _lay_out(scores, scratch, FARTHEST_STANDARDISED)
    for c in range(width):
        if not math.isnan(scratch[c]):
            farthest = max(farthest, scratch[c] ** 2 / max(_covariance(factors, width, c, c), scratch[width + c]))
    return farthest


@routine
def share_out(scores: Records[ChannelScore], view: int) -> tuple[int, float]:
    """Weigh each channel by its part in the view. Returns the heaviest, and the share of the wanted departures."""
    heaviest, most, wanted, total = 0, -1.0, 0.0, 0.0
    for c in range(len(scores)):
        score = scores[c]
        share = score.weight if view == RELATION else _surprise(score)
        heaviest, most = (c, share) if share > most and _takes_part(score, view) else (heaviest, most)
        score.weight = 0.0 if score.unwanted else share
        wanted, total = wanted + score.weight, total + share
    return heaviest, wanted / total if total > 0 else 0.0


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
    time: int,
    scratch: Floats,
) -> None:
    width, score, memory = len(scores), scores[0], in_readings(joint.history, sensor_config.memory)
    advance(joint.history, time)
    note_peaks(model.calibration, score, JOINT[0], JOINT[1])
    if not math.isnan(score.feature[AGREEMENT]):
        joint.surprise = score.feature[AGREEMENT] ** 2
    if frozen:
        return
    # Each is learned until there are several for each channel.
    every = 1 + width // WIDE if joint.count > 4 * width else 1
    if joint.history.count % every == 0 and _lay_out(scores, scratch, WILDEST) > 1:
        shrink = WILDEST / score.feature[RELATION] if score.feature[RELATION] > WILDEST else 1.0
        rate = learning_rate(joint.count + 1, max(memory / every, 8.0 * width)) * shrink * shrink
        learn_covariance(factors, part(scratch, 0, width), part(scratch, width, width), rate)
        joint.count += 1
    learn_features(model.gaussians, score, JOINT[0], JOINT[1], memory, JOINT_CLIP)


@routine
def review_joint(joint: Joint, model: Model, configs: Records[ViewConfig], width: int, in_episode: bool) -> None:
    readings, elapsed = take_review(joint.history)
    if not in_episode:
        review_peaks(model.calibration, configs, JOINTS, readings, elapsed)
        independence = clip(joint.history.spacing / MINUTE, JOINT_INDEPENDENCE, 1.0)
        for view, skew in ((RELATION, RELATION_SKEW), (AGREEMENT, AGREEMENT_SKEW)):
            set_sensitivities(model.calibration, configs, model.gaussians, 1 << view, 1, independence, skew / width)


@kernel
def _covariance(factors: Floats, width: int, one: int, other: int) -> float:
    """An entry of L D L'."""
    total = 0.0
    for j in range(min(one, other) + 1):
        row = part(factors, j * width, width)
        total += row[j] * (row[one] if one > j else 1.0) * (row[other] if other > j else 1.0)
    return total


@routine
def correlations(factors: Floats, channel: int, found: Floats) -> None:
    """Of one channel with each. They are the covariances, since the values are standardised."""
    for other in range(len(found)):
        found[other] = _covariance(factors, len(found), channel, other)
