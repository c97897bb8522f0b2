import numpy as np
import pytest

from tests.detector.feeding import DAY, HOUR, MINUTE, by_time, changes, detector, feed, minutes, seconds, steady

OTHER = steady("other", minutes(0, 400))


def silences(rows, **options):
    return [alert for alert in feed(detector(**options), rows).alerts if alert.kind == "silent"]


def test_a_sensor_that_stops_is_silent_until_it_returns():
    opened, resolved = silences(by_time(OTHER, steady("s", [*minutes(0, 100), *minutes(200, 400)])))
    assert changes([opened, resolved]) == [("s", "opened"), ("s", "resolved")]
    assert (seconds(opened.started), opened.probability, opened.score) == (99 * MINUTE, None, None)
    assert 102 * MINUTE < seconds(opened.time) < 115 * MINUTE
    assert (resolved.incident, resolved.reason, seconds(resolved.ended)) == (opened.incident, "recovered", 200 * MINUTE)


def test_the_limit_can_be_set_or_switched_off():
    rows = by_time(OTHER, steady("s", minutes(0, 100)))
    [alert] = silences(rows, silent_after="1h")
    assert 159 * MINUTE <= seconds(alert.time) <= 162 * MINUTE
    assert silences(rows, silent_after="never") == []


@pytest.mark.parametrize("limits", [{}, {"idle_expiry": "2h"}])
def test_a_sensor_heard_only_once_can_be_silent(limits):
    alerts = silences(by_time(OTHER, steady("s", [600])), silent_after="1h", limits=limits)
    assert len(alerts) == 1 + len(limits)
    assert seconds(alerts[0].started) == 600
    assert HOUR <= seconds(alerts[0].time) - 600 <= HOUR + 3 * MINUTE


def test_silences_that_start_at_the_same_stamp_have_different_ids():
    rows = by_time(OTHER, steady("s", minutes(0, 100)))
    for place in (450, 350, 250):
        rows.insert(place, ("s", 99 * MINUTE, {"x": 20}))
    rows[300:305] = []
    alerts = silences(rows)
    assert len({alert.id for alert in alerts}) == len(alerts) == 7


@pytest.mark.parametrize("outage", [HOUR, 30 * DAY])
def test_an_outage_of_the_whole_input_silences_nobody(outage):
    times = [at + outage * (at >= 100 * MINUTE) for at in minutes(0, 200)]
    assert silences(by_time(*(steady(f"s{n}", [at + n for at in times]) for n in range(20)))) == []


def test_an_outage_silences_nobody_when_a_slow_sensor_is_the_first_back():
    times = [at for at in range(0, 21 * HOUR, 10) if not 19 * HOUR + 60 < at <= 20 * HOUR]
    fast = [steady(f"s{n}", [at + n for at in times]) for n in range(5)]
    assert silences(by_time(steady("hourly", range(0, 21 * HOUR, HOUR)), *fast)) == []


@pytest.mark.parametrize("error", [3 * HOUR, 400 * DAY])
def test_one_wrong_clock_silences_nobody(error):
    rows = by_time(OTHER, steady("s", minutes(0, 400)))
    assert silences([(name, at + error * (name == "s" and at > HOUR), x) for name, at, x in rows]) == []


def test_a_sensor_that_lags_or_sends_in_batches_is_not_silent():
    lagging = [(at, (name, at - 5 * HOUR, x)) for name, at, x in steady("lagging", minutes(0, 400))]
    batching = [(row[1] // 1_800 * 1_800 + 1_800, row) for row in steady("batching", minutes(0, 390))]
    arrivals = sorted([*((row[1], row) for row in OTHER), *lagging, *batching], key=lambda arrival: arrival[0])
    assert silences([row for _, row in arrivals]) == []


def test_a_sensor_that_reports_at_random_moments_is_not_silent():
    times = np.cumsum(np.random.default_rng(0).exponential(300, 2_000)).round().tolist()
    assert silences(by_time(steady("door", times), steady("other", minutes(0, int(times[-1]) // 60)))) == []


def test_nobody_is_silent_during_maintenance_but_they_are_after_it():
    rows = by_time(OTHER, steady("back", [*minutes(0, 120), *minutes(240, 400)]), steady("gone", minutes(0, 120)))
    [alert] = silences(rows, maintenance=[{"start": "02:00", "end": "04:00"}])
    assert alert.sensor == "gone"
    assert 4 * HOUR <= seconds(alert.time) < 4 * HOUR + 15 * MINUTE


def test_more_silences_at_once_than_the_core_can_report_in_one_go():
    fleet = [steady(f"s{n}", minutes(0, 20)) for n in range(600)]
    assert [alert.sensor for alert in silences(by_time(OTHER[:60], *fleet))] == [f"s{n}" for n in range(600)]
