"""From a step's scores to what the operator is told: episodes, then the sensor's alarm, then its incident."""

import math

from streamdetect.core.compiling.jit import kernel, routine
from streamdetect.core.compiling.records import Records
from streamdetect.core.compiling.slicing import part
from streamdetect.core.config import ChannelConfig, Config, SensorConfig
from streamdetect.core.evidence.departures import kind_seen, set_band
from streamdetect.core.evidence.tracing import trace
from streamdetect.core.evidence.views import ALL_VIEWS, has
from streamdetect.core.incidents.alarm import is_muted, sound
from streamdetect.core.incidents.episodes import NO_NEWS, REPEATED, begin_episode, follow_episode, is_abandoned
from streamdetect.core.incidents.filters import apply_filters
from streamdetect.core.incidents.lifecycle import CANCELLED, POINT, STUCK
from streamdetect.core.incidents.publishing import announce, is_announced, is_far, resolve
from streamdetect.core.params import BRIEF_FAULT, FAINT
from streamdetect.core.state import Channel, Sensor, State, channels_of, stuck_since
from streamdetect.core.workspace import ChannelScore, Cursor, Event, Workspace


@kernel
def decide(state: State, config: Config, work: Workspace, lead: int) -> bool:
    """True when the sensor's alarm has sounded."""
    cursor = work.cursor[0]
    sensor = state.sensors[cursor.slot]
    channels, scores = part(state.channels, *channels_of(sensor)), part(work.scores, 0, sensor.width)
    busy = sensor.alarm.episodes > 0 or sensor.alarm.on
    for c in range(len(channels)):
        busy |= (scores[c].abnormal | scores[c].fault) != 0
    if len(work.steps):
        _set_bands(config.channels, channels, scores, sensor.limit)
    sensor_config = config.sensors[sensor.config_index]
    sounded = busy and _follow(sensor, sensor_config, config.channels, channels, scores, cursor, work.events)
    if len(work.steps) and scores[lead].present:
        trace(work, config.channels, sensor, channels, lead)
    return sounded


@routine
def _follow(
    sensor: Sensor,
    sensor_config: SensorConfig,
    channel_configs: Records[ChannelConfig],
    channels: Records[Channel],
    scores: Records[ChannelScore],
    cursor: Cursor,
    events: Records[Event],
) -> bool:
    alarm, time, limit = sensor.alarm, cursor.time, sensor.limit
    news, sudden, kind, speaker, rank, told, wanted = NO_NEWS, 0.0, 0, -1, -1.0, False, False
    alarm.episodes, far = 0, False
    for c in range(len(channels)):
        channel, score, episode = channels[c], scores[c], channels[c].episode
        ignored = channel_configs[channel.config_index].ignore
        if (ignored or episode.void) and c == alarm.repeater and time < alarm.lingers_until:
            alarm.lingers_until, alarm.outcome, alarm.ended = time, CANCELLED, time
        unseen = episode.void or not (score.present or score.fault)
        if episode.active and unseen and (ignored or is_abandoned(episode, channel.model, time)):
            episode.active = False
            alarm.outcome, alarm.ended = (CANCELLED, time) if episode.wanted else (alarm.outcome, alarm.ended)
        episode.void = False
        if (score.abnormal or score.fault) and not episode.active:
            began = stuck_since(channel) if score.fault == STUCK else time
            begin_episode(episode, channel.habits, channel.model, began, cursor.local + began - time)
        if episode.active and (score.fault or (score.present and channel.model.history.count)):
            own = follow_episode(episode, channel.habits, channel.model, score, sensor_config, limit, time)
            apply_filters(channel, score, sensor_config, channel_configs[channel.config_index], limit, time)
            news, alarm.repeater = max(news, own), c if own == REPEATED else alarm.repeater
            if episode.told and score.abnormal and max(score.sudden, FAINT * limit) > sudden:
                sudden, kind = max(score.sudden, FAINT * limit), _gravest(score)
                far = is_far(channel, sudden, limit)
            standing = own + 1 - 1 / (2 + score.strength) + 2 * (score.fault > 0 and own > 0)
            if episode.active and episode.told and episode.wanted and episode.calm_readings == 0 and standing > rank:
                speaker, rank = c, standing
            if episode.outcome and episode.told and (episode.wanted or not is_announced(sensor)):
                alarm.outcome, alarm.ended = max(alarm.outcome, episode.outcome), max(alarm.ended, episode.ended)
        alarm.episodes += episode.active
        told |= episode.active and episode.told
        wanted |= episode.active and episode.told and episode.wanted
    repeater = channels[alarm.repeater]
    brief = kind == POINT or repeater.habits.length[0] <= BRIEF_FAULT * repeater.model.history.spacing
    sounded = sound(alarm, news, sudden, limit, kind, brief, time, sensor.steps)
    alarm.grave |= sounded and far
    lingering = time < alarm.lingers_until
    alarm.on = told or (lingering and alarm.on)
    if alarm.owed and speaker >= 0 and not is_muted(alarm, time):
        alarm.owed = False
        if scores[speaker].strength < limit:
            scores[speaker].view_index = channels[speaker].episode.view_index
        _set_bands(channel_configs, channels, scores, limit)
        announce(sensor, channel_configs, channels, scores, speaker, cursor, events)
    # What only unwanted episodes keep open ends, if there is a notification in hand to open it again.
    elif is_announced(sensor) and (not alarm.on or (alarm.owed and not wanted and not lingering)):
        _set_bands(channel_configs, channels, scores, limit)
        resolve(sensor, channels, scores, cursor, events)
    alarm.owed &= alarm.on
    return sounded


@kernel
def _gravest(score: ChannelScore) -> int:
    kind = 0
    for view in range(ALL_VIEWS):
        kind = max(kind, kind_seen(score, view)) if has(score.abnormal, view) else kind
    return kind


@routine
def _set_bands(
    channel_configs: Records[ChannelConfig], channels: Records[Channel], scores: Records[ChannelScore], limit: float
) -> None:
    for c in range(len(channels)):
        scores[c].expected = scores[c].low = scores[c].high = math.nan
        if scores[c].present and channels[c].model.warm:
            set_band(channels[c].model, scores[c], channel_configs[channels[c].config_index], limit)
