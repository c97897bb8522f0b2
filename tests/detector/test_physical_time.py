"""A fault is the same fault at any cadence, and expectation has a context."""

import numpy as np
import pytest

from tests.detector.feeding import DAY, HOUR, MINUTE
from tests.detector.plant import (
    assert_quiet,
    between_hours,
    calls,
    clock,
    daylight,
    during,
    every,
    first_call,
    on_and_off,
    one_incident,
    watch,
    weather,
)


@every(2, 30, 600)
def test_a_bearing_that_runs_hot_for_five_hours_is_one_incident(rng, step):
    t, start = clock(5, step), 3.3 * DAY
    alerts = watch(t, rng.normal(60, 0.5, len(t)) + 6 * during(t, start, 5 * HOUR))
    one_incident(alerts, start, start + 5 * HOUR, patience=HOUR)
    assert_quiet(alerts, 0, start - 1, but=1)


@every(120, 1_800)
def test_a_filter_that_clogs_over_weeks_is_reported(rng, step):
    t = clock(100, step)
    alerts = watch(t, rng.normal(200, 2, len(t)) + 0.8 * np.maximum(t / DAY - 45, 0))
    assert first_call(alerts, 45 * DAY, 25 * DAY).kind in ("collective", "contextual")
    assert_quiet(alerts, 2 * DAY, 45 * DAY, but=1)
    assert "recovered" not in [alert.reason for alert in alerts[-1:]]


@every(600, 3_600)
def test_a_year_of_weather_is_no_wear(rng, step):
    t = clock(365, step)
    outside = 10 - 9 * np.cos(2 * np.pi * t / (365 * DAY)) + 5 * daylight(t) + 3 * weather(rng, t, 3 * DAY)
    assert_quiet(watch(t, outside + rng.normal(0, 0.3, len(t))), 14 * DAY, but=3)


@pytest.mark.parametrize(("gap", "heard"), [(0, True), (12 * HOUR, False)])
def test_a_change_across_a_gap_is_judged_by_the_time_that_passed(rng, gap, heard):
    t, start = clock(8, MINUTE), 6 * DAY
    phase = t + 12 * HOUR * (t >= start)
    level = 50 + 20 * np.cos(2 * np.pi * phase / (1.1 * DAY)) + rng.normal(0, 0.1, len(t))
    alerts = watch(t + gap * (t >= start), level, seasons=[], cycle="none")
    assert any(alert.status == "opened" for alert in alerts) == heard


@every(60, 900)
def test_a_running_tap_is_found_in_the_quiet_night_and_the_busy_day_is_nothing(rng, step):
    t, start = clock(24, step), 22 * DAY + HOUR
    flow = np.where(between_hours(t, 7, 21), rng.normal(40, 8, len(t)), rng.normal(3, 0.3, len(t)))
    alerts = watch(t, flow + 9 * during(t, start, 4 * HOUR))
    call = first_call(alerts, start, 2 * HOUR)
    assert call.kind == "contextual" and "around 0" in call.message
    assert_quiet(alerts, 7 * DAY, start - 1, but=1)


@every(20, 300)
def test_a_pump_that_delivers_less_stays_reported_while_it_idles(rng, step):
    t, start = clock(16, step), 12 * DAY
    running, weak = on_and_off(rng, t, HOUR, 4 * HOUR), during(t, start, 1.5 * DAY)
    alerts = watch(t, running * (80 - 14 * weak) + rng.normal(5, 1, len(t)))
    one_incident(alerts, start, t[running & weak][-1], patience=6 * HOUR)
    assert_quiet(alerts, 3 * DAY, start - 1, but=1)


@every(30, 180)
def test_a_freezer_that_never_switches_off_is_reported(rng, step):
    t, start = clock(9, step), 7 * DAY
    running = on_and_off(rng, t, 20 * MINUTE, 50 * MINUTE) | during(t, start, 12 * HOUR)
    alerts = watch(t, 120 * running + rng.normal(10, 1.5, len(t)))
    one_incident(alerts, start, start + 12 * HOUR, patience=4 * HOUR)
    assert_quiet(alerts, 2 * DAY, start - 1, but=1)


@every(60, 900)
def test_panels_that_give_nothing_for_three_days_do_not_recover_at_night(rng, step):
    t, start = clock(30, step), 22 * DAY
    power = 9 * daylight(t) * np.clip(0.8 + 0.08 * weather(rng, t, 3 * HOUR), 0.3, 1)
    alerts = watch(t, np.round(power, 3) * ~during(t, start, 3 * DAY))
    told = one_incident(alerts, start, start + 3 * DAY, patience=13 * HOUR, settling=4 * DAY)
    assert told[-1].severity == "critical"
    assert_quiet(alerts, 7 * DAY, start - 1, but=1)


@every(60, 600)
def test_a_curved_relation_between_channels_is_learned(rng, step):
    t, start = clock(20, step), 18 * DAY
    speed = 60 + 20 * np.tanh(weather(rng, t, 2 * HOUR))
    power = (speed / 20) ** 3 + rng.normal(0, 0.3, len(t)) + 9 * during(t, start, 6 * HOUR)
    alerts = watch(t, {"speed": speed, "power": power})
    assert "power" in [channel.name for channel in first_call(alerts, start, 2 * HOUR).channels]


@every(60, 600)
def test_fog_and_a_total_that_rests_each_night_are_not_stuck(rng, step):
    t = clock(30, step)
    fog = 30 * np.interp(t / DAY, [20, 20.3, 21.3, 21.6], [0, 1, 1, 0])
    humidity = np.minimum(82 + 7 * weather(rng, t, 4 * HOUR) + fog + rng.normal(0, 0.3, len(t)), 100)
    total = (daylight(t) * rng.uniform(0.5, 1, len(t))).reshape(30, -1).cumsum(1).ravel()
    assert "stuck" not in [alert.kind for alert in watch(t, humidity) + calls(watch(t, total), 4 * DAY)]
