"""What an operator expects to hear, and not to hear, from the default settings. Readings come once a minute."""

from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from streamdetect.readings import Readings
from tests.detector.feeding import DAY, MINUTE, START, detector, seconds


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


def series(values, step=MINUTE):
    table = np.reshape(values, (len(values), -1))
    times = (START + step * np.arange(len(table))) * 1_000_000
    return Readings.from_table(["s"], np.zeros(len(table)), times, [f"c{n}" for n in range(table.shape[1])], table)


def calls(values, step=MINUTE, **options):
    """Each alert that opens or escalates an incident, by the number of its reading."""
    alerts = detector(**options).process(series(values, step)).alerts
    return {round(seconds(alert.time) / step): alert for alert in alerts if alert.status != "resolved"}


def only(found, first, last):
    """The kinds of the calls, of which there is at least one, and none outside these readings."""
    assert found and first <= min(found) and max(found) <= last, list(found)
    return {alert.kind for alert in found.values()}


def test_a_spike_is_explained_in_the_sensors_units(rng):
    values = rng.normal(70, 2, 2_000)
    values[1_500] = 100
    found = calls(values)
    assert only(found, 1_500, 1_500) == {"point"}
    [channel] = found[1_500].channels
    assert 50 < channel.low < 64 < channel.expected < 76 < channel.high < 90
    assert found[1_500].message.startswith("c0 is 100; it is usually ")


@pytest.mark.parametrize("glitch", [3, 40, 700])
def test_an_error_code_blinds_nothing(rng, glitch):
    values = rng.normal(20, 1, 2_000)
    values[glitch], values[1_500] = 65_535, 35
    assert set(calls(values)) - {glitch} == {1_500}


def test_one_step_of_a_coarse_sensor_is_nothing_and_many_are_something(rng):
    values = np.round(rng.normal(21, 0.2, 5_000))
    values[4_500] = 27
    assert only(calls(values), 4_500, 4_500)


def test_a_lasting_shift_is_one_incident_and_then_normal(rng):
    values = rng.normal(size=9_000) + 12 * (np.arange(9_000) >= 1_500)
    values[8_500] = 26
    alerts = detector().process(series(values)).alerts
    assert [alert.reason for alert in alerts if alert.reason] == ["new_normal", "recovered"]
    assert [seconds(alert.time) / MINUTE for alert in alerts if alert.status == "opened"] == [1_500, 8_500]


