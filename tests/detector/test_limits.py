"""How many sensors and channels are kept, and which are forgotten."""

import tracemalloc

import pytest

from streamdetect import Detector
from streamdetect.readings import MAX_CHANNELS
from tests.detector.feeding import HOUR, START, by_time, changes, detector, feed, judged, minutes, readings, steady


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
    strays = [("a", 0, {"x": 500}), ("a", 1, {"x": 500}), ("b", 1, {"x": 20})]
    alerts = feed(watcher, strays + steady("real", minutes(1, 200))).alerts
    assert watcher.rejected == {"too_many_sensors": 60}
    assert changes(alerts) == [("a", "opened"), ("a", "resolved")]
