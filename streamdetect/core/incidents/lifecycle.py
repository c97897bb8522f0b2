"""An incident, as the operator sees it: opened, perhaps escalated, and resolved.

A sensor has one incident of its readings at a time, on the track of the kind that opened it, and one of its silence.
"""

import math
from typing import Annotated

from streamdetect.core.compiling.jit import kernel
from streamdetect.core.compiling.records import Below, Int8, Int32, Record, Within
from streamdetect.core.units import Time

KINDS = ("collective", "contextual", "point", "stuck", "out_of_range", "silent")  # the gravest last
COLLECTIVE, CONTEXTUAL, POINT, STUCK, OUT_OF_RANGE, SILENT = range(len(KINDS))
TRACKS = ("behaviour", "stuck", "out_of_range", "silent")
NO_CHANGE, OPENED, ESCALATED, RECOVERED, NEW_NORMAL, CANCELLED = range(6)


class Incident(Record):
    open: bool
    kind: Annotated[Int8, Below(len(KINDS))]
    critical: bool
    alerts: Int32
    channel: Annotated[Int32, Below("width")]  # the leading one
    sequence: Int32  # tells apart incidents opened at the same time
    strength: Annotated[float, Within(0, math.inf)]
    started: Time
    opened: Time
    ended: Time


@kernel
def open_incident(incident: Incident, time: int, started: int, kind: int, strength: float) -> int:
    incident.sequence = incident.sequence + 1 if incident.opened == time else 0
    incident.open, incident.opened, incident.kind, incident.strength = True, time, kind, strength
    incident.started, incident.ended, incident.alerts, incident.critical = started, time, 0, False
    return OPENED


@kernel
def close(incident: Incident, ended: int, reason: int) -> int:
    incident.open, incident.ended = False, ended
    return reason
