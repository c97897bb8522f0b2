"""Seeded readings with frequent, blatant faults, and the alerts that one unbroken detector gives for them."""

import json

import numpy as np
import polars as pl

from streamdetect import Detector
from tests.kafka.deployment import by_sensor

START = 1_700_000_000


def readings(first, last, sensors=12, every=150):
    """Minutes `first` to `last` of the same endless series. Each sensor has a spike once in `every` minutes."""
    minute, sensor = (grid.ravel() for grid in np.mgrid[first:last, :sensors])
    noise = np.concatenate([np.random.default_rng(each).normal(size=sensors) for each in range(first, last)])
    spike = (minute > 120) & ((minute + 37 * sensor) % every == 0)
    # Every other spike is downward and each is larger than the last, so that none becomes ordinary.
    size = (-1.0) ** (minute // every) * (40 + minute)
    level = np.round(20 + sensor + noise + spike * size, 3)
    return pl.DataFrame(
        {"sensor": [f"pump-{each}" for each in sensor], "timestamp": START + 60 * minute, "level": level}
    )


def peers(first, last, sensors=12, stagger=0):
    """As `readings`, with weather that all share. Member `n` reports `n * stagger` seconds into the minute."""
    frame = readings(first, last, sensors, every=450)
    minute, sensor = np.divmod(np.arange(first * sensors, last * sensors), sensors)
    weather = np.repeat([np.random.default_rng([1, each]).normal() for each in range(first, last)], sensors)
    together = (minute % 500 == 400) * (-1.0) ** (minute // 500) * minute
    level = (pl.col("level") + 100 + 4 * weather + together).round(3)
    frame = frame.with_columns(level, pl.col("timestamp") + sensor * stagger)
    return frame.sort("timestamp", "sensor")


def messages(frame, key=lambda row: row["sensor"]):
    return [(key(row), json.dumps(row)) for row in frame.iter_rows(named=True)]


def unbroken(frame, settings=None):
    alerts = by_sensor(Detector(settings).update_many(frame))
    assert alerts, "the comparison would prove nothing"
    return alerts
