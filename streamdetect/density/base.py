"""What the estimators share: checking their input, and calling the core."""

import math
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from streamdetect.core.compiling.jit import compile_for
from streamdetect.core.compiling.records import Floats
from streamdetect.core.params import LARGEST
from streamdetect.core.statistics.tables import sum_tails
from streamdetect.errors import ConfigError, InputError

_compiled: dict[Callable[..., Any], Callable[..., Any]] = {}


def run[Result](entry: Callable[..., Result], *arguments: Any) -> Result:
    """Call an entry point, compiled on first use. Its arrays must be contiguous, and its types the same each time."""
    if entry not in _compiled:
        _compiled[entry] = compile_for(entry, *arguments)
    result: Result = _compiled[entry](*arguments)
    return result


def numbers(values: ArrayLike, name: str) -> Floats:
    """A contiguous copy."""
    try:
        if np.iscomplexobj(values):
            raise TypeError("these are complex")
        return np.array(values, np.float64, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must be an array of real numbers: {error}") from None


def mixture_cdf(x: ArrayLike, points: Floats, weights: Floats, reach: float, epanechnikov: bool) -> Floats:
    """Of kernels at the (rows, features) `points`, whose weights add up to 1."""
    if points.shape[1] != 1:
        raise InputError(f"cdf needs one feature, and this estimator has {points.shape[1]}")
    at = numbers(x, "x")
    if np.isnan(at).any():
        raise InputError("x holds NaN")
    if at.ndim == 2 and at.shape[1] == 1:
        at = at[:, 0]
    sums = np.zeros(at.size)
    run(sum_tails, at.ravel(), points.ravel(), weights, 1 / float(reach), epanechnikov, sums)
    return np.minimum(sums.reshape(at.shape), 1.0)


class Estimator:
    def __init__(self, memory: float | None) -> None:
        if memory is not None and not (isinstance(memory, Real) and memory >= 2):
            raise ConfigError(f"memory must be a number of rows, at least 2, or None to forget nothing; not {memory!r}")
        self._memory = math.inf if memory is None else float(memory)
        self._features = 0
        self.count = 0

    def _table(self, X: ArrayLike, features: int) -> Floats:
        """`X` as (rows, features), of any width if `features` is 0. A flat array is one feature."""
        rows = numbers(X, "X")
        rows = rows.reshape(-1, 1) if rows.ndim < 2 else rows
        if rows.ndim > 2 or rows.shape[1] != (features or rows.shape[1] or 1):
            raise InputError(f"X must have the shape (rows, {features or 'features'}), not {np.shape(X)}")
        if not (usable := np.abs(rows) <= LARGEST).all():
            row, column = np.argwhere(~usable)[0]
            raise InputError(f"X[{row}, {column}] is {rows[row, column]}; values must be finite and within ±{LARGEST}")
        return rows

    def _training(self, X: ArrayLike, afresh: bool) -> Floats:
        rows = self._table(X, 0 if afresh else self._features)
        if afresh and not len(rows):
            raise InputError("X has no rows to fit")
        return rows

    def _require_fit(self) -> None:
        if not self.count:
            raise InputError(f"this {type(self).__name__} has seen no data; call fit first")

    def _queries(self, X: ArrayLike) -> Floats:
        self._require_fit()
        return self._table(X, self._features)
