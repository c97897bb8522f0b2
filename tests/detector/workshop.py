"""A small workshop that ends with an open incident of every kind, for saved state that later releases must open.

Run as a module with a release's package on the path, it writes that release's files into the folder given.
"""

import json
import sys
from pathlib import Path

import numpy as np

from streamdetect import Detector
from tests.detector.feeding import MINUTE, feed, settings

SAVED_AT = 1_200  # minutes
GAUGE = {"gauge": {"channels": {"x": {"valid_range": [0, 100]}}}}
SETTINGS = {
    "counted": settings(sensors=GAUGE),
    "held": settings(lateness="3m", lateness_capacity=8, kernel="epanechnikov", bandwidth="cv", sensors=GAUGE),
    "event-time": settings(
        window={"size": "8m", "step": "2m"},
        timezone="Europe/Berlin",
        epsilon=1e-6,
        limits={"idle_expiry": "30d"},
        sensors={
            **GAUGE,
            "s*": {"window": 6, "models": ["gaussian", "kde"]},
            "sound": {"window": {"size": "4m"}, "lateness": "2m", "transform": "sqrt", "derived": {"sum": "x + y"}},
            "spiking": {"features": ["value", "change", "maximum", "slope"]},
        },
    ),
}
CHANNELS = {"sound": "xyz", "spiking": "x", "shaking": "x", "coupled": "xy", "frozen": "xy", "gauge": "x", "mute": "x"}


def rows(first, end):
    """All is well before the last hours to `SAVED_AT`, and after it."""
    made = []
    for minute in range(first, end):
        rng, left = np.random.default_rng(minute), SAVED_AT - minute
        for name, channels in CHANNELS.items():
            values = rng.uniform(19, 21, len(channels))
            if name == "coupled":
                values[1] = (40 - values[0] if 0 < left <= 12 else values[0]) + rng.normal(0, 0.02)
            elif name == "shaking" and 0 < left <= 60:
                values[0] = 22 + rng.uniform(-0.8, 0.8)
            elif 0 < left <= {"spiking": 8, "gauge": 8, "frozen": 120, "mute": 120}.get(name, 0):
                values[0] = {"spiking": 80 + values[0], "gauge": -1}.get(name, 20)
                if name == "mute":
                    continue
            made.append((name, minute * MINUTE, dict(zip(channels, values.tolist(), strict=True))))
        if left == 1:
            made += [("newcomer", minute * MINUTE, {"x": 1.0}), ("sound", 0, {"x": 20.0})]
    return made


def summary(detector):
    """What the detector says of itself, as plain data."""
    sensors = {
        name: {
            "readings": status.readings,
            "last": status.last.isoformat(),
            "channels": status.channels,
            "learning": status.learning is not None,
            "held": status.held,
            "open": {incident.id: incident.kind for incident in status.open_incidents},
        }
        for name, status in detector.sensors().items()
    }
    return {"rejected": dict(detector.rejected), "sensors": sensors}


if __name__ == "__main__":
    for name, each in SETTINGS.items():
        feed(watcher := Detector(each), rows(0, SAVED_AT))
        watcher.save(Path(sys.argv[1], f"{name}.state"))
        Path(sys.argv[1], f"{name}.json").write_text(json.dumps(summary(watcher)) + "\n")
