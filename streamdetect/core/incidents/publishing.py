"""Opening, escalating and resolving the incident of a sensor's readings."""

import math

from streamdetect.core.compiling.jit import kernel, routine
from streamdetect.core.compiling.records import Records
from streamdetect.core.config import ChannelConfig
from streamdetect.core.evidence.departures import feature_in_units, kind_seen
from streamdetect.core.evidence.views import LAGGING
from streamdetect.core.incidents.events import incident_on, next_event, write_event, write_evidence
from streamdetect.core.incidents.lifecycle import (
    ESCALATED,
    OUT_OF_RANGE,
    RECOVERED,
    STUCK,
    TRACKS,
    close,
    open_incident,
)
from streamdetect.core.params import CRITICAL, INPUTS, STEPS_TO_LEARN
from streamdetect.core.state import Channel, Sensor, stuck_since
from streamdetect.core.workspace import ChannelScore, Cursor, Event

_OF_READINGS = TRACKS.index("silent")  # the tracks before it
_STUCK_TRACK, _OUTSIDE_TRACK = TRACKS.index("stuck"), TRACKS.index("out_of_range")


@kernel
def is_announced(sensor: Sensor) -> bool:
    return sensor.behaviour.open or sensor.stuck.open or sensor.out_of_range.open


@kernel
def is_far(channel: Channel, strength: float, limit: float) -> bool:
    """A first step after a constant is infinitely many deviations, which says nothing of its size."""
    return strength >= CRITICAL * limit and channel.model.resolution.changes >= STEPS_TO_LEARN


@routine
def announce(
    sensor: Sensor,
    channel_configs: Records[ChannelConfig],
    channels: Records[Channel],
    scores: Records[ChannelScore],
    speaker: int,
    cursor: Cursor,
    events: Records[Event],
) -> None:
    channel, score, time = channels[speaker], scores[speaker], cursor.judged
    episode, channel_config = channel.episode, channel_configs[channel.config_index]
    kind, strength = (score.fault, 0.0) if score.fault else (kind_seen(score, score.view_index), episode.strength)
    track, started = _STUCK_TRACK if kind == STUCK else _OUTSIDE_TRACK if kind == OUT_OF_RANGE else 0, episode.onset
    for each in range(_OF_READINGS):
        track = each if incident_on(sensor, each).open else track
        started = max(started, incident_on(sensor, each).ended) if incident_on(sensor, each).alerts else started
    incident, change = incident_on(sensor, track), ESCALATED
    if not incident.open:
        change = open_incident(incident, time, min(max(started, sensor.first_time), time), kind, strength)
        sensor.alarm.outcome, sensor.alarm.ended = RECOVERED, cursor.time
    incident.kind, incident.strength, incident.started = kind, strength, min(incident.started, time)
    incident.critical |= is_far(channel, strength, sensor.limit) or episode.lasting or 0 < episode.fault <= STUCK
    event = next_event(cursor, events, track)
    write_event(event, sensor, incident, change, time, strength)
    _describe(event, channels, channel, score, channel_config, cursor.weekly)
    heaviest = 0.0
    for c in range(len(channels)):
        if score.fault:
            scores[c].weight = 1.0 if scores[c].fault == score.fault else 0.0
            scores[c].expected = scores[c].low = scores[c].high = math.nan
        if scores[c].fault == score.fault == OUT_OF_RANGE:
            bounds = channel_configs[channels[c].config_index]
            scores[c].low, scores[c].high = bounds.lowest, bounds.highest
        heaviest = max(heaviest, scores[c].weight)
    score.weight = max(heaviest * (1 + 1e-9), 1e-9)  # the message is about the first
    write_evidence(event, incident, channels, scores)


@kernel
def _describe(
    event: Event,
    channels: Records[Channel],
    channel: Channel,
    score: ChannelScore,
    channel_config: ChannelConfig,
    weekly: int,
) -> None:
    model, view = channel.model, score.view_index
    event.view_index, event.context, event.weekly, event.period = view, score.context, weekly, model.seasons.period
    event.explained, event.signals, event.partner = score.explained, score.signals, channels[model.partner].name
    event.lasting = channel.episode.lasting and not score.abnormal & ~LAGGING  # by now the value may be at rest
    event.seen = feature_in_units(model, score.feature[view], channel_config, view)
    event.usual = feature_in_units(model, model.gaussians.centre[view], channel_config, view)
    if score.fault == STUCK:
        event.seen, event.absent = float(event.time - stuck_since(channel)), channel.absence.reported
    for signal in range(INPUTS):
        event.inputs[signal] = score.inputs[signal]


@routine
def resolve(
    sensor: Sensor, channels: Records[Channel], scores: Records[ChannelScore], cursor: Cursor, events: Records[Event]
) -> None:
    """Migrated state can have several open."""
    for track in range(_OF_READINGS):
        incident = incident_on(sensor, track)
        if incident.open:
            incident.started = min(incident.started, cursor.judged)  # its clock may have been put back
            ended = min(max(sensor.alarm.ended, incident.started), cursor.judged)
            change = close(incident, ended, max(sensor.alarm.outcome, RECOVERED))
            event = next_event(cursor, events, track)
            write_event(event, sensor, incident, change, cursor.judged, cursor.strength)
            write_evidence(event, incident, channels, scores)
