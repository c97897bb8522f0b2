"""Context from outside the channel: drivers, holidays and angles."""

import numpy as np
import pytest

from tests.detector.feeding import DAY, HOUR, START
from tests.detector.plant import (
    assert_quiet,
    between_hours,
    clock,
    during,
    every,
    first_call,
    one_incident,
    watch,
    weather,
)

CHILLER = {"s": {"channels": {"power": {"drivers": ["outside"], "unit": "kW"}, "outside": {"ignore": True}}}}


def chiller(rng, outside):
    return 20 + 1.5 * np.maximum(outside - 12, 0) ** 1.5 + rng.normal(0, 0.8, len(outside))


def summer(rng, t):
    return 18 + 9 * np.tanh(weather(rng, t, 5 * HOUR))


@every(30, 600)
def test_power_that_is_ordinary_but_not_for_the_weather_is_found_and_explained(rng, step):
    t, start = clock(20, step), 17 * DAY
    outside = summer(rng, t)
    alerts = watch(
        t, {"outside": outside, "power": chiller(rng, outside) + 20 * during(t, start, DAY)}, sensors=CHILLER
    )
    call = one_incident(alerts, start, start + DAY, patience=HOUR)[0]
    assert call.kind == "contextual" and call.channels[0].name == "power"
    at = outside[t == call.time.timestamp() - START][0]
    assert " kW" in call.message and f"at an outside of {at:.4g}" in call.message
    assert call.channels[0].expected == pytest.approx(chiller(rng, np.full(100, at)).mean(), abs=3)
    assert_quiet(alerts, 4 * DAY, start - 1, but=1)


@every(60, 600)
def test_a_heat_wave_beyond_all_that_was_seen_is_not_blamed_on_the_chiller(rng, step):
    t = clock(20, step)
    outside = summer(rng, t) + np.interp(t / DAY, [16, 16.3, 17, 17.3], [0, 16, 16, 0])
    assert_quiet(watch(t, {"outside": outside, "power": chiller(rng, outside)}, sensors=CHILLER), 15 * DAY)


@every(60, 600)
@pytest.mark.parametrize("reads", [np.nan, -999, 14.2], ids=["missing", "error code", "frozen"])
def test_a_driver_that_fails_blinds_nothing(rng, step, reads):
    t = clock(24, step)
    outside = summer(rng, t)
    power = chiller(rng, outside) + 600 * during(t, 17 * DAY, HOUR)
    alerts = watch(
        t, {"outside": np.where(during(t, 16 * DAY, 2 * DAY), reads, outside), "power": power}, sensors=CHILLER
    )
    assert first_call(alerts, 17 * DAY, HOUR).channels[0].name == "power"
    assert alerts[-1].reason == "recovered"
    assert_quiet(alerts, 19 * DAY)


@every(60, 600)
def test_a_fault_has_not_recovered_because_its_driver_went_missing(rng, step):
    t, start = clock(20, step), 16 * DAY
    outside = summer(rng, t)
    power = chiller(rng, outside) + 20 * during(t, start, DAY)
    outside[during(t, start + 6 * HOUR, 12 * HOUR)] = np.nan
    one_incident(watch(t, {"outside": outside, "power": power}, sensors=CHILLER), start, start + DAY, patience=HOUR)


@every(60, 600)
def test_two_drivers_are_followed_together(rng, step):
    t, start = clock(24, step), 22 * DAY
    outside, load = summer(rng, t), 50 + 30 * np.tanh(weather(rng, t, 2 * HOUR))
    heat = outside + load**2 / 150 + rng.normal(0, 0.3, len(t)) + 12 * during(t, start, 5 * HOUR)
    rules = {"heat": {"drivers": ["outside", "load"]}, "outside": {"ignore": True}, "load": {"ignore": True}}
    alerts = watch(t, {"outside": outside, "load": load, "heat": heat}, sensors={"s": {"channels": rules}})
    message = one_incident(alerts, start, start + 5 * HOUR, patience=HOUR)[0].message
    assert "outside of" in message and "load of" in message
    assert_quiet(alerts, 7 * DAY, start - 1, but=1)


@every(300, 3_600)
@pytest.mark.parametrize("holidays", ["GB-ENG", ["2026-04-03", "2026-04-06", "2026-05-04"]], ids=["region", "dates"])
def test_a_holiday_is_like_a_sunday_and_spoils_no_weekday(rng, step, holidays):
    t, off, strike = clock(130, step), (88, 91, 119), 126
    works = (t // DAY % 7 < 5) & between_hours(t, 8, 17) & ~np.isin(t // DAY, [*off, strike])
    load = 10 + 40 * works + rng.normal(0, 1, len(t))
    first_call(watch(t, load), off[0] * DAY, DAY)
    alerts = watch(t, load, holidays=holidays)
    assert_quiet(alerts, 87 * DAY, strike * DAY)
    assert "on Mondays" in first_call(alerts, strike * DAY, 12 * HOUR).message


@every(10, 600)
@pytest.mark.parametrize(("turn", "first"), [(360, 0), (360, -180), (2 * np.pi, 0)])
def test_an_angle_that_hovers_where_it_wraps_is_quiet_and_a_real_turn_is_found(rng, step, turn, first):
    t, start = clock(8, step), 6 * DAY
    angle = first + (rng.normal(0, 3, len(t)) + 70 * during(t, start, 4 * HOUR)) * turn / 360 % turn
    alerts = watch(t, angle, wraps_at=turn)
    [evidence] = one_incident(alerts, start, start + 4 * HOUR, patience=HOUR)[0].channels
    assert first <= evidence.high < evidence.value < evidence.low <= first + turn
    assert_quiet(alerts, 0, start - 1, but=1)


@every(60, 600)
def test_a_wind_that_goes_round_and_round_is_quiet(rng, step):
    t = clock(30, step)
    direction = (150 * weather(rng, t, 8 * HOUR) + 100 * t / DAY + rng.normal(0, 4, len(t))) % 360
    assert_quiet(watch(t, direction, wraps_at=360), 3 * DAY, but=1)


def test_an_error_code_in_a_driver_does_not_blind_the_channel(rng):
    t, start = clock(20, 300), 18 * DAY
    outside = summer(rng, t)
    power = chiller(rng, outside) + 1_000 * during(t, start, HOUR)
    alerts = watch(t, {"outside": np.where(t > start - 900, 9.9e9, outside), "power": power}, sensors=CHILLER)
    assert first_call(alerts, start, HOUR).channels[0].name == "power"
