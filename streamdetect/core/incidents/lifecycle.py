"""From verdicts to incidents.

    state    verdict                                  next     alert
    quiet    abnormal                                 pending
    pending  abnormal for `min_duration`              open     opened
    pending  mostly ordinary                          quiet
    open     clearly worse, or a graver kind          open     escalated
    open     ordinary `hold_off` times in a row       quiet    resolved (recovered)
    open     still abnormal after `new_normal_after`  quiet    resolved (new_normal)

A sensor has one incident at a time on each of four tracks: its behaviour, and each fault of the sensor itself.
"""

import math
from typing import Annotated

from streamdetect.core.compiling.jit import kernel
from streamdetect.core.compiling.records import Below, Int8, Int32, Record, Within
from streamdetect.core.units import Time

KINDS = ("collective", "contextual", "point", "stuck", "out_of_range", "silent")
COLLECTIVE, CONTEXTUAL, POINT, STUCK, OUT_OF_RANGE, SILENT = range(len(KINDS))
TRACKS = ("behaviour", "stuck", "out_of_range", "silent")
NO_CHANGE, OPENED, ESCALATED, RECOVERED, NEW_NORMAL, CANCELLED = range(6)

WORSE, WORSE_IN_KIND = 6.0, 3.0  # times the strength last alerted


class Incident(Record):
    open: bool
    kind: Annotated[Int8, Below(len(KINDS))]
    critical: bool
    alerts: Int32
    channel: Annotated[Int32, Below("width")]  # the leading one
    last_abnormal: Annotated[Int32, Below("width")]  # the channel that was last abnormal
    readings_without: Int32  # readings without it since
    sequence: Int32  # tells apart incidents opened at the same time
    abnormal: Int32
    calm: Int32
    age: Int32
    strength: Annotated[float, Within(0, math.inf)]
    started: Time
    opened: Time
    ended: Time


@kernel
def on_abnormal(incident: Incident, time: int, onset: int, min_duration: int, kind: int, strength: float) -> int:
    incident.calm = 0
    if incident.open:
        incident.age += 1
        if strength < WORSE * incident.strength and (
            kind <= incident.kind or strength < WORSE_IN_KIND * incident.strength
        ):
            return NO_CHANGE
        incident.kind, incident.strength = max(kind, incident.kind), strength
        return ESCALATED
    if incident.abnormal == 0:
        incident.started, incident.ended = onset, time
    incident.abnormal += 1
    if time - incident.ended < min_duration:  # until it opens, `ended` holds the first abnormal time
        return NO_CHANGE
    incident.sequence = incident.sequence + 1 if incident.opened == time else 0
    incident.open, incident.opened, incident.kind, incident.strength = True, time, kind, strength
    incident.alerts, incident.age, incident.critical = 0, 0, False
    return OPENED


@kernel
def on_ordinary(incident: Incident, time: int, hold_off: int) -> int:
    if incident.abnormal == 0:
        return NO_CHANGE
    incident.calm += 1
    if not incident.open:
        incident.abnormal = 0 if 2 * incident.calm > incident.abnormal else incident.abnormal
        return NO_CHANGE
    incident.age += 1
    if incident.calm == 1:
        incident.ended = time
    return close(incident, incident.ended, RECOVERED) if incident.calm >= hold_off else NO_CHANGE


@kernel
def awaits_channel(incident: Incident, present: bool, patience: int) -> bool:
    """Channels can come in separate messages, and one that lacks the abnormal channel is no sign of recovery."""
    incident.readings_without = 0 if present else min(incident.readings_without + 1, patience)
    return bool(0 < incident.readings_without < patience)


@kernel
def close(incident: Incident, ended: int, reason: int) -> int:
    incident.open, incident.abnormal, incident.ended = False, 0, ended
    return reason
