"""Whether an episode is one that the operator wants to hear of: by its direction, its size and its duration."""

import math

from streamdetect.core.cleaning.transforms import restore
from streamdetect.core.compiling.jit import kernel, routine
from streamdetect.core.config import ChannelConfig, SensorConfig
from streamdetect.core.evidence.views import DRIFT, DWELL, JOINTS, LAGGING, SCALES, SINGLES, STOPPED, VALUE, has
from streamdetect.core.incidents.lifecycle import STUCK
from streamdetect.core.params import SCALE_TIMES, WEEK_DAYS
from streamdetect.core.state import Channel
from streamdetect.core.units import DAY, LAST_TIME
from streamdetect.core.workspace import ChannelScore


@routine
def apply_filters(
    channel: Channel,
    score: ChannelScore,
    sensor_config: SensorConfig,
    channel_config: ChannelConfig,
    limit: float,
    time: int,
) -> None:
    episode = channel.episode
    if not (score.strength >= limit or (score.fault and not _rests_unwanted(channel, score, channel_config))):
        episode.streak = max(episode.streak - 2, 0)  # it has to be abnormal most of the time
        return
    if episode.streak == 0 or time < episode.streak_since:  # its clock may have been put back
        episode.streak_since = time
    if episode.streak == 0 and not episode.wanted:
        episode.onset = episode.began if score.fault else max(_onset(channel, score, time), -LAST_TIME)
    episode.streak += 1
    episode.wanted |= time - episode.streak_since >= sensor_config.min_duration
    if not score.fault:
        episode.view_index, episode.strength = score.view_index, score.strength


@kernel
def _rests_unwanted(channel: Channel, score: ChannelScore, channel_config: ChannelConfig) -> bool:
    """A value that is stuck well to the side that does not matter, such as a count of errors at 0."""
    model, direction = channel.model, channel_config.direction
    edge = model.origin + model.gaussians.centre[VALUE] - direction * math.sqrt(model.gaussians.variance[VALUE])
    lowest = direction > 0 and channel.latest == 0 <= model.resolution.lowest
    return (
        score.fault == STUCK
        and not channel.absence.reported
        and (lowest or direction * (channel.latest - restore(edge, channel_config.exponent)) < 0)
    )


@kernel
def _onset(channel: Channel, score: ChannelScore, time: int) -> int:
    """When the departure began, as far as the view that found it can say."""
    view = score.view_index
    if has(SINGLES | JOINTS, view):
        return time
    if view in (DWELL, STOPPED):
        return time - int(min(score.feature[view], LAST_TIME))
    if view == DRIFT:
        return time - WEEK_DAYS * DAY
    for scale in range(1, len(SCALES) if has(LAGGING, view) else 0):
        if view == SCALES[scale]:
            return min(channel.model.calm, time - int(SCALE_TIMES[scale]))
    return min(channel.model.calm, time)
