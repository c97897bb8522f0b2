"""Event time: stragglers, equal timestamps, and clocks that are wrong."""

import numpy as np
import pytest

from tests.detector.feeding import DAY, HOUR, START, changes, detector, feed, judged, minutes, seconds, steady

YEAR = 365 * DAY


def test_stragglers_within_lateness_are_judged_as_if_in_order():
    rows = steady("s", minutes(0, 400))
    rows[300][2]["x"] = 500
    delays = np.random.default_rng(0).uniform(0, 300, 400)
    shuffled = [rows[index] for index in np.argsort(np.array(minutes(0, 400)) + delays)]
    patient, plain = detector(lateness="5m"), detector()
    got, expected = [feed(patient, shuffled, True), patient.flush(scores=True)], feed(plain, rows, True)
    assert shuffled != rows
    assert judged(*got, column="probability") == judged(expected, column="probability")
    assert got[0].alerts == expected.alerts != []


def test_a_reading_is_held_for_lateness_and_no_longer():
    outcome = feed(watcher := detector(lateness="3m"), steady("s", minutes(0, 10)), True)
    assert [at for at, _ in judged(outcome)] == list(minutes(0, 7))
    assert watcher.sensors()["s"].held == 3


def test_past_the_capacity_the_oldest_is_judged_early():
    outcome = feed(watcher := detector(lateness="1h", lateness_capacity=4), steady("s", minutes(0, 10)), True)
    assert len(judged(outcome)) == 6
    assert feed(watcher, steady("s", [270, 330])).rejected == [(0, "late")]


@pytest.mark.parametrize(("error", "reason"), [(-HOUR, "late"), (2 * DAY, "future"), (100 * YEAR, "future")])
@pytest.mark.parametrize("options", [{}, {"lateness": "5m"}, {"window": {"size": "2m"}}])
def test_a_wrong_time_is_counted_and_never_touches_the_model(error, reason, options):
    rows, clean, troubled = steady("s", minutes(0, 400)), detector(**options), detector(**options)
    expected = feed(clean, rows, True)
    outcome = feed(troubled, [*rows[:300], ("s", rows[300][1] + error, {"x": 1e6}), *rows[300:]], True)
    assert troubled.rejected == {reason: 1}
    assert judged(outcome, column="probability") == judged(expected, column="probability")
    assert troubled.sensors() == clean.sensors()


@pytest.mark.parametrize("lateness", ["0s", "5m"])
def test_equal_timestamps_are_all_used_in_order_of_arrival(lateness):
    rows, watcher = steady("s", [0, 0, 0, 60, 60, 120, 120, 120]), detector(lateness=lateness)
    assert judged(feed(watcher, rows, True), watcher.flush(scores=True)) == [(at, x["x"]) for _, at, x in rows]


def test_a_first_reading_from_the_future_does_not_make_the_rest_late():
    feed(watcher := detector(), steady("s", [50 * YEAR, *minutes(0, 20)]))
    status = watcher.sensors()["s"]
    assert (watcher.rejected, status.readings, seconds(status.first)) == ({"future": 1}, 20, 0)


def test_a_first_reading_from_1970_does_not_blunt_the_sense_of_time():
    feed(watcher := detector(), steady("s", [-START, *minutes(0, 50), YEAR, *minutes(50, 100)]))
    assert watcher.rejected == {"future": 1}


def test_after_a_long_gap_the_next_reading_confirms_the_time():
    rows, watcher = steady("s", [*minutes(0, 50), YEAR, YEAR + 60]), detector()
    assert len(judged(feed(watcher, rows[:-1], True))) == 50
    assert [at for at, _ in judged(feed(watcher, rows[-1:], True))] == [YEAR, YEAR + 60]


@pytest.mark.parametrize(("leap", "rejected"), [(3 * DAY, {}), (50 * YEAR, {"future": 1})])
def test_at_the_end_an_unconfirmed_time_is_used_if_it_is_plausible(leap, rejected):
    feed(watcher := detector(), steady("s", [*minutes(0, 50), leap]))
    assert len(judged(watcher.flush(scores=True))) == 1 - len(rejected)
    assert watcher.rejected == rejected
    assert watcher.census().holding == 0


@pytest.mark.parametrize("error", [5 * HOUR, 10 * YEAR])
@pytest.mark.parametrize("options", [{}, {"lateness": "3m"}, {"window": {"size": "2m"}}])
def test_a_clock_that_ran_ahead_and_came_back_is_followed(error, options):
    rows = steady("s", [at + error * (300 <= index < 320) for index, at in enumerate(minutes(0, 410))])
    rows[400][2]["x"] = 500
    alerts = feed(watcher := detector(**options), rows).alerts
    assert watcher.rejected["late"] < 15
    assert 0 <= seconds(alerts[0].time) - rows[400][1] <= 120


