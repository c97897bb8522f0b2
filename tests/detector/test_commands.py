"""Mute, relearn and accept."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from streamdetect import Detector, InputError

START, HOURS = 1_700_000_000, timedelta(hours=2)
NOISE = np.random.default_rng(0).normal(size=3000)


def feed(detector, first, last, rise=0, names=("pump", "fan")):
    """Only the pump rises. Returns what it did, and in which minute."""
    rows = [(n, START + 60 * m, NOISE[m] + rise * (n == "pump")) for m in range(first, last) for n in names]
    return told(detector.update_many(pl.DataFrame(rows, ["sensor", "timestamp", "level"], orient="row")))


def told(alerts):
    return [
        (each.reason or each.status, round((each.time.timestamp() - START) / 60))
        for each in alerts
        if each.sensor == "pump" and each.status != "escalated"
    ]


@pytest.fixture
def broken():
    detector = Detector()
    assert feed(detector, 0, 600) + feed(detector, 600, 611, rise=500) == [("opened", 600)]
    return detector


def test_a_fault_that_outlasts_a_mute_alerts_at_its_end_and_a_saved_mute_holds(broken):
    assert told(broken.mute("pump", HOURS)) == [("cancelled", 610)]
    detector = Detector.from_bytes(broken.to_bytes())
    assert detector.sensors()["pump"].muted_until == datetime.fromtimestamp(START + 60 * 730, UTC)
    assert feed(detector, 611, 740, rise=500) == [("opened", 730)]
    assert detector.sensors()["pump"].muted_until is None


def test_a_mute_can_be_ended(broken):
    broken.mute("pump", HOURS)
    assert not feed(broken, 611, 620, rise=500) + broken.mute("pump", timedelta(0))
    assert feed(broken, 620, 625, rise=500) == [("opened", 620)]


def test_a_silent_sensor_is_muted_from_now_and_alerts_again():
    detector = Detector()
    feed(detector, 0, 100)
    [(status, _)] = feed(detector, 100, 400, names=["fan"])
    assert (status, told(detector.mute("pump", HOURS))) == ("opened", [("cancelled", 399)])
    [(status, minute)] = feed(detector, 400, 600, names=["fan"])
    assert status == "opened"
    assert 519 <= minute <= 522


@pytest.mark.parametrize(("action", "reason"), [("relearn", "cancelled"), ("accept", "new_normal")])
def test_the_new_level_is_learned_and_watched(broken, action, reason):
    assert told(getattr(broken, action)("pump")) == [(reason, 610)]
    assert not feed(broken, 611, 1200, rise=500)
    assert feed(broken, 1200, 1201, rise=5000) == [("opened", 1200)]


def test_a_sensor_heard_once_takes_commands_and_an_unknown_one_is_an_error():
    detector = Detector()
    feed(detector, 0, 1)
    assert not detector.mute("pump", timedelta(days=1))
    assert not feed(detector, 1, 600) + feed(detector, 600, 610, rise=500)
    with pytest.raises(InputError, match="'pomp'; the nearest is 'pump'"):
        detector.relearn("pomp")
