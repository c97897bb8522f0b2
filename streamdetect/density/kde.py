"""A kernel density estimate over a bounded reservoir."""

import math
from numbers import Integral, Real
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from streamdetect.core.compiling.records import Floats
from streamdetect.core.params import LARGEST, NARROWEST, SPARE_PLACES
from streamdetect.core.statistics.kde import MOST_POINTS
from streamdetect.core.statistics.tables import fill_reservoir, sum_kernels
from streamdetect.density.bandwidth import cross_validated, rule_of_thumb
from streamdetect.density.base import Estimator, mixture_cdf, numbers, run
from streamdetect.errors import ConfigError, InputError

FEWEST_POINTS = 16
FORGOTTEN = 1e-6  # of a new row's weight
RADIUS_PROBES = 64


class KernelDensity(Estimator):
    """p(x) is the weighted mean of a kernel around each row seen.

    `bandwidth` is the kernel's standard deviation: a number in the data's units, "auto" for Scott's rule on each
    feature, or "cv" for the multiple of that with the best leave-one-out likelihood. `kernel` is "gaussian", or
    "epanechnikov", whose density is zero beyond sqrt(features + 4) bandwidths. Up to `capacity` rows are kept exactly;
    past that, close neighbours merge. `memory` is as for `Gaussian`.

    >>> KernelDensity(bandwidth=0.5).fit([[0.0], [4.0]]).cdf([0.0, 2.0]).round(6)
    array([0.25, 0.5 ])
    """

    def __init__(
        self,
        bandwidth: float | Literal["auto", "cv"] = "auto",
        kernel: str = "gaussian",
        *,
        capacity: int = 10_000,
        memory: float | None = None,
    ) -> None:
        super().__init__(memory)
        if not (NARROWEST <= float(bandwidth) <= LARGEST if isinstance(bandwidth, Real) else _is_rule(bandwidth)):
            raise ConfigError(f'bandwidth must be "auto", "cv" or a positive number, not {bandwidth!r}')
        if kernel not in ("gaussian", "epanechnikov"):
            raise ConfigError(f'kernel must be "gaussian" or "epanechnikov", not {kernel!r}')
        if not (isinstance(capacity, Integral) and FEWEST_POINTS <= capacity <= MOST_POINTS):
            raise ConfigError(f"capacity must be a whole number from {FEWEST_POINTS} to {MOST_POINTS}: {capacity!r}")
        self._choice: float | str = bandwidth
        self._epanechnikov: bool = kernel == "epanechnikov"
        self._capacity: int = int(capacity)
        self._bandwidths: Floats | None = None
        self._start(0)

    def fit(self, X: ArrayLike, weights: ArrayLike | None = None) -> Self:
        """Learn from these rows alone."""
        return self._learn(X, weights, afresh=True)

    def partial_fit(self, X: ArrayLike, weights: ArrayLike | None = None) -> Self:
        """Learn from these rows as well."""
        return self._learn(X, weights, afresh=not self.count)

    @property
    def bandwidths(self) -> Floats:
        """The bandwidth in use for each feature."""
        self._require_fit()
        if self._bandwidths is None:
            chosen = self._plain_bandwidths()
            self._bandwidths = cross_validated(self.points, self._shares, chosen) if self._choice == "cv" else chosen
        return self._bandwidths

    def log_pdf(self, X: ArrayLike) -> Floats:
        """The natural logarithm of the density at each row."""
        rows, reach, half = self._queries(X), self._reach, self._features / 2
        work = np.empty(len(rows) + len(self.points))
        run(sum_kernels, rows, self.points.T.ravel(), self._shares, 1 / reach, self._epanechnikov, work)
        volume = half * math.log(math.pi) - math.lgamma(half + 2) if self._epanechnikov else half * math.log(math.tau)
        return work[: len(rows)] - (volume + float(np.log(reach).sum()))

    def cdf(self, x: ArrayLike) -> Floats:
        """The chance of a value at most `x`, for one feature."""
        reach = self._reach[0]
        return mixture_cdf(x, self.points, self._shares, reach, self._epanechnikov)

    @property
    def _reach(self) -> Floats:
        return self.bandwidths * (math.sqrt(self._features + 4) if self._epanechnikov else 1.0)

    @property
    def _shares(self) -> Floats:
        return self.weights / float(self.weights.sum())

    def _plain_bandwidths(self) -> Floats:
        if isinstance(self._choice, str):
            return rule_of_thumb(self.points, self._shares, float(self.weights.sum()) ** 2 / self._squared_weights)
        return np.full(self._features, float(self._choice))

    def _start(self, features: int) -> None:
        self.count, self._features = 0, features
        self.points: Floats = np.zeros((0, features))
        self.weights: Floats = np.zeros(0)
        self._squared_weights = 0.0  # as the rows had them, before any merged

    def _learn(self, X: ArrayLike, weights: ArrayLike | None, afresh: bool) -> Self:
        rows = self._training(X, afresh)
        masses = np.ones(len(rows)) if weights is None else _checked(weights, len(rows), afresh)
        if afresh:
            self._start(rows.shape[1])
        rows, masses = rows[masses > 0], masses[masses > 0]
        # What is left of a weight after these rows: of the earlier ones', and then of each of their own.
        fades = np.arange(self.count, self.count + len(rows)) + 1 > self._memory
        left = (1 - 1 / self._memory) ** np.append(np.cumsum(fades[::-1])[::-1], 0)
        masses *= left[1:]
        self._squared_weights = self._squared_weights * left[0] ** 2 + float(masses @ masses)
        held = np.concatenate([self.weights * left[0], masses])
        kept = held > FORGOTTEN * held.sum() / self._memory
        self.points, self.weights = np.concatenate([self.points, rows])[kept], held[kept]
        self.count, self._bandwidths = self.count + len(rows), None
        if len(self.points) > self._capacity:
            self._merge()
        return self

    def _merge(self) -> None:
        size, scales = self._capacity, 1 / self._plain_bandwidths()
        points, weights = self.points[:size].T.copy(), self.weights[:size].copy()
        radius, work = _first_radius(self.points[:size] * scales), np.empty(self._features + size)
        run(fill_reservoir, self.points[size:], self.weights[size:], points.ravel(), weights, scales, radius, work)
        self.points, self.weights = np.ascontiguousarray(points.T[weights > 0]), weights[weights > 0]


def _is_rule(bandwidth: object) -> bool:
    return isinstance(bandwidth, str) and bandwidth in ("auto", "cv")


def _first_radius(points: Floats) -> float:
    """About the radius that frees the spare places. Thinning would take many passes to widen to it from nothing."""
    probes = points[:: -(-len(points) // RADIUS_PROBES)]
    gaps = [np.partition(np.square(points - probe).sum(axis=1), 1)[1] for probe in probes]
    return math.sqrt(np.quantile(gaps, 2 * SPARE_PLACES))


def _checked(weights: ArrayLike, rows: int, afresh: bool) -> Floats:
    masses = numbers(weights, "weights")
    if masses.shape != (rows,):
        raise InputError(f"weights must have the shape ({rows},), one for each row, not {masses.shape}")
    if not ((masses >= 0) & (masses <= LARGEST)).all() or (afresh and not masses.max() > 1 / LARGEST):
        raise InputError("weights must be finite and not negative, and some must be positive")
    return masses
