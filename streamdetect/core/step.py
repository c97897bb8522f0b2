"""Judging one moment of one sensor: score each channel's pane, decide, then learn."""

import math

from streamdetect.core.compiling.jit import kernel, routine
from streamdetect.core.compiling.records import Floats, Records
from streamdetect.core.compiling.slicing import part
from streamdetect.core.config import ChannelConfig, Config
from streamdetect.core.evidence.calibration import BLOCK, next_threshold_scale
from streamdetect.core.evidence.departures import feature_in_units, is_unwanted, set_band
from streamdetect.core.evidence.joint import learn_joint, review_joint, score_joint, share_out, weigh_misfits
from streamdetect.core.evidence.scoring import set_distances, set_strength
from streamdetect.core.evidence.tracing import trace
from streamdetect.core.evidence.views import ALL_VIEWS, RELATION, kind_of
from streamdetect.core.expectation.features import measure
from streamdetect.core.expectation.initial_samples import INITIAL_SAMPLES
from streamdetect.core.expectation.learning import (
    adopt,
    is_due_for_review,
    learn_pane,
    restart,
    review,
    take_initial_sample,
)
from streamdetect.core.expectation.model import Model
from streamdetect.core.incidents.events import next_event, write_event, write_evidence
from streamdetect.core.incidents.lifecycle import (
    CANCELLED,
    NEW_NORMAL,
    NO_CHANGE,
    OPENED,
    POINT,
    awaits_channel,
    close,
    on_abnormal,
    on_ordinary,
)
from streamdetect.core.state import (
    Channel,
    Sensor,
    State,
    channels_of,
    factors_of,
    is_troubled,
    opening_delay,
    panes_of,
)
from streamdetect.core.statistics.window import load
from streamdetect.core.workspace import ChannelScore, Event, Workspace

INVOLVED = 0.5  # of the limit: a channel this strong takes part in a new normal


@kernel
def score_sensor(state: State, config: Config, work: Workspace) -> int:
    """Returns the channel that speaks for the cursor's sensor, or -1 when none has a pane. No state changes."""
    cursor = work.cursor[0]
    sensor = state.sensors[cursor.slot]
    sensor_config, channels = config.sensors[sensor.config_index], part(state.channels, *channels_of(sensor))
    scores = part(work.scores, 0, sensor.width)
    lead = -1
    for c in range(len(channels)):
        score, model, channel_config = scores[c], channels[c].model, config.channels[channels[c].config_index]
        score.strength, score.weight, score.view_index, score.joint, score.unwanted = 0.0, 0.0, 0, 0, False
        score.present = load(score.pane, 0).size > 0
        if score.present and model.count >= INITIAL_SAMPLES:
            panes = part(state.arena, *panes_of(sensor, sensor_config, c))
            measure(model, score, panes, sensor_config, channel_config.features, cursor.time, cursor.weekly)
            set_distances(
                model, score, sensor_config, channel_config.features, is_troubled(sensor, cursor.time), work.scratch
            )
            set_strength(model, score, channel_config, sensor.limit)
            score.weight = score.strength * score.strength
            score.joint = (
                channel_config.views
                if model.count >= sensor_config.warm_up and not (score.switched or model.switching)
                else 0
            )
        if score.present and (lead < 0 or score.strength > scores[lead].strength):
            lead = c
    if lead >= 0 and sensor_config.multivariate and len(channels) > 1:
        factors = part(state.arena, *factors_of(sensor, sensor_config))
        lead = _score_together(config.channels, sensor, channels, scores, factors, lead, work.scratch)
    cursor.strength = scores[lead].strength if lead >= 0 else 0.0
    return lead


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
    if strength >= sensor.limit > scores[lead].strength:
        if view == RELATION:
            weigh_misfits(scores, factors, scratch)
            for c in range(len(scores)):
                scores[c].unwanted = is_unwanted(
                    channels[c].model, scores[c], channel_configs[channels[c].config_index], RELATION
                )
        strength *= math.sqrt(share_out(scores, view))
        for c in range(len(scores)):
            lead = c if scores[c].weight > scores[lead].weight else lead
        scores[lead].view_index = view
    scores[lead].strength = max(scores[lead].strength, strength)
    return lead


