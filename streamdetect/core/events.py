"""Writing down what happened, for Python to turn into alerts."""

import math

from streamdetect.core.exchange import EVIDENCE_SHOWN
from streamdetect.core.incidents import RECOVERED
from streamdetect.core.jit import Record, Records, kernel, routine

SMALLEST_SHARE = 0.02
CRITICAL = 3.0  # times the limit


@routine
def write_event(event: Record, sensor: Record, incident: Record, change: int, time: int, strength: float) -> None:
    incident.critical |= strength >= CRITICAL * sensor.limit
    event.change, event.time, event.strength, event.width = change, time, strength, sensor.width
    event.kind, event.critical, event.twin = incident.kind, incident.critical, incident.twin
    event.started, event.opened, event.ended = incident.started, incident.opened, incident.ended
    event.ordinal, event.shown = incident.alerts, 0
    incident.alerts += 1


@routine
def write_evidence(event: Record, incident: Record, channels: Records, looks: Records) -> None:
    """List the channels by their looks' weights. A resolution shows the channel that led the incident."""
    total = 0.0
    for c in range(len(channels)):
        if event.change >= RECOVERED:
            looks[c].weight = 1.0 if c == incident.channel else 0.0
        total += looks[c].weight
    for place in range(EVIDENCE_SHOWN):
        best = 0
        for c in range(len(channels)):
            best = c if looks[c].weight > looks[best].weight else best
        look = looks[best]
        if not look.weight > (SMALLEST_SHARE * total if place else 0.0):
            return
        if place == 0:
            incident.channel = best
        event.names[place] = channels[best].name
        event.evidence[5 * place] = channels[best].latest if math.isnan(look.value) else look.value
        event.evidence[5 * place + 1], event.evidence[5 * place + 2] = look.expected, look.low
        event.evidence[5 * place + 3], event.evidence[5 * place + 4] = look.high, look.weight / total
        event.shown += 1
        look.weight = 0.0


@kernel
def next_event(cursor: Record, events: Records, track: int) -> Record:
    event = events[cursor.events]
    event.slot, event.track = cursor.slot, track
    cursor.events += 1
    return event


@kernel
def write_rejection(cursor: Record, rejections: Records, row: int, reason: int) -> None:
    rejections[cursor.rejections].row, rejections[cursor.rejections].reason = row, reason
    cursor.rejections += 1
