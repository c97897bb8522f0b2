import copy
import doctest
import pickle
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from river import anomaly, checks, compose, preprocessing

import streamdetect.river
from streamdetect import Detector, InputError, Settings
from streamdetect.river import Scorer


def stream(rows):
    """Rows and labels. Every 150th row from the 300th is far out."""
    noise = np.random.default_rng(0).standard_normal((rows, 5))
    labels = [row >= 300 and row % 150 == 0 for row in range(rows)]
    noise[labels, 1] += 60
    return [(dict(zip("abcde", x, strict=True)), y) for x, y in zip(noise.tolist(), labels, strict=True)]


def scores(model, rows):
    found = []
    for x, _ in rows:
        found.append(model.score_one(x))
        model.learn_one(x)
    return np.array(found)


def test_rivers_own_checks_pass(monkeypatch):
    # The checks would download a data set.
    monkeypatch.setattr(checks, "_yield_datasets", lambda model, scale=1: [stream(1_000 * scale)])
    assert "check_roc_auc" in {check.__name__ for check in checks.yield_checks(Scorer())}
    assert not Scorer()._unit_test_skips()
    checks.check_estimator(Scorer())


def test_its_example_runs():
    assert doctest.testmod(streamdetect.river) == (0, 4)


def test_it_finds_the_outliers_in_a_pipeline():
    rows = stream(1_000)
    found = scores(compose.Pipeline(preprocessing.StandardScaler(), Scorer()), rows)
    assert found[[label for _, label in rows]].min() > 6 > np.quantile(found, 0.5)


@pytest.mark.parametrize("protect", [True, False])
def test_it_finds_the_outliers_under_a_quantile_filter(protect):
    model, flagged = anomaly.QuantileFilter(Scorer(), q=0.98, protect_anomaly_detector=protect), []
    for x, label in stream(1_500):
        flagged.append((model.classify(model.score_one(x)), label))
        model.learn_one(x)
    assert all(flag for flag, label in flagged if label)
    assert np.mean([flag for flag, _ in flagged]) < 0.1


def test_scoring_changes_no_state():
    asked, left_alone = Scorer(), Scorer()
    for x, _ in stream(400):
        asked.score_one({"a": 1e9, "never seen": 1})
        asked.score_one(x)
        asked.learn_one(x)
        left_alone.learn_one(x)
    assert pickle.dumps(asked) == pickle.dumps(left_alone)


def test_a_copy_carries_on_like_the_original():
    rows, model = stream(500), Scorer(Settings.model_validate({"defaults": {"window": 8}}))
    scores(model, rows[:250])
    twin = copy.deepcopy(model)
    np.testing.assert_array_equal(scores(twin, rows[250:]), scores(model, rows[250:]))


def test_with_a_time_it_gives_the_detectors_scores():
    model, detector = Scorer(time="at"), Detector()
    for row, (x, _) in enumerate(stream(400)):
        at = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=row)
        assert 10 ** -model.score_one(x | {"at": at}) == pytest.approx(detector.probability("s", at, x))
        model.learn_one(x | {"at": at})
        detector.update("s", at, x)
    with pytest.raises(InputError, match="no time in 'at'"):
        model.learn_one(x)


def test_features_may_be_numbered_or_missing_but_not_text():
    model = Scorer()
    for x, _ in stream(300):
        model.learn_one({0: x["a"], "b": None, 2: np.float32(x["c"])})
    assert copy.deepcopy(model).score_one({0: 60}) > 6
    with pytest.raises(InputError, match="'colour' is 'red'"):
        model.learn_one({"colour": "red"})


@pytest.mark.parametrize("section", [{"time_format": "%d.%m.%Y"}, {"time_unit": "ns"}])
def test_row_numbers_are_not_read_through_the_input_settings(section):
    scorer, rows = Scorer(Settings.model_validate({"input": section})), stream(320)
    for each in (copy.deepcopy(scorer), scorer):
        np.testing.assert_array_equal(scores(each, rows), scores(Scorer(), rows))
