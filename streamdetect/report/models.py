"""What the detector learned of a sensor, beside a sample of the data that it learned from."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamdetect.core.params import LARGEST
from streamdetect.detector.learned import Learned, LearnedChannel
from streamdetect.evaluation.tuning.transforms import better_transform
from streamdetect.report.curves import rounded

GRID, BINS, PAIRED = 200, 48, 500
MARGIN = 0.15  # of the plotted range, on each side


def learned_panels(learned: Learned, rows: Mapping[str, pl.DataFrame]) -> dict[str, Any]:
    """One entry for each channel in `rows`, None where nothing is learned yet, and their covariance."""
    order = {name: place for place, name in enumerate(learned.channels)}
    paired = learned.covariance is not None and len(rows) > 1 and all(name in order for name in rows)
    places = [order[name] for name in rows if name in order]
    return {
        "channels": [_channel(learned.channels.get(name), own.filter("sampled"), paired) for name, own in rows.items()],
        "covariance": np.asarray(learned.covariance)[np.ix_(places, places)].tolist() if paired else None,
    }


def _channel(model: LearnedChannel | None, sample: pl.DataFrame, paired: bool) -> dict[str, Any] | None:
    if model is None or not len(model.points):
        return None
    raw = sample["value"].to_numpy()
    with np.errstate(all="ignore"):
        values = model.modelled(raw)
        usable = np.isfinite(values)
        if not usable.any():
            return None
        panels = _densities(model, values[usable]) | {
            "mean": model.mean,
            "deviation": model.deviation,
            "exponent": model.exponent,
            "bandwidth": model.bandwidth,
            "threshold": model.log_threshold,
            "day": rounded(model.day, values),
            "week": rounded(model.week, values),
            "seasons": model.seasons,
            "cycle": model.cycle,
            "transform": better_transform(raw[usable]) if model.exponent == 1 else None,
        }
    if paired:
        every = np.flatnonzero(usable)[:: -(-len(values) // PAIRED)]
        panels["sample"] = {"time": sample["time"].gather(every).to_list(), "value": rounded(values[every], values)}
    return panels


def _densities(model: LearnedChannel, values: NDArray[np.float64]) -> dict[str, Any]:
    """The KDE on a grid that spans the bulk of the data and, where it is near, the threshold on each side."""
    low, high = np.quantile(values, (0.005, 0.995))
    if not (span := high - low) > 1e-12 * abs(high):
        span = max(abs(high) * 1e-3, 1e-3)
    wide = _spaced(low - span, high + span, 3 * GRID)
    normal = np.append(wide[model.log_density(wide) >= model.log_threshold], (low, high))
    grid = _spaced(normal.min() - MARGIN * span, normal.max() + MARGIN * span, GRID)
    edges = np.linspace(grid[0], grid[-1], BINS + 1)
    shares = np.diff(np.searchsorted(np.sort(values), edges)) / len(values)
    return {
        "range": (float(grid[0]), float(grid[-1])),
        "logDensity": model.log_density(grid).astype(float).round(3).tolist(),
        "cdf": model.cdf(grid).astype(float).round(4).tolist(),
        "shares": shares.round(5).tolist(),
        "below": float(np.mean(values < edges[0])),
    }


def _spaced(low: float, high: float, count: int) -> NDArray[np.float64]:
    return np.linspace(max(low, -LARGEST), min(high, LARGEST), count)
