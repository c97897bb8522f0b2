"""Seeded readings with realistic noise and faults, for every benchmark."""

import numpy as np
import polars as pl

START = 1_767_225_600  # 2026-01-01
STEP = 60


def fleet(sensors: int, readings_each: int, channels: int = 1, seed: int = 0, step: int = STEP) -> pl.DataFrame:
    """`sensor`, `timestamp` (epoch seconds) and the channels, in time order, a reading each `step` from each sensor.

    Each channel has its own level, scale and daily swing, and heavy-tailed noise that is partly shared within the
    sensor. About one reading in 5,000 is a spike, and one sensor in 20 shifts its level for good.
    """
    rng = np.random.default_rng(seed)
    shape = (readings_each, sensors)
    turns = np.arange(readings_each)[:, None]
    shared = rng.standard_normal(shape, np.float32)
    shifted = (turns > rng.integers(0, 20 * readings_each, sensors)) * np.float32(8)
    values = {}
    for channel in range(channels):
        day = np.sin(2 * np.pi * (turns * step / 86_400 + rng.random(sensors))) * rng.uniform(0, 6, sensors)
        noise = 0.6 * shared + 0.7 * rng.standard_t(8, shape)
        faults = 15 * (rng.random(shape, np.float32) < 2e-4 / channels) + shifted * (channel == 0)
        signal = rng.uniform(20, 200, sensors) + (day + noise + faults) * rng.uniform(0.2, 3, sensors)
        values["value" if channels == 1 else f"c{channel}"] = signal.round(3).ravel()
    names = pl.Series([f"sensor-{number:06}" for number in range(sensors)])
    return pl.DataFrame(
        {
            "sensor": names.gather(np.tile(np.arange(sensors), readings_each)),
            "timestamp": np.repeat(START + step * np.arange(readings_each), sensors),
            **values,
        }
    )