def test_a_clock_that_leaps_again_while_it_is_wrong_is_followed_back():
    wrong = [10 * YEAR + day * DAY + at for day in (0, 2, 4) for at in minutes(0, 20)]
    outcome = feed(detector(), steady("s", [*minutes(0, 100), *wrong, *minutes(100, 200)]), True)
    assert [at for at, _ in judged(outcome)][-90:] == list(minutes(110, 200))


@pytest.mark.parametrize("errors", [(0, 2, 0.001, 50), (0, 2, 50, 2.1), (50,)], ids=["twice", "by stages", "at first"])
def test_a_clock_that_was_wrong_by_years_is_followed_back(errors):
    wrong = [round(years * YEAR) + at for n, years in enumerate(errors) for at in minutes(20 * n, 20 * n + 20)]
    outcome = feed(detector(), steady("s", [*wrong, *minutes(1_000, 1_100)]), True)
    assert [at for at, _ in judged(outcome)][-70:] == list(minutes(1_030, 1_100))


def test_a_clock_that_comes_back_from_far_ahead_does_not_dull_a_sensor_that_has_had_an_incident():
    times = [at + 100 * YEAR * (300 <= index < 320) for index, at in enumerate(minutes(0, 700))]
    rows = steady("s", times, "xy")
    rows[200][2]["x"] = rows[690][2]["x"] = 500
    assert times[690] in [seconds(alert.time) for alert in feed(detector(), rows).alerts]


@pytest.mark.parametrize("step", [60, 10 * DAY])
def test_replayed_history_is_late_however_long_it_goes_on(step):
    rows, watcher = steady("s", range(0, 200 * step, step)), detector()
    feed(watcher, rows + rows[:190] * 3)
    assert watcher.rejected == {"late": 570}


def test_a_quiet_sensors_held_readings_are_judged_as_the_stream_moves_on():
    watcher = detector(lateness="5m", silent_after="never")
    feed(watcher, [*steady("quiet", minutes(0, 200)), ("quiet", 200 * 60, {"x": 500})])
    assert changes(feed(watcher, steady("other", minutes(200, 230))).alerts) == [("quiet", "opened")]


def test_slow_sensors_are_not_suspected():
    outcome = feed(watcher := detector(), steady("monthly", range(0, 600 * DAY, 30 * DAY)), True)
    assert (len(judged(outcome)), watcher.rejected) == (20, {})


def test_a_first_reading_from_1970_costs_one_reading_however_often_the_stream_is_flushed():
    watcher = detector()
    for row in steady("s", [-START, *minutes(0, 50)]):
        feed(watcher, [row])
        watcher.flush()
    assert watcher.rejected == {"future": 1}


@pytest.mark.parametrize("flushed", [False, True])
@pytest.mark.parametrize("step", [60, HOUR])
def test_one_stamp_some_hours_ahead_costs_no_good_reading(step, flushed):
    rows, watcher, outcomes = steady("s", range(0, 130 * step, step)), detector(), []
    for part in (rows[:100], [("s", 100 * step + 19 * HOUR, {"x": 20})], rows[101:]):
        outcomes += [feed(watcher, part, True), *([watcher.flush(scores=True)] if flushed else [])]
    assert watcher.rejected == ({} if flushed else {"future": 1})
    assert {at for _, at, _ in rows} - {at for at, _ in judged(*outcomes)} == {100 * step}


@pytest.mark.parametrize("lateness", ["0s", "10m"])
def test_readings_rejected_as_future_are_handed_back(lateness):
    lone, run = [("s", YEAR, {"y": 7.0})], steady("s", [2 * YEAR + at for at in minutes(0, 5)], "xy")
    rows = [*steady("s", minutes(0, 50), "xy"), *lone, *steady("s", minutes(50, 60)), *run]
    watcher = detector(lateness=lateness)
    outcomes = [feed(watcher, [row]) for row in rows] + [feed(watcher, steady("s", minutes(60, 90)))]
    outcomes += [feed(watcher, last := steady("s", [9 * YEAR])), watcher.flush()]
    handed_back = [(name, seconds(at), values) for each in outcomes for name, at, values in each.future]
    assert handed_back == lone + run * (lateness != "0s") + last
    assert watcher.rejected["future"] == len(handed_back)


def test_a_clock_that_goes_from_one_wrong_year_to_another_finds_its_way_back():
    wrong = [at + shift for shift in (-START, YEAR // 2) for at in minutes(0, 30)]
    outcome = feed(detector(), steady("s", [*wrong, *minutes(0, 200)]), True)
    assert [at for at, _ in judged(outcome)][-100:] == list(minutes(100, 200))
