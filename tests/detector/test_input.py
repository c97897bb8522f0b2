"""What `update` and `process` accept, and what each channel's settings make of it."""

import math
from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

from streamdetect import Detector, InputError
from streamdetect.detector import engine
from tests.detector.feeding import START, by_time, changes, detector, feed, judged, minutes, readings, seconds, steady


@pytest.mark.parametrize(
    "timestamp",
    [
        START,
        float(START),
        "2026-01-05T00:00:00Z",
        "2026-01-05 01:00",
        datetime(2026, 1, 5, tzinfo=UTC),
        np.int64(START),
    ],
)
def test_each_form_of_a_time(timestamp):
    (watcher := detector(timezone="Europe/Berlin")).update("s", timestamp, {"x": 1})
    assert seconds(watcher.sensors()["s"].first) == 0


def test_each_form_of_a_number_and_of_a_missing_one():
    values = {"a": 1, "b": True, "c": np.float32(2), "d": Decimal(3), "e": None, "f": math.nan, "g": math.inf}
    (watcher := Detector()).update("s", START, values)
    watcher.update("s", START, {"a": None})
    watcher.update("empty", START, {})
    assert {name: status.channels for name, status in watcher.sensors().items()} == {"s": list("abcd")}
    assert watcher.rejected == {"no_values": 2}


@pytest.mark.parametrize("method", ["update", "probability"])
@pytest.mark.parametrize(
    ("sensor", "timestamp", "values", "words"),
    [
        ("s", START, {"x": "warm"}, "'x' is 'warm'"),
        ("s", START, {"x": [1]}, "not a number"),
        ("s", START, {"x": 10**400}, "not a number"),
        ("s", START, {7: 1}, "channel"),
        ("s", START, {f"c{n}": 1 for n in range(1_001)}, "1000"),
        (7, START, {"x": 1}, "sensor"),
        ("\ud800", START, {"x": 1}, "sensor"),
        ("s", "9999-01-01", {"x": 1}, "1900"),
        ("s", 1e30, {"x": 1}, "1900"),
    ],
)
def test_a_bad_reading_is_named_and_changes_nothing(method, sensor, timestamp, values, words):
    feed(watcher := Detector(), steady("s", minutes(-5, 0)))
    before = watcher.to_bytes()
    with pytest.raises(InputError, match=words):
        getattr(watcher, method)(sensor, timestamp, values)
    assert watcher.to_bytes() == before


@pytest.mark.parametrize(
    "columns", [{"sensor": [0, 1]}, {"channel": [-1, 0]}, {"start": [0, 1, 3]}, {"time": [0]}, {"time": [0, 2**62]}]
)
def test_a_malformed_batch_never_reaches_the_core(columns):
    with pytest.raises(ValueError, match="these readings"):
        Detector().process(replace(readings(steady("s", [0, 1])), **columns))


