"""What comes on a schedule is learned, and nothing else makes the detector blind."""

import numpy as np
import pytest

from tests.detector.feeding import DAY, HOUR, MINUTE, seconds
from tests.detector.plant import (
    assert_quiet,
    calls,
    clock,
    diary,
    during,
    every,
    first_call,
    watch,
    within,
)

FIRSTS = np.array([27, 55, 86, 116, 147, 177, 208]) * DAY  # of February to August


def is_open(alerts, time):
    return [alert.status for alert in within(alerts, 0, time)][-1:] in (["opened"], ["escalated"])


@every(20, 300)
@pytest.mark.parametrize("length", [5 * MINUTE, 2 * HOUR])
def test_a_daily_job_is_learned_and_the_same_at_another_hour_is_a_fault(rng, step, length):
    t, odd = clock(16, step), 14 * DAY + 15 * HOUR
    alerts = watch(t, rng.normal(20, 1, len(t)) + 40 * (during(t % DAY, 4 * HOUR, length) | during(t, odd, length)))
    assert_quiet(alerts, 5 * DAY, odd - 1)
    assert not is_open(alerts, odd - 1), diary(alerts)
    first_call(alerts, odd, 30 * MINUTE)


@every(60, 300)
@pytest.mark.parametrize("length", [5 * MINUTE, HOUR])
def test_the_weekly_test_of_a_generator_is_learned(rng, step, length):
    t = clock(56, step)
    alerts = watch(t, rng.normal(20, 1, len(t)) + 40 * during(t % (7 * DAY), 2 * DAY + 10 * HOUR, length))
    assert_quiet(alerts, 21 * DAY)


@every(300, 900)
@pytest.mark.parametrize("length", [5 * MINUTE, 3 * HOUR])
def test_a_job_on_the_first_of_each_month_is_learned(rng, step, length):
    t, odd = clock(210, step), 190 * DAY + 13 * HOUR
    busy = sum(during(t, start, length) for start in [*FIRSTS + 2 * HOUR, odd])
    alerts = watch(t, rng.normal(20, 1, len(t)) + 40 * busy)
    first_call(alerts, FIRSTS[0], DAY)
    for first in FIRSTS[3:]:
        assert_quiet(alerts, first, first + DAY)
    first_call(alerts, odd, HOUR)


@every(60, 600)
@pytest.mark.parametrize(("longer", "higher"), [(12, 1), (1, 6)])
def test_a_habit_that_overruns_or_grows_is_a_fault(rng, step, longer, higher):
    t, odd = clock(14, step), 12 * DAY + 4 * HOUR
    job = np.maximum(during(t % DAY, 4 * HOUR, 30 * MINUTE), higher * during(t, odd, longer * 30 * MINUTE))
    first_call(watch(t, rng.normal(20, 1, len(t)) + 40 * job), odd, 3 * HOUR)


@every(30, 600)
@pytest.mark.parametrize("apart", [0.6, 6])
def test_a_fault_that_recurs_at_random_is_reported_each_time_or_stays_open(rng, step, apart):
    starts = 5 * DAY + np.cumsum(rng.uniform(0.5, 1.5, 14) * apart * DAY)
    t = clock(starts[-1] // DAY + 5, step)
    alerts = watch(t, rng.normal(20, 1, len(t)) + 60 * sum(during(t, start, 20 * MINUTE) for start in starts))
    assert all(is_open(alerts, start + 19 * MINUTE) for start in starts), diary(alerts)
    opened = [alert for alert in calls(alerts, 5 * DAY) if alert.status == "opened"]
    assert len(opened) < len(starts) if apart < 1 else len(opened) >= len(starts), diary(alerts)
    assert not is_open(alerts, t[-1])


@every(5, 600)
@pytest.mark.parametrize(("code", "readings"), [(65_535, 1), (65_535, 40), (-999, 10), (-999, 40)])
def test_an_error_code_at_start_up_blinds_nothing(rng, step, code, readings):
    t = step * np.arange(1_500)
    values = rng.normal(20, 0.5, len(t)) + 10 * (t >= t[1_400])
    values[:readings] = code
    first_call(watch(t, values), t[1_400], 10 * step)


@every(30, 600)
def test_one_stuck_channel_hides_neither_a_second_nor_a_spike(rng, step):
    t = clock(12, step)
    x, y, z = rng.normal(20, 1, (3, len(t)))
    x[t >= 5 * DAY], y[t >= 8 * DAY], z[during(t, 11 * DAY, HOUR)] = 20.3, 19.6, 90
    alerts = watch(t, {"x": x, "y": y, "z": z})
    for day, name in ((5, "x"), (8, "y"), (11, "z")):
        assert first_call(alerts, day * DAY, DAY / 2).message.startswith(name), diary(alerts)
    assert not [alert for alert in alerts if alert.reason and seconds(alert.time) > 5 * DAY]


@pytest.mark.parametrize("at", [25, 95, 500])
@pytest.mark.parametrize("codes", [[-3.4e38, 3.4e38], [3.4e38, 1.7e38, 9.9e37], [65_535, 32_767]])
def test_different_error_codes_in_a_row_do_not_blind_a_channel(rng, at, codes):
    t = clock(2, 60)
    values = rng.normal(20, 1, len(t)) + 40 * during(t, 2_000 * 60, 60)
    values[at : at + len(codes)] = codes
    assert first_call(watch(t, values), 2_000 * 60, 60)
