"""Thinned rows as the short lists of numbers that the page draws."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from streamdetect.settings.rules import ChannelRules

GAP = 10  # times the usual time between readings: a line is broken there
DIGITS = 4  # kept of a channel's usual spread, however large its offset


def channel_curves(name: str, rules: ChannelRules, rows: pl.DataFrame) -> dict[str, Any]:
    values = rows["value"].to_numpy()
    curves = {column: rounded(rows[column].to_numpy(), values) for column in ("value", "expected", "low", "high")}
    about = {"name": name, "unit": rules.unit, "counter": rules.counter, "transformed": rules.exponent != 1}
    return about | _clock(rows) | curves


def probability_curve(rows: pl.DataFrame) -> dict[str, Any]:
    return _clock(rows) | {"score": rows["score"].cast(pl.Float64).round(2).to_list()}


def rounded(numbers: ArrayLike, like: NDArray[np.float64]) -> Any:
    """`numbers` as a list, as finely as is needed to tell apart the usual values in `like`."""
    with np.errstate(all="ignore"):
        distinct = np.unique(like[np.isfinite(like)])
        spread = distinct[len(distinct) * 3 // 4] - distinct[len(distinct) // 4] if len(distinct) > 3 else 0
        exact = np.asarray(numbers, np.float64)
        if not 1e-18 < spread < 1e18:
            return exact.tolist()
        coarse = exact.round(DIGITS - 1 - int(np.floor(np.log10(min(spread, 10.0 ** (DIGITS - 1))))))
        return np.where(np.isfinite(coarse), coarse, exact).tolist()


def _clock(rows: pl.DataFrame) -> dict[str, Any]:
    """Times in microseconds and ordinals, both as differences, which compress well; and the rows after each gap."""
    times, ordinals = rows["time"].to_numpy(), rows["ordinal"].to_numpy()
    elapsed, readings = np.diff(times), np.diff(ordinals)
    usual = np.quantile(elapsed / readings, 0.95) if len(elapsed) else 0
    gaps = np.flatnonzero(elapsed > usual * (GAP + 2 * readings)) + 1
    steps, strides = (np.diff(each, prepend=0).tolist() for each in (times, ordinals))
    return {"steps": steps, "strides": strides, "gaps": gaps.tolist()}