@pytest.mark.parametrize("fault", [np.full(90, 1.8), np.tile([2.4, -2.4], 45)], ids=["shift", "oscillation"])
def test_a_run_of_ordinary_values_is_found_and_found_again(rng, fault):
    values = rng.normal(size=6_000)
    for first in (3_000, 5_500):
        values[first : first + 90] = fault + rng.normal(0, 0.3, 90)
    found = calls(values)
    assert {row // 500 * 500 for row in found} == {3_000, 5_500}
    assert {alert.kind for alert in found.values()} == {"collective"}


def test_switching_on_and_off_is_normal_and_half_way_is_not(rng):
    running = np.repeat(np.arange(80) % 2, rng.integers(50, 200, 80))[:7_000]
    values = 40 * running + rng.normal(0, 0.5, 7_000)
    values[6_500] = 20
    assert [row for row in calls(values) if row > 2_000] == [6_500]


def test_channels_that_part_are_found_and_the_bystander_is_not_blamed(rng):
    speed, bystander = rng.normal(size=(2, 3_000))
    speed[2_500:2_504] = 1.5
    power = speed + rng.normal(0, 0.05, 3_000)
    power[2_500:2_504] = -1
    found = calls(np.c_[bystander, speed, power])
    assert only(found, 2_500, 2_504) == {"contextual"}
    assert set() < {channel.name for channel in found[2_500].channels if channel.share > 0.1} <= {"c1", "c2"}


def test_working_hours_follow_the_local_clock_through_its_change(rng):
    zone, step, rows = "America/New_York", 15 * MINUTE, 96 * 70  # the clocks go forward on day 62
    hours = np.array([datetime.fromtimestamp(START + step * row, ZoneInfo(zone)).hour for row in range(rows)])
    values = 20.0 * ((hours >= 9) & (hours < 18)) + rng.normal(size=rows)
    night = 96 * 68 + 28
    values[night : night + 3] += 20
    found = {row: alert for row, alert in calls(values, step, timezone=zone).items() if row > 96 * 7}
    assert only(found, night, night + 3) == {"contextual"}
    assert abs(found[night].channels[0].expected) < 3


@pytest.mark.parametrize("cycle", ["auto", "47m"])
def test_a_machine_cycle_is_learned_or_set(rng, cycle):
    values = 10 * np.sin(2 * np.pi * np.arange(5_000) / 47) + rng.normal(0, 0.3, 5_000)
    values[47 * 100 : 47 * 101] *= 0.5
    assert only(calls(values, cycle=cycle), 47 * 100, 47 * 101) == {"contextual"}
    assert not calls(values, cycle="none")


def test_a_sensor_that_sticks_is_reported_each_time(rng):
    values, firsts = rng.normal(size=15_000), [1_000, 2_800, 5_100, 7_000, 9_500, 11_200, 13_400]
    for first in firsts:
        values[first : first + 50] = values[first]
    assert [row // 100 * 100 for row, alert in calls(values).items() if alert.kind == "stuck"] == list(firsts)


def test_a_change_need_never_become_normal(rng):
    values = rng.normal(size=20_000) + 8 * (np.arange(20_000) >= 1_000)
    alerts = detector(new_normal_after="never").process(series(values)).alerts
    assert [(alert.status, alert.severity) for alert in alerts] == [("opened", "warning"), ("escalated", "critical")]


def test_a_jump_on_a_wide_swing_is_shown_against_the_readings_before_it(rng):
    values = 10 * np.sin(np.arange(3_000) / 100) + rng.normal(0, 0.2, 3_000)
    values[2_500] += 80
    [channel] = calls(values, cycle="none")[2_500].channels
    assert channel.high - channel.low < 8


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [1_000, 2_000, 3_000]),
        ({"direction": "up"}, [1_000, 3_000]),
        ({"direction": "down"}, [2_000]),
        ({"min_deviation": 25}, [2_000, 3_000]),
        ({"min_deviation": "35%"}, [3_000]),
        ({"min_duration": "3m"}, [3_003]),
        ({"missing_values": [70]}, [1_000, 3_000]),
    ],
)
def test_the_operators_rules_choose_among_faults(rng, options, expected):
    values = rng.normal(100, 1, 3_500)
    values[1_000], values[2_000], values[3_000:3_006] = 115, 70, rng.normal(160, 1, 6)
    assert list(calls(values, **options)) == expected


def test_a_logarithm_shows_a_drop_that_a_long_tail_hides(rng):
    values = rng.lognormal(size=3_000)
    values[2_500] = 1e-6
    assert 2_500 not in calls(values)
    found = calls(values, transform="log")
    assert only(found, 2_500, 2_500)
    assert found[2_500].channels[0].value == 1e-6 < found[2_500].channels[0].low


@pytest.mark.parametrize("channels", [1, 6])
def test_epsilon_is_the_alarm_rate_on_healthy_noise(channels):
    noise = np.random.default_rng(0).normal(size=(1_500_000, channels))
    probabilities = detector().process(series(noise), scores=True).scores.by_reading()["probability"].to_numpy()
    for epsilon in (1e-3, 1e-4, 1e-5):
        assert epsilon / 3 < np.mean(probabilities <= epsilon) < 3 * epsilon


@pytest.mark.parametrize(
    ("make", "most"),
    [
        (lambda rng, n: rng.normal(size=n), 1),
        (lambda rng, n: rng.poisson(3, n), 2),
        (lambda rng, n: rng.normal(size=n).cumsum(), 4),
        (lambda rng, n: 8 * np.cos(2 * np.pi * np.arange(n) * MINUTE / DAY) + rng.normal(size=n), 2),
        (lambda rng, n: rng.standard_t(3, n), 40),
    ],
    ids=["gaussian", "counts", "random walk", "daily", "heavy tails"],
)
def test_healthy_signals_are_quiet(rng, make, most):
    assert len(calls(make(rng, 100_000))) <= most


@pytest.mark.parametrize(("least", "heard"), [(1, True), (4, False)])
def test_a_broken_relation_is_measured_from_what_the_other_channel_predicts(rng, least, heard):
    speed = np.sin(np.arange(3_000) / 5) * 5
    power = speed + rng.normal(0, 0.05, 3_000)
    power[2_500:2_600] += np.minimum(np.arange(100) / 10, 2.5)
    found = calls(np.c_[speed, power], min_deviation=least, cycle="none", features=["value"], models=["multivariate"])
    assert bool(found) == heard
    for alert in found.values():
        first = alert.channels[0]
        assert abs(first.value - first.expected) >= least and not first.low < first.value < first.high
