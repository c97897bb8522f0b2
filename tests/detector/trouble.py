"""A seeded stream in which everything goes wrong. Run as a module, it prints a digest of what detectors make of it."""

import hashlib

import numpy as np

from streamdetect import Detector
from tests.detector.feeding import DAY, HOUR, MINUTE, feed, settings

COMMON = {"warm_up": 40, "hold_off": 5, "new_normal_after": 60}
SETTINGS = {
    "counted": settings(**COMMON),
    "event time": settings(**COMMON, window={"size": "8m", "step": "2m"}),
    "lateness": settings(**COMMON, lateness="5m", lateness_capacity=4, kernel="epanechnikov", bandwidth="cv"),
    "everything": settings(
        **COMMON,
        window={"size": "2m"},
        lateness="3m",
        min_duration="2m",
        timezone="Europe/Berlin",
        maintenance=[{"start": "09:00", "end": "09:20"}],
        limits={"idle_expiry": "2h", "max_sensors": 5},
        sensors={
            "pump": {"window": 5, "derived": {"load": "a / (b + 1)"}, "channels": {"a": {"valid_range": [0, 60]}}},
            "tank": {"transform": "sqrt", "silent_after": "10m"},
        },
    ),
}


def troubled(seed, length=600, disorder=True):
    """Rows in order of arrival, with spikes, shifts, stuck and missing values, new channels, gaps and wrong times."""
    rng = np.random.default_rng(seed)
    arrivals = []
    for sensor, channels in (("tank", "a"), ("pump", "abc"), ("fan", "db")):
        values = 20 + rng.standard_normal((length, 1)) + rng.standard_normal((length, len(channels)))
        values[rng.integers(length // 4, length, 4), 0] += 90
        values[length // 6 : length // 6 + 2, 0] += 30, 900
        values[rng.integers(length // 2, length) :, -1] += 15
        stuck, gap = rng.integers(length // 4, length // 2, 2)
        values[stuck : stuck + 60, 0] = values[stuck, 0]
        values[rng.random(values.shape) < 0.03] = np.nan
        values[: rng.integers(20, length // 3), 2:] = np.nan
        arrived = np.arange(length) * MINUTE + rng.integers(0, 20, length)
        errors = rng.choice([0, -MINUTE, -150, -HOUR, 400 * DAY], length, p=[0.94, 0.02, 0.02, 0.01, 0.01]) * disorder
        away = range(gap, gap + (length // 4 if sensor == "fan" else 20))
        for index in set(range(length)) - set(away):
            row = dict(zip(channels, values[index].tolist(), strict=True))
            arrivals.append((arrived[index], (sensor, int(arrived[index] + errors[index]), row)))
    arrivals += [(at, (f"stray {at}", at, {"a": 1.0})) for at in rng.integers(0, length * MINUTE, 5).tolist()]
    return [row for _, row in sorted(arrivals, key=lambda arrival: arrival[0])]


def digest():
    """Of long streams, so that reservoirs fill and days repeat."""
    total = hashlib.sha256()
    for each in SETTINGS.values():
        detector = Detector(each)
        alerts = feed(detector, troubled(0, 6_000), scores=True).alerts + detector.flush().alerts
        total.update(b"".join(alert.to_json() for alert in alerts) + detector.to_bytes())
    return total.hexdigest()


if __name__ == "__main__":
    print(digest(), end="")
