"""What holds for any readings, on seeded streams full of trouble."""

import json
import math
from collections import Counter
from compression import zstd
from itertools import pairwise

import numpy as np
import polars as pl
import pytest

from streamdetect import Detector
from tests.detector.feeding import START, feed, minutes, steady
from tests.detector.trouble import SETTINGS, troubled

pytestmark = pytest.mark.parametrize("name", SETTINGS)
seeded = pytest.mark.parametrize("seed", range(4))


def unbroken(name, rows):
    """The alerts and the final state."""
    detector = Detector(SETTINGS[name])
    return feed(detector, rows).alerts + detector.flush().alerts, detector.to_bytes()


def pieces(rows, seed, count=12):
    cuts = sorted(np.random.default_rng(seed).integers(0, len(rows), count))
    return [rows[first:end] for first, end in pairwise([0, 1, 1, *np.maximum(cuts, 1), len(rows)])]


def test_the_streams_do_hold_trouble(name):
    detector = Detector(SETTINGS[name])
    alerts = feed(detector, troubled(0)).alerts
    assert {"stuck", "silent"} < {alert.kind for alert in alerts}
    assert any(alert.score for alert in alerts)
    assert {"late", "future", "no_values"} <= set(detector.rejected)


@seeded
def test_any_split_into_batches_gives_the_same_alerts_and_state(name, seed):
    rows, detector = troubled(seed), Detector(SETTINGS[name])
    alerts = [alert for part in pieces(rows, seed) for alert in feed(detector, part, scores=len(part) % 2).alerts]
    assert (alerts + detector.flush().alerts, detector.to_bytes()) == unbroken(name, rows)


@seeded
def test_one_reading_at_a_time_gives_the_same_and_asking_changes_nothing(name, seed):
    rows, detector, alerts = troubled(seed), Detector(SETTINGS[name]), []
    for sensor, at, values in rows:
        assert 0 < detector.probability(sensor, START + at, values) <= 1
        detector.probability(sensor, START + at + 10**6, {"a": -1e6, "unheard of": 1})
        alerts += detector.update(sensor, START + at, dict(reversed(values.items())))
    assert (alerts + detector.flush().alerts, detector.to_bytes()) == unbroken(name, rows)


def test_a_frame_gives_the_same(name):
    rows, detector = troubled(0, disorder=False), Detector(SETTINGS[name])
    frame = pl.DataFrame([{"sensor": sensor, "timestamp": START + at, **values} for sensor, at, values in rows])
    assert detector.update_many(frame) + detector.flush().alerts == unbroken(name, rows)[0]


@seeded
def test_later_data_never_changes_earlier_alerts(name, seed):
    rows = troubled(seed)
    cut = int(np.random.default_rng(seed).integers(len(rows) // 2, len(rows)))
    early = feed(Detector(SETTINGS[name]), rows[:cut]).alerts
    other_ending = [(sensor, at, dict.fromkeys(values, -1e4)) for sensor, at, values in rows[cut:]]
    assert early
    assert unbroken(name, rows)[0][: len(early)] == early == unbroken(name, rows[:cut] + other_ending)[0][: len(early)]


@seeded
def test_saving_and_loading_on_the_way_equals_an_unbroken_run(name, seed):
    rows, detector, alerts = troubled(seed), Detector(SETTINGS[name]), []
    for part in pieces(rows, seed):
        alerts += feed(detector, part).alerts
        detector = Detector.from_bytes(detector.to_bytes())
    assert (alerts + detector.flush().alerts, detector.to_bytes()) == unbroken(name, rows)


@seeded
def test_other_sensors_change_nothing_but_silence(name, seed):
    rows = troubled(seed, disorder=False)
    together = unbroken(name, rows)[0]
    for sensor in ("tank", "pump"):
        alone = unbroken(name, [row for row in rows if row[0] == sensor])[0]
        assert alone
        assert alone == [alert for alert in together if alert.sensor == sensor and alert.kind != "silent"]


@seeded
def test_every_reading_is_used_or_counted(name, seed):
    rows, detector = troubled(seed), Detector(SETTINGS[name].model_copy(update={"limits": SETTINGS["counted"].limits}))
    rejected = feed(detector, rows).rejected + detector.flush().rejected
    assert Counter(reason for _, reason in rejected) == detector.rejected
    assert sum(status.readings for status in detector.sensors().values()) + len(rejected) == len(rows)


@seeded
def test_an_incident_opens_then_escalates_then_resolves_under_its_own_ids(name, seed):
    detector, open_now, seen = Detector(SETTINGS[name]), set(), set()
    alerts = feed(detector, troubled(seed)).alerts
    for alert in alerts:
        assert (alert.incident not in seen) if alert.status == "opened" else (alert.incident in open_now)
        assert alert.started <= (alert.ended or alert.time) <= alert.time
        seen.add(alert.incident)
        (open_now.remove if alert.status == "resolved" else open_now.add)(alert.incident)
    assert len({alert.id for alert in alerts}) == len(alerts)
    assert open_now == {each.id for status in detector.sensors().values() for each in status.open_incidents}
    assert len(open_now) == detector.census().open_incidents


def test_state_size_is_constant(name):
    def size():
        return len(zstd.decompress(detector.to_bytes()[16:]))

    detector = Detector(SETTINGS[name])
    feed(detector, steady("pump", minutes(0, 3), "abc"))
    young = size()
    feed(detector, steady("pump", minutes(3, 20_000), "abc"))
    assert size() == young


@seeded
@pytest.mark.parametrize(("scale", "offset"), [(1.8, 32), (1e-9, 0), (1e12, -1e13), (1, 1e6)])
def test_a_change_of_unit_or_offset_changes_no_alert(name, seed, scale, offset):
    def outline(rows):
        return [(alert.id, alert.status, alert.kind, alert.time) for alert in unbroken(name, rows)[0]]

    # Only the fan's settings never name a unit or a transform.
    rows = [row for row in troubled(seed) if name != "everything" or row[0] == "fan"]
    moved = [(sensor, at, {key: x * scale + offset for key, x in values.items()}) for sensor, at, values in rows]
    assert outline(moved) == outline(rows)


@pytest.mark.parametrize("poison", [1.7e308, -1.7e308, 1e30, 5e-324, math.inf, math.nan])
@pytest.mark.parametrize("position", [0, 10, 400])
def test_no_value_poisons_the_state(name, poison, position):
    rows = steady("fan", minutes(0, 1_500), "ab")
    rows[position][2]["a"] = poison
    rows += [("fan", at, {"a": 120.0, "b": 20.0}) for at in minutes(1_500, 1_508)]
    detector = Detector(SETTINGS[name])
    before, after = feed(detector, rows[:1_400], scores=True), feed(detector, rows[1_400:])
    assert before.scores.by_reading()["probability"].is_between(0, 1).sum() == len(before.scores.by_reading())
    for alert in before.alerts:
        json.loads(alert.to_json(), parse_constant=pytest.fail)
    assert [alert.channels[0].name for alert in after.alerts if alert.status == "opened"] == ["a"]
