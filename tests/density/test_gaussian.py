import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

from streamdetect import ConfigError, InputError
from streamdetect.density import Gaussian, KernelDensity, MultivariateGaussian

ESTIMATORS = [Gaussian, MultivariateGaussian, KernelDensity, lambda: KernelDensity("cv")]


def correlated(rows, features, seed=0):
    rng = np.random.default_rng(seed)
    return rng.standard_normal((rows, features)) @ rng.standard_normal((features, features)) + rng.normal(
        0, 50, features
    )


@pytest.mark.parametrize(("rows", "features"), [(2, 1), (500, 1), (4, 3), (500, 3), (2_000, 40)])
def test_both_gaussians_match_scipy(rows, features):
    X = correlated(rows, features)
    queries = np.vstack([X, X + 0.5])
    independent = stats.norm(X.mean(0), X.std(0)).logpdf(queries).sum(1)
    joint = stats.multivariate_normal(X.mean(0), np.cov(X.T, bias=True)).logpdf(queries)
    np.testing.assert_allclose(Gaussian().fit(X).log_pdf(queries), independent, rtol=1e-7)
    np.testing.assert_allclose(MultivariateGaussian().fit(X).log_pdf(queries), joint, rtol=1e-7)


@pytest.mark.parametrize("estimator", [Gaussian, MultivariateGaussian])
def test_the_cdf_matches_scipy_far_into_the_tail(estimator):
    X = correlated(100, 1)
    x = X.mean() + X.std() * np.array([-np.inf, -30, -3, 0, 1, 9, np.inf])
    model = estimator().fit(X)
    np.testing.assert_allclose(model.cdf(x), stats.norm(X.mean(), X.std()).cdf(x), rtol=1e-8)
    assert model.cdf(X.mean()) == pytest.approx(0.5)
    assert model.cdf(X).shape == (100,)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_units_and_offsets_only_rescale_the_density(estimator):
    X, scales = correlated(300, 3), np.array([1e-9, 1.0, 1e12])
    moved = X * scales + [0, 1.7e9, 0]
    expected = estimator().fit(X).log_pdf(X) - np.log(scales).sum()
    np.testing.assert_allclose(estimator().fit(moved).log_pdf(moved), expected, atol=1e-3)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_pieces_give_the_same_as_the_whole_and_fit_starts_again(estimator):
    X, model = correlated(200, 2), estimator().fit(correlated(9, 5)).fit(correlated(200, 2)[:1])
    for piece in np.split(X[1:], [1, 1, 70]):
        model.log_pdf(X)
        assert model.partial_fit(piece) is model
    np.testing.assert_array_equal(model.log_pdf(X), estimator().partial_fit(X).log_pdf(X))


def test_forgetting_weighs_rows_equally_and_then_exponentially():
    X, memory = correlated(400, 3), 100
    ages = np.minimum(np.arange(400)[::-1], 400 - memory)
    weights = (1 - 1 / memory) ** ages
    model = MultivariateGaussian(memory=memory).fit(X)
    np.testing.assert_allclose(model.mean, np.average(X, 0, weights))
    np.testing.assert_allclose(model.covariance, np.cov(X.T, aweights=weights, bias=True))
    np.testing.assert_allclose(Gaussian(memory=memory).fit(X).variance, model.covariance.diagonal())
    np.testing.assert_allclose(KernelDensity(memory=memory).fit(X[:150]).partial_fit(X[150:]).weights, weights)


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize(
    "X",
    [
        [[3.0, 0.0]],
        correlated(3, 8),
        np.c_[correlated(50, 1), np.zeros(50), np.full(50, 0.1)],
        correlated(50, 1) * [1, 2, -0.3] + [0, 1, 7],
        [[1e100, 0], [9e99, 1e-300]],
    ],
    ids=["one row", "fewer rows than features", "constant", "collinear", "extreme"],
)
def test_degenerate_data_is_never_singular(estimator, X):
    X = np.asarray(X)
    model = estimator().fit(X)
    seen, strange = model.log_pdf(X), model.log_pdf(np.full(X.shape, -1e100))
    assert np.isfinite(seen).all()
    assert (strange < seen.min()).all()


def test_a_collinear_feature_adds_nothing_until_it_breaks_away():
    X = correlated(500, 2)
    wide = np.c_[X, X @ [2, -0.7]]
    model = MultivariateGaussian().fit(wide[:400])
    assert np.ptp(model.log_pdf(wide) - MultivariateGaussian().fit(X[:400]).log_pdf(X)) < 1e-6
    assert model.log_pdf(wide + np.array([0, 0, 0.01])).max() < model.log_pdf(wide).min()


@pytest.mark.parametrize("estimator", ESTIMATORS[:3])
def test_any_kind_of_table_is_read_and_left_unchanged(estimator):
    X = np.random.default_rng(0).integers(0, 50, (40, 2)).astype(float)
    frozen, expected = X.copy(), estimator().fit(X).log_pdf(X)
    frozen.flags.writeable = False
    strided = np.repeat(X, 2, axis=1)[:, ::2]
    for table in (frozen, strided, np.asfortranarray(X), X.astype("f4"), X.tolist(), pd.DataFrame(X), pl.DataFrame(X)):
        np.testing.assert_array_equal(estimator().fit(table).log_pdf(table), expected)
    np.testing.assert_array_equal(X, frozen)
    np.testing.assert_array_equal(
        estimator().fit(X[:, 0]).log_pdf(X[:, 0]), estimator().fit(X[:, :1]).log_pdf(X[:, :1])
    )
    assert estimator().fit(X).log_pdf(X[:0]).shape == (0,)


@pytest.mark.parametrize("estimator", ESTIMATORS[:3])
@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda model: model.fit([[1, 2], [3, np.nan]]), r"X\[1, 1\] is nan"),
        (lambda model: model.partial_fit([[np.inf, 2]]), r"X\[0, 0\] is inf"),
        (lambda model: model.fit([["a", 2]]), "real numbers"),
        (lambda model: model.fit([[1, 2], [3]]), "real numbers"),
        (lambda model: model.fit([[1j, 2]]), "complex"),
        (lambda model: model.fit([]), "no rows"),
        (lambda model: model.fit(np.zeros((3, 0))), "shape"),
        (lambda model: model.fit(np.zeros((3, 2, 2))), "shape"),
        (lambda model: model.partial_fit([[1, 2, 3]]), r"\(rows, 2\), not \(1, 3\)"),
        (lambda model: model.log_pdf([1, 2]), r"\(rows, 2\), not \(2,\)"),
        (lambda model: model.cdf([1.0]), "one feature"),
        (lambda model: type(model)().fit([1, 2]).cdf([np.nan]), "NaN"),
        (lambda model: type(model)().log_pdf([[1, 2]]), "call fit first"),
        (lambda model: type(model)().cdf([1]), "call fit first"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(estimator, call, words):
    X = correlated(20, 2)
    model = estimator().fit(X)
    before = model.log_pdf(X)
    with pytest.raises(InputError, match=words):
        call(model)
    np.testing.assert_array_equal(model.log_pdf(X), before)


@pytest.mark.parametrize("memory", [0, 1, -5, float("nan"), "100"])
def test_a_bad_memory_is_refused(memory):
    with pytest.raises(ConfigError, match="memory"):
        Gaussian(memory=memory)


def test_a_transposed_table_is_refused_before_its_covariance_is_allocated():
    with pytest.raises(InputError, match="transposed"):
        MultivariateGaussian().fit(np.zeros((2, 1_000_000)))
