"""Large batches are judged sensor by sensor, on several threads."""

import numba
import pytest

from streamdetect import Detector
from streamdetect.detector import threads
from tests.detector.feeding import by_time, feed
from tests.detector.trouble import SETTINGS, troubled


@pytest.mark.parametrize("name", SETTINGS)
@pytest.mark.parametrize(("count", "words"), [(1, 2**21), (2, 2**21), (7, 2**21), (3, 500)])
def test_any_number_of_threads_gives_the_alerts_and_state_of_judging_at_once(monkeypatch, name, count, words):
    streams = [[(f"{sensor} {seed}", *rest) for sensor, *rest in troubled(seed, disorder=False)] for seed in range(4)]
    rows = by_time(*streams) + troubled(4)
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", count)
    monkeypatch.setattr(threads, "VALUES_A_THREAD", 1)
    monkeypatch.setattr(threads, "MOST_WORDS", words)
    together, at_once = Detector(SETTINGS[name]), Detector(SETTINGS[name])
    alerts = feed(together, rows).alerts
    monkeypatch.setattr(threads, "LEAST_ROWS", len(rows) + 1)
    assert len(alerts) > 15
    assert (alerts, together.to_bytes()) == (feed(at_once, rows).alerts, at_once.to_bytes())
