"""Windows with a size and a step."""

import numpy as np
import pandas as pd
import pytest

from tests.detector.feeding import START, by_time, changes, detector, feed, judged, minutes, steady


def test_windows_agree_with_pandas_and_empty_ones_are_skipped():
    times = np.cumsum(np.random.default_rng(0).choice([0, 7, 25, 60, 200, 900], 400)).tolist()
    rows, watcher = steady("s", times), detector(window={"size": "5m", "step": "1m"})
    outcomes = feed(watcher, rows, "views"), watcher.flush(scores="views")
    series = pd.Series([values["x"] for *_, values in rows], pd.to_datetime(np.add(times, START), unit="s"))
    steps = series.resample("1min", label="right").agg(["sum", "count"])
    used, windows = steps["count"] > 0, steps.rolling(5, min_periods=1).sum()
    expected = (steps["sum"] / steps["count"])[used]
    assert not used.all()
    np.testing.assert_allclose(judged(*outcomes), [(at.timestamp() - START, x) for at, x in expected.items()])
    means = np.concatenate([outcome.scores.by_channel()["f_mean"] for outcome in outcomes])
    warm = watcher.settings.defaults.warm_up
    np.testing.assert_allclose(means[warm:], (windows["sum"] / windows["count"])[used].iloc[warm:], rtol=1e-6)


def test_a_reading_on_the_boundary_starts_the_next_window():
    rows = [("s", 0, {"x": 1}), ("s", 59.999999, {"x": 3}), ("s", 60, {"x": 9})]
    assert judged(feed(detector(window={"size": "1m"}), rows, True)) == [(60, 2)]


def test_a_window_waits_for_stragglers():
    rows = [("s", at, {"x": at}) for at in (0, 70, 50, 89, 90)]
    watcher = detector(window={"size": "1m"}, lateness="30s")
    assert judged(feed(watcher, rows[:-1], True)) == []
    assert judged(feed(watcher, rows[-1:], True)) == [(60, 25)]


@pytest.mark.parametrize("lateness", ["0s", "2m"])
def test_a_quiet_sensors_last_window_still_closes(lateness):
    quiet = [*steady("quiet", minutes(0, 300)), ("quiet", 300 * 60, {"x": 500})]
    rows = by_time(quiet, steady("other", minutes(0, 320)))
    watcher = detector(window={"size": "2m"}, lateness=lateness, silent_after="never")
    alerts = feed(watcher, rows).alerts
    assert changes(alerts) == [("quiet", "opened")]
    alone = detector(window={"size": "2m"}, lateness=lateness)
    assert feed(alone, quiet).alerts + alone.flush().alerts == alerts


def test_a_closed_window_is_not_reopened():
    feed(watcher := detector(window={"size": "1m"}), steady("s", [0, 10]))
    assert len(judged(watcher.flush(scores=True))) == 1
    assert judged(watcher.flush(scores=True)) == []
    assert feed(watcher, steady("s", [20, 60])).rejected == [(0, "late")]
