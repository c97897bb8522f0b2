"""Writing down what happened, for Python to turn into alerts."""

import math

from streamdetect.core.compiling.jit import kernel, routine
from streamdetect.core.compiling.records import Record, Records
from streamdetect.core.incidents.lifecycle import RECOVERED, TRACKS, Incident
from streamdetect.core.params import EVIDENCE_SHOWN, SMALLEST_SHARE
from streamdetect.core.state import Channel, Sensor
from streamdetect.core.workspace import ChannelScore, Cursor, Event, Rejection

_STUCK_TRACK, _SILENT_TRACK = TRACKS.index("stuck"), TRACKS.index("silent")


@kernel
def incident_on(sensor: Sensor, track: int) -> Incident:
    if track == 0 or track == _STUCK_TRACK:
        return sensor.stuck if track else sensor.behaviour
    return sensor.silent if track == _SILENT_TRACK else sensor.out_of_range


@routine
def write_event(event: Event, sensor: Sensor, incident: Incident, change: int, time: int, strength: float) -> None:
    event.change, event.time, event.strength, event.width = change, time, strength, sensor.width
    event.kind, event.critical, event.sequence = incident.kind, incident.critical, incident.sequence
    event.started, event.opened, event.ended = incident.started, incident.opened, incident.ended
    event.ordinal, event.shown = incident.alerts, 0
    incident.alerts += 1


@routine
def write_evidence(event: Event, incident: Incident, channels: Records[Channel], scores: Records[ChannelScore]) -> None:
    """List the channels by their scores' weights. A resolution shows the channel that led the incident."""
    total = 0.0
    for c in range(len(channels)):
        if event.change >= RECOVERED:
            scores[c].weight = 1.0 if c == incident.channel else 0.0
        total += scores[c].weight
    for place in range(EVIDENCE_SHOWN):
        best = 0
        for c in range(len(channels)):
            best = c if scores[c].weight > scores[best].weight else best
        score = scores[best]
        if not score.weight > (SMALLEST_SHARE * total if place else 0.0):
            return
        if place == 0:
            incident.channel = best
        event.names[place] = channels[best].name
        event.evidence[5 * place] = channels[best].latest if math.isnan(score.value) or score.fault else score.value
        event.evidence[5 * place + 1], event.evidence[5 * place + 2] = score.expected, score.low
        event.evidence[5 * place + 3], event.evidence[5 * place + 4] = score.high, score.weight / total
        event.shown += 1
        score.weight = 0.0


@kernel
def next_event(cursor: Cursor, events: Records[Event], track: int) -> Record:
    event = events[cursor.events]
    event.slot, event.track, event.place = cursor.slot, track, cursor.place
    cursor.events += 1
    return event


@kernel
def write_rejection(cursor: Cursor, rejections: Records[Rejection], row: int, reason: int) -> None:
    rejections[cursor.rejections].row, rejections[cursor.rejections].reason = row, reason
    cursor.rejections += 1
