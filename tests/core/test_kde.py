import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import logsumexp

from streamdetect.core.statistics.kde import log_kernel_sum, nearest, squared_distances
from streamdetect.core.statistics.reservoir import age, free_place, thin
from streamdetect.core.statistics.tables import fill_reservoir


@pytest.mark.parametrize("features", [1, 3])
def test_distances_and_the_nearest_point(built, features):
    rng = np.random.default_rng(0)
    points, scales, weights = rng.normal(size=(37, features)), rng.uniform(0.5, 2, features), rng.integers(0, 3, 37) / 2
    for x in rng.normal(size=(20, features)):
        expected = np.where(weights > 0, cdist([x], points, "sqeuclidean", w=scales**2)[0], np.inf)
        built(squared_distances)(points.T.ravel(), weights, x, scales, distances := np.empty(37))
        np.testing.assert_allclose(distances, expected)
        assert built(nearest)(distances) == expected.argmin()


@pytest.mark.parametrize("away", [0, 1, 1e3, 1e12])
def test_kernel_sums_hold_at_any_distance(built, away):
    rng = np.random.default_rng(0)
    weights = rng.integers(0, 4, 37) / 2
    distances = np.where(weights > 0, rng.uniform(0, 3, 37) + away, np.inf)
    gaussian, epanechnikov = (built(log_kernel_sum)(distances.copy(), weights, 0.4, each) for each in (False, True))
    assert gaussian == pytest.approx(logsumexp(-0.2 * distances, b=weights), rel=1e-12, abs=1e-8)
    assert np.exp(epanechnikov) == pytest.approx(weights @ np.clip(1 - 0.4 * distances, 0, None))


@pytest.mark.parametrize("features", [1, 2])
def test_a_reservoir_keeps_the_weight_the_centre_the_spread_and_the_outliers(built, features):
    rng = np.random.default_rng(0)
    rows, masses = rng.normal(size=(600, features)), rng.uniform(0.5, 2, 600)
    rows[3] = 12
    points, weights = np.zeros((features, 48)), np.zeros(48)
    radius = built(fill_reservoir)(
        rows, masses, points.ravel(), weights, np.ones(features), 0.0, np.empty(features + 48)
    )
    kept = points.T[weights > 0]
    assert weights.sum() == pytest.approx(masses.sum())
    np.testing.assert_allclose(np.average(points, 1, weights), np.average(rows, 0, masses))
    expected = np.cov(rows.T, aweights=masses, bias=True)
    np.testing.assert_allclose(np.cov(points, aweights=weights, bias=True), expected, atol=0.1)
    assert cdist(rows, kept).min(axis=1).max() < 2 * radius
    assert (kept == 12).all(axis=1).any()


def test_ageing_frees_the_lightest_places(built):
    weights = np.array([4.0, 1.0, 2.0])
    assert built(free_place)(weights) == -1
    assert built(age)(weights, 0.5, 0.75) == 2
    assert (weights.tolist(), built(free_place)(weights)) == ([2, 0, 1], 1)


@pytest.mark.parametrize("radius", [0.0, np.nan, np.inf])
@pytest.mark.parametrize("spacing", [0.0, 1e-320, 1.0, 1e300, np.nan])
def test_thinning_ends_and_keeps_all_weight(built, radius, spacing):
    points, weights = np.arange(16) * spacing, np.ones(16)
    with np.errstate(all="ignore"):
        built(thin)(points, weights, (1.0,), radius, np.zeros(1), np.zeros(16))
    assert weights.sum() == 16
