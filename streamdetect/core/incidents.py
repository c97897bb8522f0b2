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

from streamdetect.core.jit import Record, kernel, record

KINDS = ("collective", "contextual", "point", "stuck", "out_of_range", "silent")
COLLECTIVE, CONTEXTUAL, POINT, STUCK, OUT_OF_RANGE, SILENT = range(len(KINDS))
TRACKS = ("behaviour", "stuck", "out_of_range", "silent")
NO_CHANGE, OPENED, ESCALATED, RECOVERED, NEW_NORMAL = range(5)

WORSE, WORSE_IN_KIND = 6.0, 3.0  # times the strength last alerted

INCIDENT = record(
    open="?",
    kind="i1",
    critical="?",
    alerts="i4",
    channel="i4",  # the leading one
    witness="i4",  # the channel that was last abnormal
    unheard="i4",  # readings without it since
    twin="i4",  # tells apart incidents opened at the same time
    abnormal="i4",
    calm="i4",
    age="i4",
    strength="f8",
    started="i8",
    opened="i8",
    ended="i8",
)


@kernel
def on_abnormal(incident: Record, time: int, onset: int, min_duration: int, kind: int, strength: float) -> int:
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
    incident.twin = incident.twin + 1 if incident.opened == time else 0
    incident.open, incident.opened, incident.kind, incident.strength = True, time, kind, strength
    incident.alerts, incident.age, incident.critical = 0, 0, False
    return OPENED


@kernel
def on_ordinary(incident: Record, time: int, hold_off: int) -> int:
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
def awaits_witness(incident: Record, heard: bool, patience: int) -> bool:
    """Channels can come in separate messages, and one that lacks the abnormal channel is no sign of recovery."""
    incident.unheard = 0 if heard else min(incident.unheard + 1, patience)
    return bool(0 < incident.unheard < patience)


@kernel
def close(incident: Record, ended: int, reason: int) -> int:
    incident.open, incident.abnormal, incident.ended = False, 0, ended
    return reason
