"""The operator's filters only remove, and a sensor's incidents follow one another, on seeded streams of faults."""

import numpy as np
import pytest

from tests.detector.feeding import DAY, HOUR, MINUTE
from tests.detector.plant import (
    assert_no_overlap,
    assert_quiet,
    calls,
    clock,
    daylight,
    diary,
    during,
    every,
    first_call,
    on_and_off,
    watch,
    weather,
)

FILTERS = [
    {"direction": "up"},
    {"direction": "down"},
    {"min_deviation": 15},
    {"min_deviation": "40%"},
    {"min_duration": "20m"},
    {"min_duration": "5h"},
    {"direction": "up", "min_deviation": 8, "min_duration": "10m"},
]
seeded = pytest.mark.parametrize("seed", range(30))


def faulty_machine(seed):
    """Spikes, shifts, ramps, shaking, frozen and missing values, which often overlap."""
    rng = np.random.default_rng(seed)
    t, channels = clock(20, rng.choice([2, 5, 15]) * MINUTE), {}
    shared = [0 * t, 15 * daylight(t), 30 * on_and_off(rng, t, HOUR, 5 * HOUR), 5 * weather(rng, t, HOUR)][seed % 4]
    for name in "xyz"[: rng.integers(1, 4)]:
        values = channels[name] = rng.normal(50, 1, len(t)) + shared
        for _ in range(rng.integers(3, 12)):
            rows = during(t, rng.uniform(2, 19) * DAY, 10 ** rng.uniform(3, 5.5))
            old, size = values[rows], rng.choice([-1, 1]) * 10 ** rng.uniform(0.6, 2)
            ramp, shaking = np.linspace(0, size, len(old)), rng.normal(0, abs(size) / 3, len(old))
            values[rows] = [old + size, old + size, old + ramp, old + shaking, old[0], np.nan][rng.integers(6)]
    return t, channels


@seeded
def test_filters_never_add_a_notification(seed):
    machine = faulty_machine(seed)
    plain = calls(watch(*machine))
    assert plain
    for options in FILTERS:
        filtered = calls(watch(*machine, **options))
        # A filter can hold a notification back, so the nth comes no sooner than it would have.
        assert len(filtered) <= len(plain), options
        assert all(one.time >= other.time for one, other in zip(filtered, plain, strict=False)), options


@seeded
def test_a_sensors_incidents_do_not_overlap(seed):
    for options in [{}, {"valid_range": [0, 100]}, {"window": {"size": "1h", "step": "15m"}}, *FILTERS[::2]]:
        assert_no_overlap(watch(*faulty_machine(seed), **options))


@every(10, 300)
def test_errors_that_cease_are_not_stuck_when_only_a_rise_matters(rng, step):
    t = clock(12, step)
    errors = rng.poisson(30, len(t)) * ~during(t, 6 * DAY, 3 * DAY) + 400 * during(t, 11 * DAY, HOUR)
    first_call(watch(t, errors), 6 * DAY, HOUR)
    alerts = watch(t, errors, direction="up")
    assert_quiet(alerts, 6 * DAY, 11 * DAY - 1)
    first_call(alerts, 11 * DAY, HOUR)


@pytest.mark.parametrize("options", [{"direction": "up"}, {"min_deviation": 30}])
@pytest.mark.parametrize("after", [HOUR, 2 * DAY])
def test_an_unwanted_fault_does_not_hide_a_wanted_one(rng, options, after):
    t, start = clock(9, MINUTE), 5 * DAY + after
    alerts = watch(t, rng.normal(50, 1, len(t)) - 20 * (t >= 5 * DAY) + 90 * during(t, start, HOUR), **options)
    assert calls(alerts, 5 * DAY)[0] == first_call(alerts, start, 10 * MINUTE), diary(alerts)
