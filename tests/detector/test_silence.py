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


def beside_another(times, step, **options):
    """When a sensor with these times falls silent, beside one that goes on for a day more."""
    rows = by_time(steady("other", range(0, int(times[-1]) + DAY, step)), steady("s", [int(at) for at in times]))
    return [seconds(alert.time) for alert in silences(rows, **options) if alert.status == "opened"]


@pytest.mark.parametrize("step", [5 * MINUTE, HOUR])
def test_outages_and_lost_messages_do_not_lengthen_the_patience(step):
    starts, lengths = (10 + 9.3 * np.arange(8)) * DAY, np.array([1, 3, 0.5, 7, 1, 0.5, 2, 1]) * DAY
    times = np.arange(0, 80 * DAY, step)
    lost = ((times[:, None] >= starts) & (times[:, None] < starts + lengths)).any(axis=1)
    lost |= np.random.default_rng(0).random(len(times)) < 0.02
    delays = np.array(beside_another(times[~lost], step)) - [*starts, times[-1]]
    assert ((delays > 3 * step) & (delays < 10 * step)).all()


@pytest.mark.parametrize("step", [2 * MINUTE, 15 * MINUTE, HOUR])
@pytest.mark.parametrize("zone", ["UTC", "Australia/Sydney"])  # Sydney's clocks change in the thirteenth week
def test_nights_and_weekends_are_learned_and_a_stop_in_open_hours_is_still_found(step, zone):
    times, stop = np.arange(0, 101 * DAY, step), 100 * DAY + 10 * HOUR
    local = times + np.where(times < 89 * DAY + 16 * HOUR, 11 * HOUR, 10 * HOUR) * (zone != "UTC")
    closing = 18 * HOUR + np.random.default_rng(0).integers(-15, 15, 102)[local // DAY] * MINUTE
    is_open = (local % DAY >= 8 * HOUR) & (local % DAY < closing) & (local // DAY % 7 < 5) & (local < stop)
    *learning, found = beside_another(times[is_open], step, timezone=zone)
    assert len(learning) <= 3
    assert all(at < 8 * DAY for at in learning)
    assert found - times[is_open][-1] < 9 * step


def test_a_sensor_that_starts_to_close_at_night_is_reported_three_times():
    times = np.arange(0, 40 * DAY, 5 * MINUTE)
    alerts = beside_another(times[(times < 20 * DAY) | (times % DAY >= 8 * HOUR)], 5 * MINUTE)
    assert [at // DAY for at in alerts] == [20, 21, 22, 40]


@pytest.mark.parametrize("slower", [HOUR, DAY // 2])
def test_a_slower_cadence_is_learned(slower):
    times = [*minutes(0, 2_000), *range(2_000 * MINUTE, 2_000 * MINUTE + 40 * slower, slower)]
    assert len([at for at in beside_another(times, 5 * MINUTE) if at < times[-1]]) == 3


def test_a_sensor_that_rests_every_day_at_no_fixed_hour_is_silent_only_when_it_stays_away():
    rng, times = np.random.default_rng(0), np.arange(0, 30 * DAY, 10 * MINUTE)
    since = times % (DAY // 2) - rng.uniform(1, 8, 60)[times // (DAY // 2)] * HOUR
    *learning, found = beside_another(times[(since < 0) | (since > 3 * HOUR)], 10 * MINUTE)
    assert 0 < len(learning) <= 4
    assert 30 * DAY < found < 31 * DAY


def arriving(*streams):
    """From streams of (time of arrival, row)."""
    return [row for _, row in sorted((each for stream in streams for each in stream), key=lambda each: each[0])]


def punctual(rows, error=lambda _: 0):
    return [(at, (name, at + error(at), values)) for name, at, values in rows]


@pytest.mark.parametrize("times", [minutes(0, 400), minutes(0, 100), minutes(50, 53), range(0, 7 * HOUR, HOUR)])
@pytest.mark.parametrize(("error", "since"), [(12 * HOUR, 0), (12 * HOUR, HOUR), (400 * DAY, 30 * MINUTE)])
def test_a_device_whose_clock_is_ahead_does_not_delay_anothers_silence(times, error, since):
    ahead = punctual(steady("ahead", times), lambda at: error * (at >= since))
    rows = arriving(ahead, punctual(OTHER), punctual(steady("s", minutes(0, 200))))
    watcher, alerts = detector(), []
    for row in rows:
        alerts += [(alert.sensor, row[1]) for alert in feed(watcher, [row]).alerts if alert.kind == "silent"]
    [raised] = [at % error for sensor, at in alerts if sensor == "s"]
    assert 204 * MINUTE <= raised <= 210 * MINUTE
    assert "other" not in dict(alerts)


@pytest.mark.parametrize("lag", [5 * HOUR, 200 * DAY])
def test_sensors_that_catch_up_silence_nobody_and_have_nobody_forgotten(lag):
    times = range(6 * HOUR - lag, 10 * HOUR, lag // 300)
    late = [
        [(max(min(at + lag, 8 * HOUR + n), at), row) for at, row in punctual(steady(f"late{n}", times))]
        for n in range(20)
    ]
    assert silences(arriving(punctual(steady("other", minutes(0, 600))), *late), limits={"idle_expiry": "3d"}) == []


def test_a_device_that_has_been_ahead_for_days_and_stops_delays_nobody():
    ahead = punctual(steady("ahead", minutes(0, 4_000)), lambda _: 12 * HOUR)
    rows = arriving(ahead, punctual(steady("other", minutes(0, 4_030))), punctual(steady("s", minutes(0, 4_015))))
    assert changes(silences(rows)) == [("s", "opened")]


def test_a_closed_site_that_opens_again_silences_nobody():
    times = [at for at in minutes(0, 5_000) if at % DAY < 10 * HOUR]
    assert silences(by_time(*(steady(f"s{n}", [at + n for at in times]) for n in range(5)))) == []
