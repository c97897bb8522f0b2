"""Making the alert topic agree with a detector that did not publish what it holds.

That follows a warm start, a gap, or a replay by a release that detects differently. An incident that both have goes
on under its published id. One that only the detector has is opened, and one that only the topic has is cancelled.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from contextlib import closing
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from streamdetect.alerts import Alert, digest
from streamdetect.kafka.topics import Topics, read_span

ORIGIN = "origin"
"""The header of an alert that names its group and partition, since groups can share an alert topic."""


class Alias(NamedTuple):
    """The id under which an incident is published, and what makes its alerts' ids differ from those published."""

    incident: str
    salt: str


Aliases = dict[str, Alias]


def as_published(alert: Alert, aliases: Aliases) -> Alert:
    """An alias ends with its incident."""
    alias = aliases.pop(alert.incident, None) if alert.status == "resolved" else aliases.get(alert.incident)
    return replace(alert, id=digest(alert.id, alias.salt), incident=alias.incident) if alias else alert


class Published:
    """What the alert topic holds: the last alert of each open incident, and the last alert's id of each other."""

    def __init__(self) -> None:
        self.open: dict[str, Alert] = {}
        self.origins: dict[str, str] = {}
        self.resolved: dict[str, str] = {}
        self.complete = True
        """Whether retention has deleted nothing."""
        self._read_to: dict[int, int] = defaultdict(int)

    def add(self, alert: Alert, origin: str = "") -> None:
        if alert.status == "resolved":
            self.open.pop(alert.incident, None)
            self.origins.pop(alert.incident, None)
            self.resolved[alert.incident] = alert.id
        else:
            self.open[alert.incident], self.origins[alert.incident] = alert, origin

    def last_id(self, incident: str) -> str | None:
        return self.open[incident].id if incident in self.open else self.resolved.get(incident)

    def refresh(self, topics: Topics, check: Callable[[], None] = lambda: None) -> None:
        """Read what is new, so that many partitions cost one pass over the topic."""
        every = range(topics.admin.partitions(topics.alerts))
        firsts, ends = (topics.admin.watermarks(topics.alerts, every, high=high) for high in (False, True))
        with closing(topics.client.reader(topics.alerts, fetch_wait_ms=10)) as reader:
            for partition in every:
                self.complete &= firsts[partition] <= self._read_to[partition]
                start = max(firsts[partition], self._read_to[partition])
                for messages in read_span(reader, partition, start, ends[partition], check):
                    for value, headers in zip(messages.values, messages.headers(), strict=True):
                        try:
                            alert = Alert.from_json(value or b"")
                        except msgspec.DecodeError, UnicodeError:  # another program's message
                            continue
                        self.add(alert, (dict(headers or ()).get(ORIGIN) or b"").decode(errors="replace"))
                    self._read_to[partition] = messages.offset(-1) + 1

    def open_from(self, origin: str, groups: Collection[str], sensors: Collection[str]) -> list[Alert]:
        """The incidents of `origin`, and those of `groups` for these sensors. Release 0.1.0 names the group ""."""
        return [
            alert
            for incident, alert in self.open.items()
            if self.origins[incident] == origin
            or (alert.sensor in sensors and self.origins[incident].partition("/")[0] in groups)
        ]


def reconcile(
    detected: list[Alert], aliases: Aliases, ours: Iterable[Alert], published: Published
) -> tuple[list[Alert], Aliases]:
    """The alerts to publish and the new aliases. `ours` are the published incidents that this detector must end."""
    unmatched = {alert.incident: alert for alert in ours}
    alike = {(alert.sensor, alert.kind): alert.incident for alert in unmatched.values()}
    known = published.resolved.keys() | published.open.keys() | unmatched.keys() if aliases else set()
    kept = {incident: alias for incident, alias in aliases.items() if alias.incident not in known}
    news = []
    for alert in detected:
        name = as_published(alert, aliases).incident
        last = unmatched.pop(name, None) or published.open.get(name)
        if last := last or unmatched.pop(alike.get((alert.sensor, alert.kind), ""), None):
            if last.incident != alert.incident or last.status != "opened":
                kept[alert.incident] = Alias(last.incident, last.id)
            if (last.severity, alert.severity) == ("warning", "critical"):
                worse = {"id": digest(last.id, "critical"), "time": max(last.time, alert.time)}
                news.append(replace(alert, incident=last.incident, status="escalated", **worse))
        else:
            while used := published.last_id(name):
                name = digest(name, used)
                kept[alert.incident] = Alias(name, used)
            news.append(as_published(alert, kept))
    cancelled = list(map(_cancelled, unmatched.values()))
    for alert in cancelled:  # the detector may yet open it, and readers would drop that as a repeat
        kept.setdefault(alert.incident, Alias(digest(alert.incident, alert.id), alert.id))
    # Openings first, so that a sensor which is still abnormal never looks well.
    return news + cancelled, kept


def _cancelled(last: Alert) -> Alert:
    return replace(
        last,
        id=digest(last.id, "cancelled"),
        status="resolved",
        reason="cancelled",
        ended=last.time,
        probability=None,
        score=None,
        channels=(),
        message="the restored models do not have this incident; that does not show that the sensor has recovered",
    )
