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


def endless(first, last, sensors, shared=False):
    """Steps `first` to `last` of a series whose alerts never dry up. `shared` adds what peers have in common.

    Spikes come days apart and at no regular time: frequent ones would be one open incident, and regular ones a habit.
    """
    levels, sensor = [], np.arange(sensors)
    for step in range(first, last):
        draw, (turn, phase) = np.random.default_rng(step), np.divmod(step + 37 * sensor, 160)
        spike = (step > 120) * (phase == turn * turn % 31) * (-1.0) ** turn * 200
        together = (step % 500 == 200 + step // 500 % 7 * 30) * 400
        levels.append(20 + sensor + draw.normal(size=sensors) + spike + shared * (100 + 4 * draw.normal() + together))
    names, times = [f"pump-{each}" for each in sensor] * (last - first), time_of(np.arange(first, last)).repeat(sensors)
    return pl.DataFrame({"sensor": names, "timestamp": times, "level": np.concatenate(levels).round(3)})


def time_of(step):
    """Half-hourly from 1973, so that a soak of hours stays in the past."""
    return 10**8 + 1_800 * step


def messages(frame, key=lambda row: row["sensor"]):
    return [(key(row), json.dumps(row)) for row in frame.iter_rows(named=True)]


def unbroken(frame, settings=None):
    alerts = by_sensor(Detector(settings).update_many(frame))
    assert alerts, "the comparison would prove nothing"
    return alerts
