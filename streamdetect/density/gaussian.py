"""Gaussian densities from Welford's running moments. Variances divide by the number of rows."""

import math
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from streamdetect.core.compiling.records import Floats
from streamdetect.core.statistics.tables import learn_moments, least_variance, measure_distances
from streamdetect.density.base import Estimator, mixture_cdf, run
from streamdetect.errors import InputError
from streamdetect.readings import MAX_CHANNELS


class Gaussian(Estimator):
    """Independent features: p(x) is the product of N(x[j]; mean[j], variance[j]).

    With a `memory`, rows weigh the same until there are that many, and from then on fade by 1 / memory a row.

    >>> model = Gaussian().fit([[1.0], [3.0]])
    >>> model.mean, model.variance, model.cdf([2.0])
    (array([2.]), array([1.]), array([0.5]))
    """

    def __init__(self, *, memory: float | None = None) -> None:
        super().__init__(memory)
        self._start(0)

    def fit(self, X: ArrayLike) -> Self:
        """Learn from these rows alone."""
        return self._learn(X, afresh=True)

    def partial_fit(self, X: ArrayLike) -> Self:
        """Learn from these rows as well."""
        return self._learn(X, afresh=not self.count)

    def log_pdf(self, X: ArrayLike) -> Floats:
        """The natural logarithm of the density at each row."""
        distances, variances = self._distances(self._queries(X) - self.mean)
        return -(distances + float(np.log(2 * math.pi * variances).sum())) / 2

    def cdf(self, x: ArrayLike) -> Floats:
        """The chance of a value at most `x`, for one feature."""
        self._require_fit()
        return mixture_cdf(x, self.mean[None], np.ones(1), math.sqrt(max(self.variance[0], self._floor[0])), False)

    def _start(self, features: int) -> None:
        self._factors = self._no_factors(features)
        self.count, self._features = 0, features
        self.mean, self.variance = np.zeros(features), np.zeros(features)

    def _no_factors(self, features: int) -> Floats:
        return np.zeros(0)

    def _learn(self, X: ArrayLike, afresh: bool) -> Self:
        rows = self._training(X, afresh)
        if afresh:
            self._start(rows.shape[1])
        mean, variance, work = self.mean.copy(), self.variance.copy(), np.empty(2 * self._features)
        run(learn_moments, rows, self.count, self._memory, mean, variance, self._factors, work)
        self.count, self.mean, self.variance = self.count + len(rows), mean, variance
        return self

    @property
    def _floor(self) -> Floats:
        return np.asarray(least_variance(cast(Any, self.mean), cast(Any, self.variance)))

    def _distances(self, deviations: Floats) -> tuple[Floats, Floats]:
        """Each row's squared distance, and the variances whose product is the determinant."""
        variances = np.maximum(self.variance, self._floor)
        return np.square(deviations, out=deviations) @ (1 / variances), variances


class MultivariateGaussian(Gaussian):
    """Correlated features: p(x) is N(x; mean, covariance). Learning a row and scoring one each cost O(features²).

    Where the rows have no spread in some direction (a constant feature, collinear ones, or too few rows), the density
    there is very narrow, never singular.

    >>> MultivariateGaussian().fit([[0, 0], [2, 1], [0, 1], [2, 4]]).covariance.round(6)
    array([[1.  , 1.  ],
           [1.  , 2.25]])
    """

    @property
    def covariance(self) -> Floats:
        factors = self._factors.reshape(self._features, self._features)
        upper = np.triu(factors, 1) + np.eye(self._features)
        return np.asarray(upper.T * factors.diagonal() @ upper)

    def _no_factors(self, features: int) -> Floats:
        if features > MAX_CHANNELS:
            raise InputError(f"X has {features} features, and a covariance takes {MAX_CHANNELS}; is it transposed?")
        return np.zeros(features * features)

    def _distances(self, deviations: Floats) -> tuple[Floats, Floats]:
        distances, floor = np.empty(len(deviations)), self._floor
        run(measure_distances, deviations, self._factors, floor, distances)
        return distances, np.maximum(self._factors[:: self._features + 1], floor)
