"""Sensors that are judged against each other: cold rooms of different sizes, which share the weather."""

from itertools import pairwise

import numpy as np
import pytest

from streamdetect import Detector
from tests.detector.feeding import DAY, HOUR, detector, settings
from tests.detector.plant import (
    assert_quiet,
    batch,
    calls,
    clock,
    diary,
    during,
    every,
    first_call,
    one_incident,
    watch_all,
    weather,
    within,
)

START = 12 * DAY


def rooms(rng, step, count=6, change=lambda number, t: 1):
    """Each has its own clock, and loses some readings. `change` multiplies a room's load."""
    t = clock(16, step)
    shared, fleet = 50 + 20 * np.tanh(weather(rng, t, 3 * HOUR)), {}
    for number in range(count):
        own = t[rng.random(len(t)) > 0.02] + rng.integers(step)
        load = (1 + number) * (np.interp(own, t, shared) + rng.normal(0, 0.5, len(own))) * change(number, own)
        fleet[f"room-{number}"] = own, {"load": load}
    return fleet


def one_lags(number, t):
    return 1 - 0.25 * (number == 1) * during(t, START, DAY)


def cut(room, keep):
    t, values = room
    return t[keep(t)], {"load": values["load"][keep(t)]}


def stretch(fleet, start, end):
    return batch(**{name: cut(room, lambda t: during(t, start, end - start)) for name, room in fleet.items()})


@pytest.mark.parametrize(("step", "count"), [(60, 3), (60, 6), (900, 6), (900, 80)])
def test_the_one_that_falls_behind_is_named_and_its_message_says_beside_what(rng, step, count):
    alerts = watch_all(rooms(rng, step, count, one_lags), peers="store")
    call = one_incident(alerts, START, START + DAY, patience=2 * HOUR)[0]
    assert (call.sensor, call.kind) == ("room-1", "contextual") and "peer" in call.message
    assert_quiet(alerts, 4 * DAY, START - 1, but=1)


@every(60, 900)
@pytest.mark.parametrize("factor", [4, 0], ids=["surge", "power cut"])
def test_a_group_that_departs_together_is_one_incident_under_its_name(rng, step, factor):
    fleet = rooms(
        rng, step, change=lambda _, t: np.interp(t - START, np.array([0, 2, 19, 21]) * HOUR, [1, factor, factor, 1])
    )
    told = one_incident(watch_all(fleet, peers="store"), START, START + 19 * HOUR, patience=10 * HOUR)
    assert {alert.sensor for alert in told} == {"store"}


def test_a_group_of_two_is_judged_as_if_there_were_none(rng):
    fleet = rooms(rng, 300, 2, lambda number, t: 1 + 5 * number * during(t, START, HOUR))
    assert watch_all(fleet, peers="store") == watch_all(fleet) != []


@every(60, 900)
def test_members_join_and_leave_and_the_rest_are_still_watched(rng, step):
    fleet = rooms(rng, step, 7, one_lags)
    fleet["room-6"] = cut(fleet["room-6"], lambda t: t > 6 * DAY)
    for name in ("room-0", "room-2"):
        fleet[name] = cut(fleet[name], lambda t: t < 9 * DAY)
    alerts = watch_all(fleet, peers="store", silent_after="never")
    assert one_incident(alerts, START, START + DAY, patience=2 * HOUR)[0].sensor == "room-1"
    assert_quiet(alerts, 4 * DAY, START - 1, but=1)


@every(60, 900)
def test_a_member_whose_peers_fall_silent_has_not_recovered(rng, step):
    fleet = rooms(rng, step, 4, one_lags)
    for name in ("room-0", "room-2", "room-3"):
        fleet[name] = cut(fleet[name], lambda t: ~during(t, START + 6 * HOUR, 12 * HOUR))
    one_incident(watch_all(fleet, peers="store", silent_after="never"), START, START + DAY, patience=2 * HOUR)


@every(60, 900)
def test_a_group_of_three_is_watched_again_after_a_member_relearns(rng, step):
    fleet, watcher = rooms(rng, step, 3, one_lags), detector(peers="store")
    watcher.process(stretch(fleet, 0, 9.5 * DAY))
    watcher.relearn("room-2")
    call = first_call(watcher.process(stretch(fleet, 9.5 * DAY, 13 * DAY)).alerts, START, 2 * HOUR)
    assert call.sensor == "room-1" and "peer" in call.message


def test_a_gateway_whose_clock_was_wrong_for_a_while_does_not_blind_the_group(rng):
    fleet, watcher = rooms(rng, 300, change=lambda _, t: 1 + 3 * (t > START)), detector(peers="store")
    watcher.process(stretch(fleet, 0, 5 * DAY))
    watcher.process(stretch({name: (t + 400 * DAY, v) for name, (t, v) in fleet.items()}, 405 * DAY, 405.2 * DAY))
    alerts = watcher.process(stretch(fleet, 5.2 * DAY, 13 * DAY)).alerts
    first_call([alert for alert in alerts if alert.sensor == "store"], START, HOUR)


def test_a_group_that_is_given_up_has_its_incident_cancelled(rng):
    fleet, watcher = rooms(rng, 300, change=lambda _, t: 1 + 3 * (t > START)), detector(peers="store")
    watcher.process(stretch(fleet, 0, 13 * DAY))
    watcher.reconfigure(settings())
    alerts = watcher.process(stretch(fleet, 13 * DAY, 14 * DAY)).alerts
    assert [alert.reason for alert in alerts if alert.sensor == "store"] == ["cancelled"]
    assert "store" not in watcher.names()


@pytest.mark.parametrize("options", [{}, {"lateness": "20m"}, {"window": {"size": "1h", "step": "15m"}}])
@pytest.mark.parametrize("between", ["nothing", "save and load", "reload the settings"])
def test_alerts_are_the_same_however_the_input_is_batched_saved_or_reloaded(rng, options, between):
    fleet = rooms(rng, 300, change=lambda number, t: one_lags(number, t) + 3 * during(t, 14 * DAY, 5 * HOUR))
    fleet["room-5"] = cut(fleet["room-5"], lambda t: during(t, 3 * DAY, 7 * DAY))
    watcher, alerts = detector(peers="store", **options), []
    cuts = [0, 200, 500, *np.sort(rng.integers(DAY, 16 * DAY, 12)), 17 * DAY]
    for number, (start, end) in enumerate(pairwise(cuts)):
        alerts += watcher.process(stretch(fleet, start, end), scores=number % 2 == 0).alerts
        if between == "save and load":
            watcher = Detector.from_bytes(watcher.to_bytes())
        elif between == "reload the settings":
            watcher.reconfigure(settings(peers="store", sensors={"absent": {"warm_up": 100 + number}}, **options))
    whole = watch_all(fleet, peers="store", **options)
    assert {"room-1", "store"} <= {alert.sensor for alert in calls(within(whole, START))}, diary(whole)
    assert alerts + watcher.flush().alerts == whole
