"""How a replay went: as data for `--summary`, and as the closing lines."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any, Protocol

import msgspec

from streamdetect.detector import Detector, Outcome
from streamdetect.detector.times import moment
from streamdetect.formats.reasons import advice, quoted
from streamdetect.proposals import Proposal

_MOST_LISTED = 10


class Account(Protocol):
    """How the input was read, as `Recording` tells it."""

    rows: int
    rejected: Counter[str]
    examples: dict[str, str]
    choices: list[str]
    empty_spans: dict[str, tuple[int, int]]

    def unmatched_tables(self) -> str | None: ...


class _Incident(msgspec.Struct):
    incident: str
    kind: str
    started: datetime


class _Sensor(msgspec.Struct):
    readings: int
    first: datetime
    last: datetime
    channels: list[str]
    learning: str | None
    held: int
    open_incidents: tuple[_Incident, ...]
    hints: list[str]


class Summary:
    """Made before the replay, and given its outcomes."""

    def __init__(self, recording: Account, detector: Detector, *, continued: bool = True) -> None:
        self._recording, self._detector = recording, detector
        self._rejected_before = Counter(detector.rejected if continued else ())
        self._statuses: Counter[str] = Counter()
        self._ended: Counter[str] = Counter()
        self._open: dict[str, str] = {}
        self._examples: dict[str, str] = {}

    def add(self, outcome: Outcome) -> None:
        for sensor, timestamp, _ in outcome.future[:1]:
            self._examples.setdefault("future", f"{quoted(sensor)}, dated {_time(timestamp)}")
        self._statuses.update(alert.status for alert in outcome.alerts)
        for alert in outcome.alerts:
            if alert.status != "opened" and alert.incident not in self._open:
                continue  # it opened before a saved state, and was counted then
            if alert.status == "resolved":
                self._ended[self._open.pop(alert.incident)] += 1
            else:
                self._open[alert.incident] = alert.kind

    @property
    def _kinds(self) -> Counter[str]:
        """Each incident counts as the kind that it last escalated to, as in the report."""
        return self._ended + Counter(self._open.values())

    def data(self, proposals: Iterable[Proposal] = ()) -> dict[str, Any]:
        sensors, statuses = {}, self._detector.sensors()
        for proposal in proposals:
            # The detector notices a running total by itself.
            if (first := statuses.get(proposal.sensors[0])) and proposal.hint not in first.hints:
                first.hints.append(proposal.hint)
        for name in sorted(statuses):
            status = statuses.pop(name)  # so that a great many sensors are not in memory twice
            # A row without values shows that the sensor was there, though it is no reading.
            span = [status.first, status.last, *map(moment, self._recording.empty_spans.get(name, ()))]
            incidents = tuple(_Incident(*each) for each in status.open_incidents)
            sensors[name] = _Sensor(
                status.readings,
                min(span),
                max(span),
                status.channels,
                status.learning,
                status.held,
                incidents,
                status.hints,
            )
        return {
            "rows": self._recording.rows,
            "rejected": dict(self._recording.rejected + (self._detector.rejected - self._rejected_before)),
            "alerts": dict(self._statuses),
            "incidents": dict(self._kinds),
            "choices": self._recording.choices,
            "sensors": sensors,
        }

    def lines(self, data: dict[str, Any]) -> Iterator[str]:
        sensors: dict[str, _Sensor] = data["sensors"]
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in self._kinds.most_common())
        groups = sum(name in sensors for name in self._detector.settings.peer_groups())
        yield (
            f"Read {_counted(data['rows'], 'row')} from {_counted(len(sensors) - groups, 'sensor')}: "
            f"{_counted(self._kinds.total(), 'incident')}{f' ({kinds})' if kinds else ''}."
        )
        yield from _listed(
            "Still open",
            [
                f"{name}: {incident.kind} since {_time(incident.started)}"
                for name, sensor in sensors.items()
                for incident in sensor.open_incidents
            ],
        )
        yield from _listed("Rejected", [self._rejection(*each) for each in data["rejected"].items()], count=False)
        yield from _listed("Still learning", [f"{name} {s.learning}" for name, s in sensors.items() if s.learning])
        yield from _listed("Hints", [f"{name}: {hint}" for name, sensor in sensors.items() for hint in sensor.hints])
        if held := sum(sensor.held for sensor in sensors.values()):
            yield f"The saved state holds {_counted(held, 'reading')} that will be judged when it is continued."
        if unmatched := self._recording.unmatched_tables():
            yield unmatched

    def _rejection(self, reason: str, count: int) -> str:
        example = (self._recording.examples | self._examples).get(reason)
        mend = "" if reason == "no_values" else f"; {advice(reason)}"
        return f"{count:,} as {reason}{f' (first in {example})' if example else ''}{mend}"


def _listed(heading: str, items: list[str], *, count: bool = True) -> Iterator[str]:
    if items:
        yield f"{heading} ({len(items):,}):" if count else f"{heading}:"
        yield from (f"  {item}" for item in items[:_MOST_LISTED])
    if len(items) > _MOST_LISTED:
        yield f"  and {len(items) - _MOST_LISTED:,} more; --summary lists them all"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _time(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M:%S} UTC"
