"""Physical situations, stated in hours and days, and what an operator should hear of them. Times are seconds."""

from itertools import pairwise

import numpy as np
import pytest

from streamdetect.readings import Readings
from tests.detector.feeding import DAY, HOUR, START, detector, seconds


def every(*steps):
    return pytest.mark.parametrize("step", steps)


def clock(days, step):
    return np.arange(0, days * DAY, step)


def during(t, start, length):
    return (start <= t) & (t < start + length)


def between_hours(t, first, end):
    return during(t % DAY, first * HOUR, (end - first) * HOUR)


def daylight(t):
    return np.maximum(np.sin(2 * np.pi * (t / DAY - 0.25)), 0)


def weather(rng, t, lasting):
    """A smooth wander with about a unit's spread, which forgets itself in `lasting`."""
    knots = np.arange(0, t[-1] + 2 * lasting, lasting)
    return np.interp(t, knots, rng.normal(size=len(knots)))


def on_and_off(rng, t, shortest, longest):
    return np.searchsorted(np.cumsum(rng.uniform(shortest, longest, t[-1] // shortest + 1)), t) % 2 == 1


def batch(**sensors):
    """In order of time, from each sensor's (times, {channel: values}). All have the same channels."""
    channels = list(next(iter(sensors.values()))[1])
    times = np.concatenate([t for t, _ in sensors.values()])
    table = np.vstack([np.column_stack([values[name] for name in channels]) for _, values in sensors.values()])
    owners = np.repeat(np.arange(len(sensors)), [len(t) for t, _ in sensors.values()])
    order = np.argsort(times, kind="stable")
    stamps = (START + times[order].astype(np.int64)) * 1_000_000
    return Readings.from_table(list(sensors), owners[order], stamps, channels, table[order].astype(float))


def watch(t, values, **options):
    """The alerts of one sensor. `values` is one channel's, or a dictionary of several."""
    return watch_all({"s": (t, values if isinstance(values, dict) else {"x": values})}, **options)


def watch_all(fleet, **options):
    watcher = detector(**options)
    return watcher.process(batch(**fleet)).alerts + watcher.flush().alerts


def within(alerts, start, end=np.inf):
    return [alert for alert in alerts if start <= seconds(alert.time) <= end]


def calls(alerts, start=0, end=np.inf):
    """The alerts that call for attention."""
    return [alert for alert in within(alerts, start, end) if alert.status != "resolved"]


def diary(alerts):
    return "\n".join(
        f"day {seconds(alert.time) / DAY:.3f}: {alert.sensor} {alert.reason or alert.status}: {alert.message}"
        for alert in alerts[:20]
    )


def assert_quiet(alerts, start, end=np.inf, but=0):
    assert len(calls(alerts, start, end)) <= but, diary(within(alerts, start, end))


def first_call(alerts, start, patience):
    assert calls(alerts, start, start + patience), diary(alerts)
    return calls(alerts, start)[0]


def one_incident(alerts, start, end, patience, settling=DAY):
    """It opens in time, is open while the fault lasts, and recovers without a further call. Returns its alerts."""
    told = within(alerts, start, end + settling)
    story = [alert.reason or alert.status for alert in told if alert.status != "escalated"]
    assert story == ["opened", "recovered"], diary(alerts)
    assert seconds(told[0].time) <= start + patience and seconds(told[-1].time) >= end, diary(told)
    assert_quiet(alerts, end + HOUR, end + settling)
    return told


def assert_no_overlap(alerts):
    """Silence is left out: a fault stays open through it."""
    for sensor in {alert.sensor for alert in alerts}:
        last = {alert.incident: alert for alert in alerts if alert.sensor == sensor and alert.kind != "silent"}
        for earlier, later in pairwise(last.values()):
            assert earlier.ended and earlier.started <= earlier.ended <= later.started, diary([earlier, later])
