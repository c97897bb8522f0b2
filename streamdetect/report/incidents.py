"""Alerts gathered into incidents, of which only the worst are kept."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from streamdetect.alerts import Alert

MOST_INCIDENTS = 5_000
SENSOR_FAULT_SCORE = 12.0  # where stuck, silent and out_of_range, which have no score, rank among the others


@dataclass(slots=True)
class Incident:
    first: Alert
    worst: Alert
    last: Alert

    @property
    def gravity(self) -> tuple[bool, float]:
        return self.worst.severity == "critical", self.worst.score or SENSOR_FAULT_SCORE


class Incidents:
    def __init__(self) -> None:
        self.open: dict[str, Incident] = {}
        self._resolved: list[Incident] = []
        self._kinds: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def add(self, alerts: Iterable[Alert]) -> None:
        for alert in alerts:
            kinds = self._kinds[alert.sensor]
            # An incident can predate the run, so its first alert here need not be the one that opened it.
            if incident := self.open.get(alert.incident):
                kinds[incident.worst.kind] -= 1
            else:
                incident = self.open[alert.incident] = Incident(alert, alert, alert)
            incident.last = alert
            if alert.status == "resolved":
                self._resolved.append(self.open.pop(alert.incident))
            else:
                incident.worst = alert
            kinds[incident.worst.kind] += 1
        if len(self._resolved) > 2 * MOST_INCIDENTS:
            self._resolved = _worst_of(self._resolved)

    def worst(self) -> list[Incident]:
        return _worst_of([*self.open.values(), *self._resolved])

    def kinds(self) -> dict[str, Counter[str]]:
        """For each sensor, how many incidents of each kind it had, kept or not."""
        return {sensor: +kinds for sensor, kinds in self._kinds.items()}


def _worst_of(incidents: list[Incident]) -> list[Incident]:
    return sorted(incidents, key=lambda incident: incident.gravity, reverse=True)[:MOST_INCIDENTS]
