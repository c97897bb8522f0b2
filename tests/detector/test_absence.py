"""A channel that has no value while its sensor goes on reporting."""

import numpy as np
import pytest

from tests.detector.feeding import DAY, HOUR, detector, seconds
from tests.detector.plant import batch, between_hours, calls, clock, during, every, one_incident, watch


def pair(rng, t, gone, code=np.nan):
    return {"level": rng.normal(50, 1, len(t)), "probe": np.where(gone, code, rng.normal(20, 1, len(t)))}


@every(10, 300)
@pytest.mark.parametrize("code", [np.nan, -9_999])
def test_a_probe_that_stops_is_one_critical_incident(rng, step, code):
    t, start = clock(12, step), 5.3 * DAY
    alerts = watch(t, pair(rng, t, during(t, start, 3 * DAY), code), missing_values=[-9_999])
    call, _ = one_incident(alerts, start, start + 3 * DAY, patience=3 * HOUR)
    assert (call.kind, call.severity, call.channels[0].name) == ("stuck", "critical", "probe")
    assert call.message.startswith("probe has had no value for")
    assert seconds(call.started) == pytest.approx(start, abs=step)


def test_a_sensor_that_sends_only_its_error_code_is_reported_even_when_young(rng):
    t = clock(3, 60)
    [call] = calls(watch(t, np.where(t < 5 * HOUR, rng.normal(20, 1, len(t)), -9_999), missing_values=[-9_999]))
    assert call.kind == "stuck" and seconds(call.time) == pytest.approx(DAY + 5 * HOUR, abs=HOUR)


@pytest.mark.parametrize("code", [np.nan, 65_535])
def test_a_channel_that_rests_each_night_or_comes_seldom_is_not_reported(rng, code):
    t = clock(20, 60)
    for gone in (~between_hours(t, 7, 17), t % (3 * HOUR) > 0, rng.random(len(t)) > 0.01):
        assert not [
            each for each in watch(t, pair(rng, t, gone, code), missing_values=[65_535]) if each.kind == "stuck"
        ]


def test_one_outage_does_not_hide_the_next_but_weekends_are_learned(rng):
    t = clock(42, 300)
    told = [seconds(each.time) // (7 * DAY) for each in calls(watch(t, pair(rng, t, t // DAY % 7 >= 5)))]
    assert told == [0, 1]


def test_a_retired_channel_can_be_accepted(rng):
    t, watcher = clock(10, 300), detector()
    values = pair(rng, t, t > 4 * DAY)
    early, late = (batch(s=(t[part], {k: v[part] for k, v in values.items()})) for part in (t < 5 * DAY, t >= 5 * DAY))
    assert [each.kind for each in watcher.process(early).alerts] == ["stuck"]
    assert [each.reason for each in watcher.accept("s")] == ["new_normal"]
    assert not watcher.process(late).alerts
