"""An incident is open while its fault lasts, and its end and its words are true."""

import numpy as np
import pytest

from streamdetect import Detector
from tests.detector.feeding import DAY, HOUR, MINUTE, detector, seconds, settings
from tests.detector.plant import (
    assert_quiet,
    batch,
    between_hours,
    calls,
    clock,
    diary,
    during,
    every,
    first_call,
    one_incident,
    watch,
    within,
)


def office(rng, t):
    return 12 + 30 * between_hours(t, 8, 18) * (t // DAY % 7 < 5) + rng.normal(0, 1, len(t))


def reasons(alerts):
    return [alert.reason for alert in alerts if alert.reason]


@every(300, 3_600)
@pytest.mark.parametrize("reads", [0.0, 12.5])
def test_a_dead_meter_is_critical_and_never_normal(rng, step, reads):
    t, start = clock(60, step), 30.4 * DAY
    alerts = watch(t, np.where(during(t, start, 18 * DAY), reads, office(rng, t)))
    told = one_incident(alerts, start, start + 18 * DAY, patience=6 * HOUR, settling=5 * DAY)
    assert told[-1].severity == "critical"


@every(10, 600)
def test_a_fault_that_lasts_becomes_critical(rng, step):
    t, start = clock(16, step), 10 * DAY
    alerts = watch(t, rng.normal(30, 1, len(t)) + 7 * during(t, start, 3 * DAY))
    assert one_incident(alerts, start, start + 3 * DAY, patience=2 * HOUR)[-1].severity == "critical"


@every(60, 1_800)
def test_a_new_normal_takes_days_and_the_way_back_is_no_incident(rng, step):
    t, start = clock(50, step), 20 * DAY
    alerts = watch(t, rng.normal(30, 1, len(t)) + 15 * during(t, start, 14 * DAY) + 25 * during(t, 47 * DAY, HOUR))
    [accepted] = [alert for alert in within(alerts, start, 46 * DAY) if alert.reason]
    assert accepted.reason == "new_normal" and seconds(accepted.time) > start + 3 * DAY
    assert_quiet(alerts, seconds(accepted.time), 46 * DAY)
    first_call(alerts, 47 * DAY, HOUR)


@every(60, 600)
def test_a_fault_is_still_open_after_a_gap_in_the_readings(rng, step):
    t, start = clock(20, step), 10 * DAY
    t = t[~during(t, start + 6 * HOUR, 7 * DAY)]
    alerts = watch(t, rng.normal(30, 1, len(t)) + 15 * during(t, start, 8 * DAY))
    one_incident(alerts, start, start + 8 * DAY, patience=HOUR)


@every(60, 600)
@pytest.mark.parametrize("then", ["worse", "the other way", "frozen", "shaking"])
def test_a_fault_that_turns_into_another_has_not_recovered(rng, step, then):
    t, start = clock(14, step), 10 * DAY
    values, later = rng.normal(30, 1, len(t)) + 15 * during(t, start, 8 * HOUR), during(t, start + 8 * HOUR, DAY)
    noise = values[later] - 30
    values[later] = {"worse": 90 + noise, "the other way": 15 + noise, "frozen": 45, "shaking": 30 + 12 * noise}[then]
    one_incident(watch(t, values), start, start + 32 * HOUR, patience=HOUR, settling=2 * DAY)


def test_one_channel_that_recovers_does_not_speak_for_another(rng):
    t, start = clock(8, MINUTE), 5 * DAY
    x, y = rng.normal(30, 1, (2, len(t)))
    faulty = {"x": x + 20 * during(t, start, 2 * HOUR), "y": y - 20 * during(t, start + HOUR, 9 * HOUR)}
    one_incident(watch(t, faulty), start, start + 10 * HOUR, patience=HOUR)


def test_a_faulty_channel_that_is_no_longer_sent_has_not_recovered(rng):
    t, start = clock(8, MINUTE), 5 * DAY
    x, y = rng.normal(30, 1, (2, len(t)))
    values = {"x": np.where(t > start + HOUR, np.nan, x + 20 * (t >= start)), "y": y}
    last = watch(t, values)[-1]
    assert (last.status, last.kind) == ("escalated", "stuck")
    assert reasons(within(watch(t, values, stuck=False), start)) == ["cancelled"]


@pytest.mark.parametrize("fault", ["high", "frozen", "outside"])
@pytest.mark.parametrize("table", [{"ignore": True}, {"channels": {"x": {"ignore": True}}}], ids=["sensor", "channel"])
def test_what_becomes_ignored_is_cancelled_and_raises_nothing_more(rng, table, fault):
    t, watcher = clock(6, MINUTE), detector(valid_range=[0, 500])
    x, y = rng.normal(30, 1, (2, len(t)))
    x = np.where(t < 2 * DAY, x, {"high": x + 40, "frozen": 30.5, "outside": -5}[fault]) + 900 * (t == 5 * DAY)

    def stretch(rows):
        sent = rows & (t < 5.5 * DAY if "ignore" in table else True)  # nor is it silent
        other = (t[rows], {"x": y[rows], "y": y[::-1][rows]})
        return watcher.process(batch(s=(t[sent], {"x": x[sent], "y": y[sent]}), other=other)).alerts

    incident = stretch(t < 2.5 * DAY)[-1].incident
    watcher.reconfigure(settings(valid_range=[0, 500], sensors={"s": table}))
    assert [(alert.incident, alert.reason) for alert in stretch(t >= 2.5 * DAY)] == [(incident, "cancelled")]
    assert not watcher.open_alerts()


@every(10, 600)
def test_no_band_goes_below_zero_for_a_channel_that_never_has(rng, step):
    t = clock(6, step)
    values = rng.exponential(2, len(t)) + 200 * during(t, 5 * DAY, HOUR)
    outcome = detector().process(batch(s=(t, {"x": values})), scores=True)
    [evidence] = first_call(outcome.alerts, 5 * DAY, HOUR).channels
    assert 0 <= evidence.low <= evidence.expected <= evidence.high < evidence.value
    assert outcome.scores.table()["low"].min() >= 0


def test_a_band_ends_where_its_context_begins_to_find_a_value_abnormal(rng):
    t, watcher = clock(20, 600), detector(features=["value"], models=["gaussian"])
    values = 500 * between_hours(t, 8, 18) + rng.exponential(2, len(t)) + t / DAY / 2
    watcher.process(batch(s=(t[:-1], {"x": values[:-1]})))
    saved = watcher.to_bytes()

    def judged(value):
        return Detector.from_bytes(saved).process(batch(s=(t[-1:], {"x": [value]})), scores="views").scores.by_channel()

    high = judged(values[-1] + 100)["high"].item()
    assert judged(high - 0.01)["p_context"].item() > 1e-7 > judged(high + 0.01)["p_context"].item()


@pytest.mark.parametrize(("constant", "then"), [(0, 1), (0, 0.001), (7, 8), (230, 260)])
def test_one_step_after_a_constant_is_not_critical_and_its_message_is_plain(constant, then):
    t = clock(2, MINUTE)
    [call] = calls(watch(t, np.where(during(t, DAY, 5 * MINUTE), then, constant)))
    assert call.severity == "warning"
    assert "e-" not in call.message and "?" not in call.message, diary([call])
