"""The real command line with a quick watchdog, and a detector that never gets past the sensor `$STALL_AT`."""

import os
import threading

from streamdetect import Detector
from streamdetect.cli import main
from streamdetect.service import watchdog

process = Detector.process


def stall(detector, readings, **options):
    names = [readings.sensors[code] for code in readings.sensor]
    if (sensor := os.environ["STALL_AT"]) in names:
        position = detector.position._replace(row=names.index(sensor), sensor=sensor)
        Detector.position = property(lambda _: position)
        threading.Event().wait()
    return process(detector, readings, **options)


if __name__ == "__main__":
    Detector.process = stall
    watchdog.CHECK_SECONDS, watchdog.STALLED_CHECKS = 0.05, 10
    main()
