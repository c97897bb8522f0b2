"""From the core's events to alerts: identifiers, evidence and one plain sentence."""

import math
from typing import Any, NamedTuple, cast

import numpy as np
from msgspec.structs import replace

from streamdetect.alerts import Alert, Evidence, Kind, Reason, Status, digest
from streamdetect.core.compiling.records import Records, zeros
from streamdetect.core.expectation.contest import BY_CURVE
from streamdetect.core.incidents.lifecycle import (
    CANCELLED,
    ESCALATED,
    KINDS,
    NEW_NORMAL,
    OPENED,
    POINT,
    RECOVERED,
    TRACKS,
)
from streamdetect.core.workspace import Event
from streamdetect.detector import probability
from streamdetect.detector.sentences import sentence
from streamdetect.detector.store import SensorStore
from streamdetect.detector.times import moment

# An event as plain Python numbers, which are quicker to read and which JSON takes.
_PlainEvent: Any = NamedTuple("_PlainEvent", [(name, Any) for name in Event.dtype.names or ()])  # type: ignore[misc]

_STATUSES: dict[int, Status] = {
    OPENED: "opened",
    ESCALATED: "escalated",
    RECOVERED: "resolved",
    NEW_NORMAL: "resolved",
    CANCELLED: "resolved",
}
_REASONS: dict[int, Reason] = {RECOVERED: "recovered", NEW_NORMAL: "new_normal", CANCELLED: "cancelled"}


def to_alerts(events: Records[Event], store: SensorStore) -> list[Alert]:
    return [_alert(cast(Event, _PlainEvent(*fields)), store) for fields in events.tolist()]


def open_alerts(store: SensorStore) -> list[Alert]:
    sensors = store.sensors.used
    is_open = np.column_stack([sensors["alive"] & sensors[track]["open"] for track in TRACKS])
    slots, tracks = np.nonzero(is_open)
    events = zeros(Event, len(slots))
    events["slot"], events["track"], events["change"], events["width"] = slots, tracks, OPENED, sensors["width"][slots]
    for number, track in enumerate(TRACKS):
        for name in ("kind", "critical", "started", "opened", "sequence", "strength"):
            events[name][tracks == number] = sensors[track][name][slots[tracks == number]]
    events["time"] = events["opened"]
    return [replace(alert, message="this incident was already open") for alert in to_alerts(events, store)]


def incident_id(sensor: str, track: int, opened: int, sequence: int) -> str:
    return digest(track, opened, sequence, sensor)


def _alert(event: Event, store: SensorStore) -> Alert:
    sensor, kind, reason = store.names[event.slot], cast(Kind, KINDS[event.kind]), _REASONS.get(event.change)
    incident = incident_id(sensor, event.track, event.started if kind == "silent" else event.opened, event.sequence)
    numbers = [number if math.isfinite(number) else None for number in event.evidence[: 5 * event.shown].tolist()]
    group, names = store.group(event.slot), [store.compiled.names[name] for name in event.names[: event.shown]]
    channels = tuple(
        Evidence(name, value, expected, low, high, round(share or 0, 3), store.compiled.channel(group, name)[1].unit)
        for name, value, expected, low, high, share in zip(names, *(numbers[k::5] for k in range(5)), strict=True)
    )
    score = (
        probability.score(event.strength, event.width) if event.kind <= POINT and event.change != CANCELLED else None
    )
    return Alert(
        id=digest(incident, event.ordinal),
        incident=incident,
        status=_STATUSES[event.change],
        sensor=sensor,
        kind=kind,
        severity="critical" if event.critical else "warning",
        time=moment(event.time),
        started=moment(event.started),
        ended=moment(event.ended) if reason else None,
        reason=reason,
        probability=None if score is None else float(f"{10**-score:.3g}"),
        score=None if score is None else round(score, 2),
        channels=channels,
        message=sentence(event, kind, reason, channels, group.rules, _signals(event, store, channels)),
        labels=dict(group.rules.labels),
    )


def _signals(event: Event, store: SensorStore, channels: tuple[Evidence, ...]) -> list[str]:
    if event.explained and channels:
        drivers = store.compiled.channel(store.group(event.slot), channels[0].name)[1].drivers_of(channels[0].name)
        return drivers + ["peer level"] * (event.signals - len(drivers))
    return [store.compiled.names[event.partner]] if event.context == BY_CURVE else []