@kernel
def decide(state: State, config: Config, work: Workspace, lead: int) -> int:
    """Move the sensor's incident on, report what became of it, and return that."""
    cursor = work.cursor[0]
    sensor, time, strength, score = state.sensors[cursor.slot], cursor.time, cursor.strength, work.scores[lead]
    sensor_config = config.sensors[sensor.config_index]
    channels = part(state.channels, *channels_of(sensor))
    incident = sensor.behaviour
    if strength >= sensor.limit:
        kind, incident.last_abnormal, incident.readings_without = kind_of(score.view_index), lead, 0
        onset = time if kind == POINT or score.view_index >= RELATION else min(channels[lead].model.calm, time)
        change = on_abnormal(incident, time, onset, opening_delay(sensor, sensor_config, time), kind, strength)
        if change == NO_CHANGE and incident.open and incident.age >= sensor_config.new_normal_after:
            change = close(incident, time, NEW_NORMAL)
    elif awaits_channel(
        incident,
        not math.isnan(work.scores[incident.last_abnormal].value),
        min(sensor_config.new_normal_after, 100_000),
    ):
        change = NO_CHANGE
    elif incident.open and incident.readings_without:  # the channel has gone, which is no recovery
        change = close(incident, time, CANCELLED)
    else:
        change = on_ordinary(incident, time, sensor_config.hold_off)
    if change != NO_CHANGE or len(work.steps):
        _set_bands(config.channels, channels, work.scores, sensor_config.warm_up, sensor.limit)
    if len(work.steps):
        trace(work, config.channels, sensor, channels, sensor_config.warm_up, lead)
    if change != NO_CHANGE:
        event = next_event(cursor, work.events, 0)
        write_event(event, sensor, incident, change, time, strength)
        _describe(event, channels[lead].model, score, config.channels[channels[lead].config_index], cursor.weekly)
        write_evidence(event, incident, channels, work.scores)
    return change


@routine
def _set_bands(
    channel_configs: Records[ChannelConfig],
    channels: Records[Channel],
    scores: Records[ChannelScore],
    warm_up: int,
    limit: float,
) -> None:
    for c in range(len(channels)):
        scores[c].expected = scores[c].low = scores[c].high = math.nan
        if scores[c].present and channels[c].model.count >= warm_up:
            set_band(channels[c].model, scores[c], channel_configs[channels[c].config_index], limit)


@routine
def _describe(event: Event, model: Model, score: ChannelScore, channel_config: ChannelConfig, weekly: int) -> None:
    event.view_index = score.view_index
    event.season = score.season
    event.weekly = weekly
    event.period = model.seasons.period
    event.seen = feature_in_units(model, score.feature[score.view_index], channel_config, score.view_index)
    event.usual = feature_in_units(model, model.gaussians.centre[score.view_index], channel_config, score.view_index)


@kernel
def learn(state: State, config: Config, work: Workspace, lead: int, change: int) -> None:
    sensor, time = state.sensors[work.cursor[0].slot], work.cursor[0].time
    sensor_config, channels = config.sensors[sensor.config_index], part(state.channels, *channels_of(sensor))
    scores = part(work.scores, 0, sensor.width)
    incident, factors = sensor.behaviour, part(state.arena, *factors_of(sensor, sensor_config))
    troubled = is_troubled(sensor, time)
    frozen = troubled and (incident.age if incident.open else incident.abnormal) >= sensor_config.hold_baseline_after
    sensor.steps += 1
    if len(channels) > 1:
        sensor.threshold_scale = next_threshold_scale(sensor.threshold_scale, len(channels), change == OPENED)
    if sensor_config.multivariate and len(channels) > 1:
        learn_joint(sensor.joint, channels[0].model, scores, factors, sensor_config, frozen, work.scratch)
        if sensor.steps % BLOCK == 0:
            review_joint(sensor.joint, channels[0].model, len(channels), troubled, time)
    for c in range(len(channels)):
        score, model, channel_config = scores[c], channels[c].model, config.channels[channels[c].config_index]
        if not score.present:
            continue
        if model.count < INITIAL_SAMPLES:
            take_initial_sample(model, load(score.pane, 0).mean, sensor_config, time)
        else:
            panes = part(state.arena, *panes_of(sensor, sensor_config, c))
            learn_pane(
                model, score, panes, sensor_config, channel_config.features, troubled, frozen, time, work.scratch
            )
        sensor.learned = max(sensor.learned, model.count)
        if is_due_for_review(model):
            review(model, sensor_config, channel_config, sensor, time, work.scratch)
    if change == NEW_NORMAL:
        _adopt(sensor, channels, scores, factors, scores[lead].view_index >= RELATION)


@routine
def _adopt(
    sensor: Sensor, channels: Records[Channel], scores: Records[ChannelScore], factors: Floats, together: bool
) -> None:
    for c in range(len(channels)):
        if scores[c].present and (together or scores[c].strength >= INVOLVED * sensor.limit):
            adopt(channels[c].model, scores[c])
    restart(channels[0].model, RELATION, ALL_VIEWS)
    sensor.joint.count = 0
    for index in range(len(factors)):
        factors[index] = 0.0
