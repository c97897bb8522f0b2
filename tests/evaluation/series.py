"""Small labelled recordings."""

import numpy as np
import polars as pl

from streamdetect.evaluation.dataset import Dataset
from streamdetect.readings import Readings

START, STEP = 1_767_225_600, 60  # 2026-01-01, a reading a minute


def noise(rows, sensor="pump", seed=0, spikes=None, labelled=()):
    """Unit noise around 50, with `spikes` of a height at a row, and the `labelled` rows marked abnormal."""
    values, labels = 50 + np.random.default_rng(seed).standard_normal(rows), np.zeros(rows, int)
    for row, height in (spikes or {}).items():
        values[row] = 50 + height
    labels[list(labelled)] = 1
    return pl.DataFrame(
        {"sensor": sensor, "timestamp": START + STEP * np.arange(rows), "value": values, "label": labels}
    )


def blank(*lengths):
    """A dataset with a sensor of each length."""
    sensor = np.repeat(np.arange(len(lengths)), lengths)
    time = np.concatenate([np.arange(length) for length in lengths]) * STEP * 10**6
    order = np.argsort(time, kind="stable")
    names = [f"s{number}" for number in range(len(lengths))]
    return Dataset([Readings.from_table(names, sensor[order], time[order], ["value"], np.zeros(len(time)))])
