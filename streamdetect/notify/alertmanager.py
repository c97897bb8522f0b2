"""Prometheus Alertmanager, by version 2 of its API."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import urlsplit

import msgspec
import requests

from streamdetect.alerts import Alert
from streamdetect.errors import ConfigError
from streamdetect.notify.destination import Change, Destination, Undelivered
from streamdetect.notify.wording import sentence

AT_ONCE = 1_000
TIMEOUT_SECONDS = 10
# Alertmanager calls an alert resolved once its end has passed. A notifier that is down must not look like a repair.
FIRING_FOR = timedelta(days=7)
# An end that is still ahead by Alertmanager's clock resolves nothing.
CLOCK_ERROR = timedelta(minutes=5)


class Alertmanager(Destination):
    remind_seconds = 30.0  # it forgets its alerts when it restarts

    def __init__(self, address: str) -> None:
        self._url = f"{address.rstrip('/').removesuffix('/api/v2/alerts')}/api/v2/alerts"
        super().__init__("alertmanager", self._url)
        try:
            requests.Request("POST", self._url).prepare()
            usable = urlsplit(self._url).scheme in ("http", "https")
        except ValueError:
            usable = False
        if not usable:
            raise ConfigError('notify.alertmanager: write an address such as "http://localhost:9093"')

    def send(self, changes: Sequence[Change], others: Iterable[Alert]) -> Iterator[Sequence[Change]]:
        for start in range(0, len(changes), AT_ONCE):
            part, now = changes[start : start + AT_ONCE], datetime.now(UTC)
            self._post([entry for change in part for entry in _entries(change, now)])
            yield part

    def _post(self, entries: list[dict[str, Any]]) -> None:
        body, headers = msgspec.json.encode(entries), {"Content-Type": "application/json"}
        try:
            # After a redirect the request would be a GET, which succeeds and delivers nothing.
            answer = requests.post(self._url, body, headers=headers, timeout=TIMEOUT_SECONDS, allow_redirects=False)
        except requests.RequestException as error:
            raise Undelivered(f"no answer ({type(error).__name__})") from None
        if answer.status_code >= 300:
            raise Undelivered(f"it answered with status {answer.status_code}")


def _entries(change: Change, now: datetime) -> Iterator[dict[str, Any]]:
    """Labels are an alert's identity there, so an incident whose labels change must end under the old ones."""
    latest, past = change.latest, now - CLOCK_ERROR
    *earlier, current = change.faults
    notes = {"summary": f"{latest.sensor}: {sentence(change)}"}
    worse = {"summary": f"{latest.sensor}: this got worse, and goes on as another alert", "reason": "escalated"}
    yield from (_entry(alert, past, past, worse) for alert in earlier if _labels(alert) != _labels(current))
    if latest.reason:
        yield _entry(current, past, min(latest.ended or past, past), notes | {"reason": latest.reason})
    else:
        yield _entry(current, past, now + FIRING_FOR, notes)


def _entry(alert: Alert, past: datetime, end: datetime, notes: dict[str, str]) -> dict[str, Any]:
    # Event time can be ahead of the clock.
    return {"labels": _labels(alert), "annotations": notes, "startsAt": min(alert.started, past, end), "endsAt": end}


def _labels(alert: Alert) -> dict[str, str]:
    ours = {"alertname": "SensorIncident", "sensor": alert.sensor, "kind": alert.kind, "severity": alert.severity}
    ours["incident"] = alert.incident
    theirs = {re.sub(r"[^A-Za-z0-9_]|^(?=[0-9]|$)", "_", name): value for name, value in alert.labels.items()}
    # Prometheus renames a label that clashes in the same way.
    return ours | {f"exported_{name}" if name in ours else name: value for name, value in sorted(theirs.items())}
