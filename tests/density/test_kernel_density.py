import numpy as np
import pytest
from scipy import integrate, stats

from streamdetect import ConfigError, InputError
from streamdetect.density import KernelDensity

KERNELS = ["gaussian", "epanechnikov"]


def two_modes(rows, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(0, 0.3, rows) + 10 * (rng.random(rows) < 0.3)


@pytest.mark.parametrize("weighted", [False, True])
def test_it_matches_scipy_far_into_the_tails(weighted):
    x, grid = two_modes(700), np.linspace(-60, 70, 261)
    weights = np.random.default_rng(1).integers(0, 9, 700) if weighted else None
    oracle = stats.gaussian_kde(x, lambda kde: 0.5 / np.sqrt(np.cov(x, aweights=kde.weights)), weights)
    model = KernelDensity(bandwidth=0.5).fit(x[:, None], weights=weights)
    with np.errstate(divide="ignore"):
        np.testing.assert_allclose(model.log_pdf(grid[:, None]), oracle.logpdf(grid), atol=1e-7, rtol=0)
    np.testing.assert_allclose(model.cdf(grid), [oracle.integrate_box_1d(-np.inf, at) for at in grid], atol=1e-12)


def test_it_matches_scipy_in_three_dimensions():
    X, queries = np.random.default_rng(0).normal(0, 2, (2, 60, 3))
    expected = np.mean([stats.multivariate_normal(point, 0.7**2).pdf(queries) for point in X], axis=0)
    np.testing.assert_allclose(np.exp(KernelDensity(0.7).fit(X).log_pdf(queries)), expected, rtol=1e-7)


def test_the_epanechnikov_kernel_is_a_stretched_beta_distribution():
    x, grid = two_modes(50), np.linspace(-3, 13, 200)
    kernels = stats.beta(2, 2, loc=x[:, None] - 0.5 * 5**0.5, scale=5**0.5)
    assert kernels.std() == pytest.approx(0.5)
    model = KernelDensity(0.5, "epanechnikov").fit(x)
    np.testing.assert_allclose(np.exp(model.log_pdf(grid)), kernels.pdf(grid).mean(0), rtol=1e-9)
    np.testing.assert_allclose(model.cdf(grid), kernels.cdf(grid).mean(0), atol=1e-12)


@pytest.mark.parametrize("kernel", KERNELS)
def test_in_two_dimensions_a_kernel_has_unit_mass_and_the_bandwidth_as_its_deviation(kernel):
    axis = np.linspace(-3, 3, 301)
    grid = np.stack(np.meshgrid(axis, axis), -1).reshape(-1, 2)
    density = np.exp(KernelDensity(0.5, kernel).fit([[0, 0]]).log_pdf(grid)).reshape(301, 301)
    marginal = integrate.trapezoid(density, axis)
    assert integrate.trapezoid(marginal, axis) == pytest.approx(1, abs=1e-3)
    assert integrate.trapezoid(marginal * axis**2, axis) == pytest.approx(0.25, abs=1e-3)


def test_the_rule_of_thumb_is_scotts():
    X = np.random.default_rng(0).normal(0, [1, 30], (400, 2))
    assert KernelDensity().fit(X).bandwidths == pytest.approx(X.std(0) * stats.gaussian_kde(X.T).factor)


def test_cross_validation_finds_the_width_that_predicts_new_data_best():
    x, fresh = two_modes(1_000), two_modes(3_000, seed=1)

    def likelihood(bandwidth, values=x):
        return KernelDensity(bandwidth).fit(values).log_pdf(fresh).mean()

    best = max(map(likelihood, np.geomspace(0.01, 3, 30)))
    assert likelihood("cv") > best - 0.02 > likelihood("auto") + 0.3
    assert likelihood("cv", np.append(x, 200)) > best - 0.02


def test_cross_validation_does_not_collapse_on_repeated_values():
    x = np.random.default_rng(0).normal(0, 3, 1_000).round()
    assert 0.4 < KernelDensity("cv").fit(x).bandwidths[0] < 2


@pytest.mark.parametrize("pieces", [1, 50])
def test_a_full_reservoir_keeps_the_shape_and_the_rare_values(pieces):
    x, grid = np.append(25.0, two_modes(9_000)), np.array([-0.5, 0, 0.4, 9.7, 10, 25])
    model = KernelDensity(0.2, capacity=128)
    for piece in np.array_split(x, pieces):
        model.partial_fit(piece)
    assert len(model.points) <= 128
    assert model.weights.sum() == pytest.approx(len(x))
    np.testing.assert_allclose(model.log_pdf(grid), KernelDensity(0.2).fit(x).log_pdf(grid), atol=0.03)


def test_a_reservoir_of_one_repeated_value_does_not_overflow():
    model = KernelDensity(capacity=16).fit(np.append(np.ones(100), 2))
    assert model.cdf(1.5) == pytest.approx(100 / 101)


def test_with_a_memory_old_rows_vanish():
    model = KernelDensity(0.3, memory=50, capacity=64).fit(two_modes(500) + 100).partial_fit(two_modes(2_000))
    assert model.points.max() < 20


@pytest.mark.parametrize(
    "options",
    [
        *({"bandwidth": bad} for bad in (0, -1, np.nan, np.inf, "scot", None, [1, 2])),
        *({"capacity": bad} for bad in (1, 2**21, 99.5)),
        {"kernel": "box"},
    ],
)
def test_bad_options_are_named(options):
    with pytest.raises(ConfigError, match=next(iter(options))):
        KernelDensity(**options)


@pytest.mark.parametrize("weights", [[1], [1, -1], [0, 0], [1, np.nan], [1, np.inf], [[1, 1]]])
def test_bad_weights_are_named(weights):
    with pytest.raises(InputError, match="weights"):
        KernelDensity().fit([1, 2], weights=weights)
