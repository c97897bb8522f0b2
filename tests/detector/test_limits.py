"""How many sensors and channels are kept, and which are forgotten."""

import tracemalloc

import numpy as np
import pytest

from streamdetect import Detector
from streamdetect.readings import MAX_CHANNELS
from tests.detector.feeding import (
    HOUR,
    START,
    by_time,
    changes,
    detector,
    feed,
    judged,
    minutes,
    readings,
    settings,
    steady,
)


def test_at_the_limit_new_sensors_are_refused_and_the_others_carry_on():
    watcher = detector(limits={"max_sensors": 2})
    outcome = feed(watcher, by_time(*(steady(name, minutes(0, 200)) for name in "abc")))
    assert outcome.rejected == [(row, "too_many_sensors") for row in range(2, 600, 3)]
    assert {name: status.readings for name, status in watcher.sensors().items()} == {"a": 200, "b": 200}


def test_a_name_heard_once_gives_way_after_an_hour():
    watcher = detector(limits={"max_sensors": 2})
    feed(watcher, by_time(steady("a", minutes(0, 100)), steady("typo", [600]), steady("new", minutes(20, 100))))
    assert list(watcher.sensors()) == ["a", "new"]
    assert watcher.census().evicted == 1
    assert 48 <= watcher.rejected["too_many_sensors"] <= 52


def test_channels_are_limited_for_a_sensor_and_in_all():
    watcher = detector(limits={"max_channels": 3})
    rows = [*steady("a", [0], "xy"), *steady("b", [0], "xy"), *steady("a", [60], "xyzw"), *steady("a", [120], "xyz")]
    assert feed(watcher, rows).rejected == [(1, "too_many_sensors"), (2, "too_many_channels")]
    wide = [f"c{n}" for n in range(MAX_CHANNELS + 1)]
    rows = [*steady("a", [0], wide), *steady("a", [60, 120], wide[1:]), *steady("a", [180], wide[:1])]
    assert feed(detector(), rows).rejected == [(0, "too_many_channels"), (3, "too_many_channels")]


def test_an_idle_sensor_is_forgotten_with_its_incidents_and_starts_afresh():
    watcher = detector(limits={"idle_expiry": "2h"}, valid_range=[0, 100])
    gone = [*steady("s", minutes(0, 150)), ("s", 150 * 60, {"x": -1})]
    rows = by_time(steady("other", minutes(0, 400)), gone, steady("s", minutes(390, 400)))
    alerts = feed(watcher, rows).alerts
    assert changes(alerts, "silent") == changes(alerts, "out_of_range") == [("s", "opened"), ("s", "resolved")]
    assert {alert.reason for alert in alerts} == {None, "cancelled"}
    assert (watcher.sensors()["s"].readings, watcher.census().evicted) == (10, 1)


def test_what_an_expiring_sensor_holds_is_judged_first():
    watcher = detector(limits={"idle_expiry": "10m"}, lateness="1h")
    outcome = feed(watcher, by_time(steady("other", minutes(0, 50)), steady("s", minutes(0, 20))), True)
    assert (len(judged(outcome)), list(watcher.sensors())) == (20, ["other"])


