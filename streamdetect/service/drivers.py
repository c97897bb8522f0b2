"""Drivers that cannot work are an error in the log. To stop would leave all the other sensors unwatched."""

import logging
import time
from collections.abc import Sequence

from streamdetect.detector import Detector
from streamdetect.settings import Settings

log = logging.getLogger("streamdetect")
_FIRST_SECONDS, _REPEAT_SECONDS = 1.0, 300.0


class DriverNotice:
    def __init__(self) -> None:
        self._due, self._wait = 0.0, _FIRST_SECONDS
        self._settings: Settings | None = None

    def tick(self, detectors: Sequence[Detector]) -> None:
        """It looks often after a start or a reload, when somebody is likely to be reading the log."""
        if detectors and detectors[0].settings is not self._settings:
            self._settings, self._due, self._wait = detectors[0].settings, 0.0, _FIRST_SECONDS
        if not detectors or time.monotonic() < self._due:
            return
        wrong = {sensor: fault for detector in detectors for sensor, fault in detector.wrong_drivers().items()}
        if wrong:
            text = "the sensor %r: %s (sensors with wrong drivers: %d)"
            log.error(text, min(wrong), wrong[min(wrong)], len(wrong))
        self._wait = _REPEAT_SECONDS if wrong else min(2 * self._wait, _REPEAT_SECONDS)
        self._due = time.monotonic() + self._wait
