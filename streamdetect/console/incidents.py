"""The open incidents and the latest that have ended, ready to be searched and grouped."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import chain
from typing import Any, cast
from zoneinfo import ZoneInfo

from streamdetect.alerts import Alert, Kind
from streamdetect.detector.status import OpenIncident
from streamdetect.notify.grouping import Group, group_of
from streamdetect.notify.wording import headline
from streamdetect.report.incidents import Incident
from streamdetect.report.overview import short
from streamdetect.settings import Settings

MOST_ENDED = 5_000
MOST_GROUPS, EXAMPLES = 20, 4


@dataclass(slots=True)
class Entry(Incident):
    """Never changed, so that a list of them can be read without a lock."""

    words: str
    group: Group


class Incidents:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._open: dict[str, Entry] = {}
        self._unheard: dict[str, Entry] = {}
        self._ended = deque[Entry](maxlen=MOST_ENDED)

    def __iter__(self) -> Iterator[Entry]:
        """The open ones and then the others, each newest first."""
        return chain(reversed(self._open.values()), self._unheard.values(), reversed(self._ended))

    def add(self, alert: Alert) -> None:
        self._unheard.pop(alert.incident, None)
        known = self._open.get(alert.incident)
        first, worst = (known.first, known.worst if alert.reason else alert) if known else (alert, alert)
        if alert.status == "resolved":
            self._open.pop(alert.incident, None)
            self._ended.append(self._entry(first, worst, alert))
        else:
            self._open[alert.incident] = self._entry(first, worst, alert)

    def expect(self, incidents: Iterable[tuple[str, OpenIncident]]) -> None:
        """The incidents that the sensors have open. One can outlast its alerts, which a topic keeps only for a time."""
        heard = self._open.keys() | {each.first.incident for each in self._ended}
        before, self._unheard = self._unheard, {}
        for sensor, incident in incidents:
            if incident.id not in heard:
                self._unheard[incident.id] = before.get(incident.id) or self._stand_in(sensor, incident)

    def _stand_in(self, sensor: str, incident: OpenIncident) -> Entry:
        alert = Alert(
            id=incident.id,
            incident=incident.id,
            status="opened",
            sensor=sensor,
            kind=cast(Kind, incident.kind),
            severity="warning",
            time=incident.started,
            started=incident.started,
            probability=None,
            score=None,
            channels=(),
            message="it is still open, but the console has none of its alerts; it may be critical",
            labels=dict(self._settings.for_sensor(sensor).labels),
        )
        return self._entry(alert, alert, alert)

    def _entry(self, first: Alert, worst: Alert, last: Alert) -> Entry:
        return Entry(first, worst, last, _words(worst, last), group_of(worst, self._settings.notify.group_by))


def open_groups(entries: Iterable[Entry], settings: Settings) -> tuple[list[dict[str, Any]], list[Entry], int]:
    """The gravest groups as `notify` would word them, the incidents that they name, and how many groups there are."""
    members = defaultdict[Group, list[Entry]](list)
    for entry in entries:
        members[entry.group].append(entry)
    critical = {group: [each for each in own if each.worst.severity == "critical"] for group, own in members.items()}
    group_by, rows, named = settings.notify.group_by, [], list[Entry]()
    zone_of = cache(lambda sensor: ZoneInfo(settings.for_sensor(sensor).timezone))
    for group in sorted(members, key=lambda group: (not critical[group], -len(members[group])))[:MOST_GROUPS]:
        own = members[group]
        examples = list({each.first.incident: each for each in critical[group][:EXAMPLES] + own[:EXAMPLES]}.values())
        named += examples[:EXAMPLES]
        rows.append(
            {
                "title": headline([each.worst for each in own], group_by, zone_of),
                "labels": [f"{name}={value}" for name, value in zip(group_by, group, strict=True) if value],
                "critical": bool(critical[group]),
                "count": len(own),
                "incidents": [each.first.incident for each in examples[:EXAMPLES]],
            }
        )
    return rows, named, len(members)


def _words(worst: Alert, last: Alert) -> str:
    labels = {"sensor": worst.sensor, "kind": worst.kind} | worst.labels
    parts = [worst.severity, last.reason or "open", str(worst.started)[:19], short(worst.message)]
    parts += [*(channel.name for channel in worst.channels), *(f"{name}={value}" for name, value in labels.items())]
    return " ".join(parts).lower()
