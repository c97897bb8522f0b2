import numpy as np
import pytest

from streamdetect import InputError
from streamdetect.density import select_epsilon


def f1(flagged, labels):
    found = np.sum(flagged & labels)
    return found and 2 / (flagged.sum() / found + labels.sum() / found)


@pytest.mark.parametrize("seed", range(20))
def test_no_threshold_has_a_better_f1(seed):
    rng = np.random.default_rng(seed)
    labels = np.append(rng.random(60) < rng.random(), True)
    densities = np.where(rng.random(61) < 0.1, -np.inf, rng.normal(-2.0 * labels).round(1))
    epsilon, best = select_epsilon(densities, labels)
    assert best == pytest.approx(max(f1(densities <= level, labels) for level in densities))
    assert best == pytest.approx(f1(densities < epsilon, labels))


def test_densities_of_zero_can_be_flagged_alone():
    densities = np.array([-np.inf, -3, -1])
    assert (densities < select_epsilon(densities, [1, 0, 0]).epsilon).tolist() == [True, False, False]


@pytest.mark.parametrize(
    ("densities", "labels", "words"),
    [([1, 2], [1], "equally long"), ([np.nan], [1], "NaN"), ([0, 1], [0.2, 0.9], "0 or 1"), ([1], [0], "at least one")],
)
def test_bad_input_is_named(densities, labels, words):
    with pytest.raises(InputError, match=words):
        select_epsilon(densities, labels)