def peak_bytes(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def test_names_that_come_and_go_leave_nothing_behind_and_disturb_nobody():
    churned, alone = detector(limits={"idle_expiry": "10m"}), Detector()
    for first in range(0, 4_000, 500):
        rows = steady("s", minutes(first, first + 500), "xy", seed=first)
        outcome = feed(churned, by_time(rows, [(str(at), at, {f"c{at}": 1}) for _, at, _ in rows]), True)
        assert judged(outcome, column="probability") == judged(feed(alone, rows, True), column="probability")
    store = churned._engine.store
    assert churned.census().evicted > 3_900
    assert max(len(store.names), len(store.compiled.names), store.channels.size) < 2_000


def test_channels_that_appear_one_by_one_cost_about_as_much_as_all_at_once():
    names, watcher, single = [f"c{n:03}" for n in range(100)], detector(), detector()
    rows = [(f"s{n}", index, {name: 1.0 + index}) for index, name in enumerate(names * 2) for n in range(10)]
    batch, whole = readings(rows), readings([row for n in range(10) for row in steady(f"s{n}", [0], names)])
    assert peak_bytes(lambda: watcher.process(batch)) < 15 * peak_bytes(lambda: detector().process(whole))
    for sensor, at, values in rows:
        single.update(sensor, START + at, values)
    assert single.to_bytes() == watcher.to_bytes()


@pytest.mark.parametrize("sensors", [1, 50])
def test_more_rejections_and_scores_than_the_core_can_report_in_one_go(sensors):
    watcher, rows = Detector(), by_time(*(steady(f"s{n}", minutes(0, 70_000 // sensors)) for n in range(sensors)))
    outcome = feed(watcher, rows + [(name, -HOUR, x) for name, _, x in rows], True)
    assert outcome.rejected == [(row, "late") for row in range(70_000, 140_000)]
    assert sorted(outcome.scores.by_reading()["value"]) == sorted(x["x"] for *_, x in rows)


def test_names_heard_once_give_way_even_if_they_hold_every_place_and_their_incidents_end():
    watcher = detector(limits={"max_sensors": 2}, valid_range=[0, 100])
    strays = [("a", 0, {"x": 500}), ("a", 1, {"x": 500}), ("b", 1, {"x": 500})]
    alerts = feed(watcher, strays + steady("real", minutes(1, 200))).alerts
    assert watcher.rejected == {"too_many_sensors": 60}
    assert changes(alerts) == [("a", "opened"), ("a", "resolved")]


def churning(times):
    """A steady channel, and a new name in each reading."""
    return [(name, at, values | {f"job {at}": 1.0}) for name, at, values in steady("s", times)]


def test_idle_channels_give_way_once_a_sensor_is_full_and_the_steady_one_is_undisturbed():
    rows = churning(minutes(0, 300))
    rows[0][2].update({f"old {n}": 1.0 for n in range(MAX_CHANNELS - 100)})
    rows[290][2]["x"] = 500
    outcome = feed(watcher := detector(), rows)
    assert (outcome.rejected, changes(outcome.alerts)) == ([], [("s", "opened")])
    assert len(watcher.sensors()["s"].channels) < 300
    alone = feed(other := detector(), [(name, at, {"x": values["x"]}) for name, at, values in rows])
    assert outcome.alerts[0].time == alone.alerts[0].time
    assert np.array_equal(watcher.learned("s").channels["x"].points, other.learned("s").channels["x"].points)


def test_while_no_channel_can_give_way_the_known_ones_are_still_judged():
    rows = churning(range(300))
    rows[290][2]["x"] = 500
    outcome = feed(detector(limits={"max_channels": 10}), rows)
    assert outcome.rejected == [(row, "too_many_channels") for row in range(9, 300)]
    assert [alert.channels[0].name for alert in outcome.alerts] == ["x"]


def test_names_heard_once_go_before_a_slow_channel():
    rows = by_time(steady("s", range(0, 5 * HOUR, HOUR), "y"), churning(range(0, 30 * HOUR, 600)))
    assert feed(watcher := detector(limits={"max_channels": 20}), rows).rejected == []
    assert "y" in watcher.sensors()["s"].channels


@pytest.mark.parametrize("limits", [{"idle_expiry": "2h"}, {"max_channels": 3}])
@pytest.mark.parametrize("options", [{}, {"lateness": "5m"}, {"window": {"size": "2m"}}])
@pytest.mark.parametrize("returns", [130, 1_000])
@pytest.mark.parametrize("fault", [[90.0, 91.0] * 5, [20.5] * 150, [-1.0] * 3], ids=["shift", "stuck", "range"])
def test_the_incident_of_a_channel_that_expires_is_cancelled(limits, options, returns, fault):
    rows, end = steady("s", minutes(0, 1_600), "axz"), 300 + len(fault)
    for minute, (_, _, values) in enumerate(rows):
        if minute >= 300:
            values["a"] = fault[minute - 300] if minute < end else np.nan
        if minute >= end + returns:
            values["b"] = 1.0 + minute % 7
    watcher = detector(limits=limits, valid_range=[0, 100], **options)
    alerts = feed(watcher, rows).alerts
    last = [alert for alert in alerts if alert.status == "opened" and alert.channels[0].name == "a"][-1]
    assert [alert.reason for alert in alerts if alert.incident == last.incident][-1] == "cancelled"
    assert (watcher.rejected, watcher.sensors()["s"].channels) == ({}, ["x", "z", "b"])
    watcher = Detector.from_bytes(watcher.to_bytes())
    spike = [("s", at, {"x": 20, "z": 99, "b": 3}) for at in minutes(1_600, 1_610)]
    assert feed(watcher, spike).alerts[0].channels[0].name == "z"


def test_a_name_heard_once_costs_under_a_kilobyte_also_after_a_flush_and_a_load():
    batch = readings([(f"device-{n:030}", n, {"x": 1.0, "y": 2.0, "z": 3.0}) for n in range(5_000)])
    watcher = Detector()
    tracemalloc.start()
    watcher.process(batch), watcher.flush()
    fresh, loaded = tracemalloc.get_traced_memory()[0], Detector.from_bytes(watcher.to_bytes())
    both = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert max(fresh, both - fresh - peak_bytes(Detector)) < 5_000 * 1_000
    assert (loaded.census().sensors, loaded._engine.store.channels.size) == (5_000, 0)  # tracing misses large arrays


@pytest.mark.parametrize(
    "carry",
    [
        lambda watcher: watcher,
        lambda watcher: Detector.from_bytes(watcher.to_bytes()),
        lambda watcher: watcher.select(["s"]),
        lambda watcher: (other := Detector(), other.absorb(watcher))[0],
        lambda watcher: (watcher, watcher.reconfigure(settings(window=5)))[0],
    ],
)
def test_the_reading_of_a_name_heard_once_is_kept(carry):
    feed(watcher := Detector(), [*steady("other", minutes(0, 30)), ("s", HOUR, {"x": 7.5})])
    watcher = carry(watcher)
    assert (watcher.sensors()["s"].readings, watcher.learned("s").channels) == (1, {})
    assert judged(feed(watcher, [("s", HOUR + 60, {"x": 8.5})], True)) == [(HOUR, 7.5), (HOUR + 60, 8.5)]


def test_a_name_heard_once_can_still_be_scored_or_out_of_range():
    feed(watcher := detector(valid_range=[0, 100]), [("in", 0, {"x": 50}), ("out", 0, {"x": 500})])
    assert changes(watcher.flush().alerts) == [("out", "opened")]
    assert judged(watcher.select(["in"]).flush(scores=True)) == [(0, 50)]
    watcher.reconfigure(settings(valid_range=[0, 10]))
    assert changes(watcher.flush().alerts) == [("in", "opened")]
