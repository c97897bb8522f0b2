"""Scoring one moment of one sensor: each channel by itself, and then all together. No state changes."""

import math

from streamdetect.core.compiling.jit import kernel, routine
from streamdetect.core.compiling.records import Floats, Records
from streamdetect.core.compiling.slicing import part
from streamdetect.core.config import ChannelConfig, Config
from streamdetect.core.evidence.calibration import novel_share
from streamdetect.core.evidence.departures import is_unwanted
from streamdetect.core.evidence.joint import score_joint, share_out, weigh_misfits
from streamdetect.core.evidence.scoring import set_distances, set_strength
from streamdetect.core.evidence.views import JOINTS, RELATION
from streamdetect.core.expectation.features import measure
from streamdetect.core.expectation.history import credit
from streamdetect.core.expectation.seasons import bins_at
from streamdetect.core.params import INITIAL_SAMPLES, LONG_WINDOW
from streamdetect.core.state import Channel, Sensor, State, channels_of, factors_of, panes_of
from streamdetect.core.statistics.window import load
from streamdetect.core.steps.peers import has_peers
from streamdetect.core.steps.signals import gather_signals
from streamdetect.core.timing.calendar import as_observed, local_time, within_week
from streamdetect.core.workspace import ChannelScore, Workspace


@kernel
def score_sensor(state: State, config: Config, work: Workspace) -> int:
    """Returns the channel that speaks for the cursor's sensor, or -1 when there is nothing to decide."""
    cursor = work.cursor[0]
    sensor = state.sensors[cursor.slot]
    sensor_config, channels = config.sensors[sensor.config_index], part(state.channels, *channels_of(sensor))
    scores = part(work.scores, 0, sensor.width)
    cursor.local = local_time(config.spans, sensor_config, cursor.time)
    cursor.weekly = as_observed(config.spans, sensor_config, cursor.time, within_week(cursor.local))
    lead, faulty = -1, 0 if sensor.alarm.on or sensor.alarm.episodes else -1
    compared = has_peers(state.sensors, sensor)
    for c in range(len(channels)):
        channel, score, channel_config = channels[c], scores[c], config.channels[channels[c].config_index]
        model = channel.model
        score.strength = score.unfiltered = score.sudden = score.weight = score.elapsed = 0.0
        score.view_index = score.joint = score.abnormal = score.signals = 0
        score.unwanted = score.novel = score.referred = score.explained = False
        score.present = load(score.pane, 0).size > 0 and not channel_config.ignore
        if score.present and model.history.count >= INITIAL_SAMPLES:
            score.elapsed = credit(model.history, cursor.time)
            score.spacings = (cursor.time - model.history.last) / (model.history.spacing + 1)
            score.zone = cursor.local - cursor.time
            score.resting = score.value == channel.hold.rest_value
            score.bins[0], score.bins[1], score.bins[2] = bins_at(
                model.seasons, sensor_config, cursor.time, cursor.weekly
            )
            if channel_config.driver_count or model.partnered or compared:
                gather_signals(channels, scores, c, channel_config, compared and channel.board > 0, cursor.time)
            measure(model, score, part(state.arena, *panes_of(sensor, sensor_config, c)), channel_config)
            set_distances(model, score, sensor_config, channel_config, work.scratch)
            set_strength(model, score, channel_config, sensor.limit)
            score.weight = score.strength * score.strength
            # A channel that is known to be off would break every relation, and hide the others' faults.
            off = channel.episode.active and channel.episode.fit.count > 1 and (channel.episode.abnormal & ~JOINTS) != 0
            apart = off or score.unsettling or model.unsettled > LONG_WINDOW * sensor_config.panes or score.explained
            score.joint = channel_config.views if model.warm and not apart else 0
        if score.present and (lead < 0 or score.strength > scores[lead].strength):
            lead = c
        faulty = c if score.fault else faulty
    if lead >= 0 and sensor_config.multivariate and len(channels) > 1:
        factors = part(state.arena, *factors_of(sensor, sensor_config))
        lead = _score_together(config.channels, sensor, channels, scores, factors, lead, work.scratch)
    cursor.strength = scores[lead].strength if lead >= 0 else 0.0
    return lead if lead >= 0 else faulty


@routine
def _score_together(
    channel_configs: Records[ChannelConfig],
    sensor: Sensor,
    channels: Records[Channel],
    scores: Records[ChannelScore],
    factors: Floats,
    lead: int,
    scratch: Floats,
) -> int:
    """A channel that is abnormal by itself is the better explanation."""
    strength, view = score_joint(sensor.joint, channels[0].model, scores, factors, scratch)
    if strength < sensor.limit:
        scores[lead].strength = max(scores[lead].strength, strength)
        return lead
    novel = strength * novel_share(channels[0].model.calibration, view, scores[0].z[view])
    for c in range(len(scores)):
        if scores[c].abnormal and scores[c].joint:
            scores[c].sudden, scores[c].novel = max(scores[c].sudden, novel), scores[c].novel or novel >= sensor.limit
            scores[c].strength = max(scores[c].strength, strength * (scores[c].strength >= sensor.limit))
            return lead
    if view == RELATION:
        weigh_misfits(scores, factors, scratch)
        for c in range(len(scores)):
            channel_config = channel_configs[channels[c].config_index]
            if scores[c].joint and channel_config.filtered:
                scores[c].unwanted = is_unwanted(channels[c].model, scores[c], channel_config, RELATION)
    blamed, wanted = share_out(scores, view)
    score = scores[blamed]
    score.abnormal, score.novel, score.unfiltered, score.sudden = 1 << view, novel >= sensor.limit, strength, novel
    score.strength, score.view_index = strength * math.sqrt(wanted), view
    return blamed if score.strength > scores[lead].strength else lead
