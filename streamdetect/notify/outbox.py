"""What one destination has yet to hear: filtered, gathered into groups, and kept until it has arrived.

An outbox reads no clock, and delivers on its caller's thread. Give each its own thread, so that none holds up another.
"""

import logging
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from streamdetect.alerts import Alert
from streamdetect.notify.destination import Change, Undelivered
from streamdetect.notify.grouping import Group, group_of
from streamdetect.notify.routing import Route

log = logging.getLogger("streamdetect")

MOST_GROUPS = 100  # more than this, waiting at once, are a storm and go as one
FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS = 0.5, 60.0
LAST_ATTEMPTS = 4  # for a sender that is ending


@dataclass(slots=True)
class _Batch:
    due: float
    changes: dict[str, Change] = field(default_factory=dict)


class Outbox:
    def __init__(self, route: Route, sent: Iterable[Alert] = ()) -> None:
        """`sent` is what an earlier outbox left in its `sent`."""
        self._route = route
        self._batches: dict[Group, _Batch] = {}  # in the order of their turns
        self._waiting: dict[str, Group] = {}
        self._next_try = self._last_reminder = -math.inf
        self._pause = FIRST_RETRY_SECONDS
        self.sent = {alert.incident: alert for alert in sent}
        """For each incident that the destination knows to be open, the last alert that it was sent."""
        self.failures = 0
        """Attempts that have failed since the last delivery."""

    def __len__(self) -> int:
        """How many incidents wait."""
        return len(self._waiting)

    def __contains__(self, incident: str) -> bool:
        return incident in self._waiting

    def add(self, alert: Alert, now: float, *, past: bool = False) -> None:
        """Take an alert; a repeat is ignored. An incident that has ended in the `past` is not news."""
        incident = alert.incident
        waiting = self._batches[self._waiting[incident]].changes[incident] if incident in self else None
        change = waiting or Change(self.sent.get(incident), [])
        if change.history and _is_repeat(alert, change.latest):
            return
        if alert.status == "resolved" and past and not change.sent:
            self._remove(incident)
        elif change.history or self._route.wants(alert):  # whoever heard of an incident hears of its end
            change.alerts.append(alert)
            self._queue(change, now)

    def deliver(self, now: float, *, hurry: bool = False) -> list[str]:
        """Send one group, if one is due or there is a `hurry`. Returns the incidents whose news has arrived."""
        self._remind(now)
        first = next((group for group, batch in self._batches.items() if hurry or batch.due <= now), None)
        if first is None or now < self._next_try:
            return []
        groups = list(self._batches) if len(self._batches) > MOST_GROUPS else [first]
        changes = [change for group in groups for change in self._batches[group].changes.values()]
        destination, arrived = self._route.destination, list[str]()
        try:
            for part in destination.send(changes, self._unchanged(set(groups))):
                arrived += [change.latest.incident for change in part if change.alerts]
                for change in part:
                    self._settle(change.latest)
        except Undelivered as error:
            log.warning("%s: %s; trying again in %g s", destination.name, error, self._pause)
            self.failures, self._next_try = self.failures + 1, now + self._pause
            self._pause = min(2 * self._pause, LONGEST_RETRY_SECONDS)
            # To the back, so that a message which is always refused does not block the others.
            self._batches |= {group: self._batches.pop(group) for group in groups if group in self._batches}
        else:
            self.start_afresh()
        if arrived:
            log.info("%s: sent news of %d incident%s", destination.name, len(arrived), "s" * (len(arrived) > 1))
        return arrived

    def start_afresh(self) -> None:
        """Forget earlier failures, so that the next attempt is at once."""
        self.failures, self._pause, self._next_try = 0, FIRST_RETRY_SECONDS, -math.inf

    def _queue(self, change: Change, now: float) -> None:
        incident = change.latest.incident
        group = self._waiting.setdefault(incident, group_of(change.latest, self._route.group_by))
        self._batches.setdefault(group, _Batch(now + self._route.wait_seconds)).changes[incident] = change

    def _remove(self, incident: str) -> None:
        if (group := self._waiting.pop(incident, None)) is not None:
            del self._batches[group].changes[incident]
            if not self._batches[group].changes:
                del self._batches[group]

    def _settle(self, alert: Alert) -> None:
        self._remove(alert.incident)
        if alert.status == "resolved":
            self.sent.pop(alert.incident, None)
        else:
            self.sent[alert.incident] = alert

    def _remind(self, now: float) -> None:
        interval = self._route.destination.remind_seconds
        if interval and now >= self._last_reminder + interval:
            self._last_reminder = now
            for incident in self.sent.keys() - self._waiting.keys():
                self._queue(Change(self.sent[incident], []), now)

    def _unchanged(self, groups: set[Group]) -> Iterator[Alert]:
        for incident, alert in self.sent.items():
            if incident not in self and group_of(alert, self._route.group_by) in groups:
                yield alert


def _is_repeat(alert: Alert, latest: Alert) -> bool:
    """After a crash, alerts come again from some point before the last one that was sent."""
    if alert.status == "escalated" and latest.status != "resolved":
        return alert.id == latest.id or alert.time < latest.time
    return alert.status == "opened" or latest.status == "resolved"
