"""No data keeps the core from returning, and another thread can see where it is."""

import threading

import numpy as np
import pytest

from streamdetect.readings import Readings
from tests.detector.feeding import START, by_time, changes, detector, feed, minutes, steady


def flickers(count, length):
    """Displays that read 20, but for a few readings one digit off."""
    rng = np.random.default_rng(0)
    values = np.full((count, length), 20.0)
    for row in values:
        row[rng.integers(length, size=4)] += rng.choice([-1, 1], 4)
    return values


def bursts(count, length):
    """Error counts: nothing, and now and then a few readings of up and down."""
    rng = np.random.default_rng(1)
    values = np.zeros((count, length))
    for row in values:
        for start in rng.integers(length - 8, size=rng.integers(1, 4)):
            row[start : start + 8] = rng.poisson(2, 8) * rng.integers(2, size=8)
    return values


def fleet(values):
    count, length = values.shape
    times = np.repeat((START + 60 * np.arange(length)) * 10**6, count)
    names = [f"s{number}" for number in range(count)]
    return Readings.from_table(names, np.tile(np.arange(count), length), times, ["x"], values.T)


@pytest.mark.parametrize("signals", [flickers, bursts])
def test_sparse_signals_are_judged_to_the_end(signals):
    watcher = detector()
    watcher.process(fleet(signals(2_000, 300)))
    assert {status.readings for status in watcher.sensors().values()} == {300}


def test_the_position_names_the_row_and_its_sensor_while_a_batch_runs():
    watcher, batch, seen = detector(), fleet(np.random.default_rng(0).normal(size=(1, 500_000))), []
    assert watcher.position == (0, None)
    (running := threading.Thread(target=watcher.process, args=[batch])).start()
    while running.is_alive():
        seen.append(watcher.position)
        running.join(0.001)
    rows = [row for row, sensor in seen if row and sensor == "s0"]
    assert len(set(rows)) > 2
    assert max(rows) < len(batch)
    assert watcher.position == (0, None)


def test_open_incidents_can_be_announced_again_under_their_first_ids():
    watcher = detector(valid_range=[0, 1_000], silent_after="5m")
    rows = [*steady("quiet", minutes(0, 5)), *steady("s", minutes(0, 300)), ("s", 300 * 60, {"x": 500})]
    rows += [*steady("t", minutes(299, 300)), ("t", 300 * 60, {"x": -1})]
    opened = feed(watcher, rows).alerts
    assert {alert.kind for alert in opened} == {"silent", "point", "out_of_range"}

    def identity(alert):
        return alert.id, alert.incident, alert.sensor, alert.status, alert.kind, alert.time, alert.started

    assert sorted(map(identity, watcher.open_alerts())) == sorted(map(identity, opened))
    feed(watcher, by_time(steady("s", minutes(301, 400)), steady("t", minutes(301, 400))))
    assert changes(watcher.open_alerts()) == [("quiet", "opened")]
