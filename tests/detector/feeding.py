"""Making detectors and readings, for the tests in this folder."""

import numpy as np

from streamdetect import Detector, Settings
from streamdetect.readings import Readings

START = 1_767_571_200  # Monday 2026-01-05, in seconds
MINUTE, HOUR, DAY = 60, 3_600, 86_400


def settings(limits=None, sensors=None, **defaults):
    return Settings.model_validate({"defaults": defaults, "limits": limits or {}, "sensors": sensors or {}})


def detector(**options):
    return Detector(settings(**options))


def readings(rows):
    """A batch from rows of (sensor, seconds after `START`, values)."""
    sensors = {name: number for number, name in enumerate(dict.fromkeys(row[0] for row in rows))}
    channels = {name: number for number, name in enumerate(dict.fromkeys(name for row in rows for name in row[2]))}
    return Readings(
        list(sensors),
        np.array([sensors[row[0]] for row in rows], np.int32),
        np.array([round((START + row[1]) * 1e6) for row in rows], np.int64),
        np.cumsum([0, *(len(row[2]) for row in rows)]),
        list(channels),
        np.array([channels[name] for row in rows for name in row[2]], np.int32),
        np.array([value for row in rows for value in row[2].values()], float),
    )


def feed(detector, rows, scores=False):
    return detector.process(readings(rows), scores=scores)


def steady(sensor, times, channels="x", seed=0):
    """Healthy readings near 20."""
    noise = np.random.default_rng([seed, *sensor.encode()]).uniform(19, 21, (len(times), len(channels))).tolist()
    return [(sensor, at, dict(zip(channels, row, strict=True))) for at, row in zip(times, noise, strict=True)]


def minutes(first, end):
    return range(first * MINUTE, end * MINUTE, MINUTE)


def by_time(*streams):
    return sorted((row for stream in streams for row in stream), key=lambda row: row[1])


def seconds(moment):
    return round(moment.timestamp() - START, 6)


def judged(*outcomes, column="value"):
    """(seconds, value) of each reading or window that was judged, from outcomes with scores."""
    tables = [outcome.scores.by_reading().select("timestamp", column) for outcome in outcomes]
    return [(seconds(moment), value) for table in tables for moment, value in table.rows()]


def changes(alerts, kind=None):
    return [(alert.sensor, alert.status) for alert in alerts if kind in (None, alert.kind)]
