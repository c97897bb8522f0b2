import math

import numpy as np
import pytest
from river import stats
from scipy.spatial import distance

from streamdetect.core.statistics.covariance import learn_covariance, mahalanobis, precision_times
from streamdetect.core.statistics.welford import learning_rate, welford

SIZE = 5
FLOOR = np.full(SIZE, 1e-14)


def correlated(rows):
    rng = np.random.default_rng(0)
    return rng.standard_normal((rows, SIZE)) @ rng.standard_normal((SIZE, SIZE)) + 10


def moments(built, values, memory):
    mean = variance = 0.0
    for count, value in enumerate(values):
        mean, variance = built(welford)(mean, variance, value - mean, built(learning_rate)(count, memory))
    return mean, variance


def learned(built, X, memory=math.inf):
    mean, factors = X[0].copy(), np.zeros(SIZE * SIZE)
    for count, row in enumerate(X[1:], 1):
        rate, deviation = learning_rate(count, memory), row - mean
        mean += rate * np.nan_to_num(deviation)
        built(learn_covariance)(factors, deviation, FLOOR, rate)
    return factors


def covariance_of(factors):
    square = factors.reshape(SIZE, SIZE)
    lower = np.triu(square, 1).T + np.eye(SIZE)
    return lower @ np.diag(square.diagonal()) @ lower.T


def test_without_forgetting_moments_are_numpys_even_far_from_zero(built):
    values = np.random.default_rng(0).normal(1e9, 1, 500)
    mean, variance = moments(built, values, math.inf)
    assert (mean - values.mean(), variance) == pytest.approx((0, values.var()), abs=1e-5)


def test_in_the_long_run_forgetting_is_rivers_exponential_weighting(built):
    values, mean, variance = np.random.default_rng(0).normal(3, 2, 1_000), stats.EWMean(1 / 20), stats.EWVar(1 / 20)
    for value in values:
        mean.update(value)
        variance.update(value)
    assert moments(built, values, 20.0) == pytest.approx((mean.get(), variance.get()))


@pytest.mark.parametrize(("rows", "memory"), [(3, 1_000), (300, 1_000), (300, 40)])
def test_the_factors_are_those_of_numpys_covariance(built, rows, memory):
    X = correlated(rows)
    weights = (1 - 1 / memory) ** np.minimum(np.arange(rows)[::-1], max(rows - memory, 0))
    expected = np.cov(X.T, aweights=weights, bias=True)
    np.testing.assert_allclose(covariance_of(learned(built, X, memory)), expected, atol=1e-9)


def test_distances_and_solutions_are_those_of_the_inverse(built):
    X, deviation = correlated(100), np.array([1.0, -2, 0, 4, 0.5])
    factors, inverse = learned(built, X), np.linalg.inv(np.cov(X.T, bias=True))
    expected = distance.mahalanobis(deviation, np.zeros(SIZE), inverse) ** 2
    assert built(mahalanobis)(factors, deviation.copy(), FLOOR) == pytest.approx(expected)
    built(precision_times)(factors, solved := deviation.copy(), FLOOR)
    np.testing.assert_allclose(solved, inverse @ deviation, rtol=1e-6)


@pytest.mark.parametrize("missing", range(SIZE))
def test_a_missing_value_counts_as_its_regression_on_the_earlier_features(built, missing):
    X, deviation = correlated(100), np.array([1.0, -2, 0, 4, 0.5])
    covariance, filled, earlier = np.cov(X.T, bias=True), deviation.copy(), slice(missing)
    filled[missing] = covariance[missing, earlier] @ np.linalg.solve(covariance[earlier, earlier], deviation[earlier])
    deviation[missing] = np.nan
    expected = filled @ np.linalg.solve(covariance, filled)
    assert built(mahalanobis)(learned(built, X), deviation, FLOOR) == pytest.approx(expected)


def test_missing_values_leave_the_factors_finite_and_positive(built):
    X = correlated(300)
    X[1:][np.random.default_rng(1).random((299, SIZE)) < 0.2] = np.nan
    assert (np.linalg.eigvalsh(covariance_of(learned(built, X))) > 0).all()