def test_an_interrupted_batch_leaves_a_detector_that_works(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    watcher = detector(limits={"max_sensors": 1}, valid_range=[0, 100])
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(engine, "to_alerts", interrupt)
        feed(watcher, [*steady("s", minutes(0, 5)), ("s", 300, {"x": -1}), *steady("refused", minutes(0, 5))])
    assert len(judged(feed(watcher, steady("s", minutes(10, 20)), True))) == 10


def test_an_unsorted_frame_warns():
    with pytest.warns(UserWarning, match="1 rows came too late"):
        Detector().update_many(pl.DataFrame({"sensor": "s", "timestamp": [START, START + 9, START + 5], "x": 1.0}))


def test_probability_is_what_the_reading_then_gets():
    rows, watcher = steady("s", minutes(0, 400), "xy"), Detector()
    rows[350][2]["y"] = 25
    assert watcher.probability("s", START, {"x": 1}) == 1
    feed(watcher, rows[:300])
    for row in rows[300:]:
        asked = watcher.probability("s", START + row[1], row[2])
        assert [(row[1], pytest.approx(asked))] == judged(feed(watcher, [row], True), column="probability")


def test_a_missing_value_is_not_a_zero():
    rows, watcher = steady("s", minutes(0, 400), "xy"), detector(missing_values=[-200])
    for *_, values in rows[200::3]:
        values["y"] = -200
    for *_, values in rows[201::3]:
        del values["y"]
    assert feed(watcher, rows).alerts == []


def test_a_channel_that_appears_late_learns_while_the_others_are_watched():
    rows = [*steady("s", minutes(0, 300), "y"), *steady("s", minutes(300, 700), "xy")]
    rows[305][2]["y"] = rows[650][2]["x"] = 500
    alerts = [alert for alert in feed(Detector(), rows).alerts if alert.status == "opened"]
    assert [(seconds(alert.time) / 60, alert.channels[0].name) for alert in alerts] == [(305, "y"), (650, "x")]


def test_a_counter_is_judged_by_its_rate_and_a_reset_is_nothing():
    totals = np.cumsum([60 * values["x"] for *_, values in steady("s", minutes(0, 400))])
    totals[300:] -= totals[300]
    rows = [("s", at, {"x": total}) for at, total in zip(minutes(0, 400), totals, strict=True)]
    outcome = feed(detector(counter=True), rows, True)
    assert outcome.alerts == []
    assert len(judged(outcome)) > 390
    assert all(19 <= rate <= 21 for _, rate in judged(outcome))
    feed(unaware := Detector(), rows[:300])
    assert "counter = true" in unaware.sensors()["s"].hints[0]


def test_a_derived_channel_is_watched_in_place_of_ignored_ones():
    options = {"derived": {"ratio": "x / y"}, "channels": {"?": {"ignore": True}}}
    rows = steady("s", minutes(0, 400), "xy")
    rows[300][2].update(x=2_000, y=2_000)
    rows[350][2].update(x=200, y=20)
    alert = feed(detector(**options), rows).alerts[0]
    assert (seconds(alert.time) / 60, [(each.name, each.value) for each in alert.channels]) == (350, [("ratio", 10)])


def test_a_value_out_of_range_is_reported_and_not_learned():
    rows, watcher = steady("s", minutes(0, 50)), detector(valid_range=[0, 100], hold_off=3)
    rows[10][2]["x"] = 999
    outcome = feed(watcher, rows, True)
    assert changes(outcome.alerts) == changes(outcome.alerts, "out_of_range") == [("s", "opened"), ("s", "resolved")]
    assert (outcome.alerts[0].channels[0].value, outcome.alerts[0].channels[0].high) == (999, 100)
    assert max(value for _, value in judged(outcome)) < 22


def test_nothing_is_judged_during_maintenance():
    outcome = feed(detector(maintenance=[{"start": "01:00", "end": "02:00"}]), steady("s", minutes(0, 180)), True)
    assert [at for at, _ in judged(outcome)] == [*minutes(0, 60), *minutes(120, 180)]


def test_a_derived_channel_is_not_made_from_a_value_out_of_range():
    rows = steady("s", minutes(0, 300), "xy")
    rows[200][2]["x"] = 65_535
    watcher = detector(derived={"sum": "x + y"}, channels={"x": {"valid_range": [0, 100]}})
    assert {alert.kind for alert in feed(watcher, rows).alerts} == {"out_of_range"}


@pytest.mark.parametrize("options", [{}, {"min_duration": "3m"}])
def test_a_fault_of_a_channel_that_comes_in_its_own_messages_is_one_incident(options):
    slow, quick = steady("s", minutes(0, 400), "a"), steady("s", range(1, 400 * 60, 3), "b")
    for _, _, values in slow[300:305]:
        values["a"] += 500
    alerts = feed(detector(**options), by_time(slow, quick)).alerts
    assert changes(alerts) == [("s", "opened"), ("s", "resolved")]


def test_an_incident_ends_even_if_its_channel_never_reports_again():
    rows = [*steady("s", minutes(0, 200), "ab"), ("s", 200 * 60, {"a": 500}), *steady("s", minutes(201, 1_700), "b")]
    assert [alert.reason for alert in feed(detector(), rows).alerts] == [None, "cancelled"]


@pytest.mark.parametrize(("learned", "alerts"), [(79, 0), (80, 1)])
def test_alerts_start_exactly_after_the_warm_up(learned, alerts):
    rows = [*steady("s", minutes(0, learned)), ("s", learned * 60, {"x": 500})]
    assert len(feed(detector(), rows).alerts) == alerts
