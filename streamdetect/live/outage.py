"""A stop of the whole input. No sensor can show it, because event time stands still."""

import time

from streamdetect.alerts import Alert
from streamdetect.detector import Detector
from streamdetect.service.rhythm import Rhythm
from streamdetect.service.stop import Stop, input_name

_CHECK_SECONDS = 1.0


class Outage:
    def __init__(self, detector: Detector, source: str) -> None:
        self._detector, self._name, self._rhythm = detector, input_name(source), Rhythm()
        self._heard = self._checked = time.monotonic()
        self._stop: Stop | None = None

    def hear(self) -> list[Alert]:
        """A reading has come."""
        self._rhythm.hear([time.time_ns() // 10**6])
        self._heard, stop, self._stop = time.monotonic(), self._stop, None
        return [stop.resolved()] if stop else []

    def check(self) -> list[Alert]:
        settings, now = self._detector.settings, time.monotonic()
        still, margin = now - self._heard, settings.kafka.quiet_after.total_seconds()
        if self._stop or still < margin + self._rhythm.patience or now < self._checked + _CHECK_SECONDS:
            return []
        self._checked, due = now, self._detector.timekeeper.due()
        if not due or still < margin + due.limit / 1e6:
            return []
        self._stop = Stop.begin(self._name, "", 0, still, dict(settings.defaults.labels))
        return [self._stop.opened]

    def end(self) -> list[Alert]:
        """The next run will not know of this incident, and so could not resolve it."""
        return [self._stop.cancelled()] if self._stop else []
