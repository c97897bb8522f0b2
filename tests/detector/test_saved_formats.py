"""State saved by each release opens, whole. The files are never rewritten.

`version-N.state` has learned two weeks of that release's simulated plant, under the demo's configuration.
`workshop-N/` was made by `workshop.py`, and `switching-N.state` by `switching.py`.
"""

import json
import warnings
from pathlib import Path
from typing import get_args

import numpy as np
import polars as pl
import pytest

from streamdetect import Detector, StateError
from streamdetect.alerts import Kind
from streamdetect.detector.persistence import format_1
from streamdetect.detector.persistence.columns import add, drop, rename
from streamdetect.detector.persistence.format import decode
from streamdetect.simulate import WEEK, simulate
from tests.detector import switching
from tests.detector.editing import repacked, unpacked
from tests.detector.feeding import MINUTE, feed, settings
from tests.detector.workshop import SAVED_AT, SETTINGS, rows, summary

SAVED = Path(__file__).parent / "saved"
RELEASED = (1, 2)
workshops = pytest.mark.parametrize(
    "path",
    [SAVED / f"workshop-{version}" / f"{name}.state" for version in RELEASED for name in SETTINGS],
    ids=lambda path: f"{path.parent.name}/{path.stem}",
)


@pytest.mark.parametrize("version", RELEASED)
def test_saved_state_opens_and_carries_on(version):
    detector = Detector.load(SAVED / f"version-{version}.state")
    sensors = {name: each for name, each in detector.sensors().items() if name not in detector.settings.peer_groups()}
    assert len(sensors) == {1: 9, 2: 14}[version]
    assert {(status.readings, status.learning) for status in sensors.values()} == {(2 * WEEK, None)}
    assert detector.settings.for_sensor("meter").counter

    # The workshop's fault shows only against the weekly pattern that the file holds.
    plant = simulate(weeks=1, after=2)
    alerts = detector.update_many(plant.readings.filter(pl.col("sensor").is_in(list(sensors))))
    faults = [fault for fault in plant.faults if fault.sensor in sensors]
    assert [getattr(fault.first_alert(alerts), "kind", None) for fault in faults] == [fault.kind for fault in faults]
    assert not detector.rejected


@workshops
def test_it_opens_with_all_that_its_release_said_of_it_and_no_restart(path):
    with warnings.catch_warnings(action="error"):
        detector = Detector.load(path)
    assert summary(detector) == json.loads(path.with_suffix(".json").read_text())
    assert detector.settings.detection() == SETTINGS[path.stem].detection()
    assert Detector.from_bytes(detector.to_bytes()).to_bytes() == detector.to_bytes()


@workshops
def test_its_incidents_of_every_kind_end_under_their_ids_and_no_held_reading_is_lost(path):
    detector = Detector.load(path)
    opened, before = detector.open_alerts(), detector.rejected.copy()
    assert {alert.kind for alert in opened} == set(get_args(Kind))
    outcome = feed(detector, rows(SAVED_AT, SAVED_AT + 800), scores=True)
    assert {alert.incident for alert in opened} <= {alert.incident for alert in outcome.alerts if alert.reason}
    assert detector.rejected == before
    held = json.loads(path.with_suffix(".json").read_text())["sensors"]["spiking"]["held"]
    judged = outcome.scores.by_reading().vstack(detector.flush(scores=True).scores.by_reading())
    assert len(judged.filter(sensor="spiking")) == held + 800


@workshops
def test_a_fault_is_found_at_once(path):
    detector = Detector.load(path)
    fault = [("sound", (SAVED_AT + step) * MINUTE, {"x": 500, "y": 20, "z": 20}) for step in range(8)]
    alerts = feed(detector, fault).alerts + detector.flush().alerts
    assert ("sound", "opened") in [(alert.sensor, alert.status) for alert in alerts]


@pytest.mark.parametrize("version", RELEASED)
def test_a_machine_that_switches_on_and_off_stays_quiet_and_half_way_is_still_found(version):
    detector = Detector.load(SAVED / f"switching-{version}.state")
    assert feed(detector, switching.rows(switching.SAVED_AT, switching.END)).alerts == []
    half_way = [("press", (switching.END + step) * MINUTE, {"current": 22, "pressure": 3.5}) for step in range(5)]
    assert feed(detector, half_way).alerts[0].status == "opened"


def test_format_1_goes_by_the_defaults_of_its_release():
    saved = decode((SAVED / "workshop-1" / "event-time.state").read_bytes())
    resolved = dict(zip(saved.names, format_1.sensor_settings(saved.settings, saved.names), strict=True))
    assert [resolved[name]["window"] for name in ("shaking", "sound")] == [6, {"size": "4m"}]
    assert (resolved["mute"]["memory"], saved.defaults["timezone"]) == (4_000, "Europe/Berlin")


@pytest.mark.parametrize(
    "edit",
    [
        lambda contents: contents["settings"].update(defaults={"window": 100}),
        lambda contents: contents["settings"].update(defaults={"window": {"size": "0s"}}),
        lambda contents: contents["settings"].update(defaults={"window": 10**18}),
        lambda contents: contents["settings"].update(sensors=7),
        lambda contents: contents["names"].pop(),
        lambda contents: contents["channel_names"].pop(),
        lambda contents: contents["layouts"].update(sensors="[]"),
        lambda contents: contents["arrays"].update(channels=b"123"),
        lambda contents: contents["arrays"].pop("arena"),
    ],
)
def test_format_1_whose_parts_do_not_fit_together_is_refused(edit):
    data = (SAVED / "workshop-1" / "counted.state").read_bytes()
    edit(contents := unpacked(data))
    with pytest.raises(StateError):
        Detector.from_bytes(repacked(data, contents))


def saved_under_other_defaults(**defaults):
    """As a release would save it in which these were the defaults, and the user set nothing."""
    feed(detector := Detector(settings(**defaults)), [row for row in rows(0, 400) if row[0] == "sound"])
    data = detector.to_bytes()
    return repacked(data, unpacked(data) | {"settings": {}})


def test_a_setting_that_was_never_set_gets_its_new_default():
    with warnings.catch_warnings(action="error"):
        detector = Detector.from_bytes(saved_under_other_defaults(epsilon=0.01, lateness_capacity=3))
    assert detector.settings.detection() == {}
    assert detector.sensors()["sound"].learning is None


@pytest.mark.parametrize("old", [{"cycle": "none"}, {"transform": "log"}, {"timezone": "Asia/Tokyo"}])
def test_a_new_default_of_another_shape_restarts_the_models_unless_the_old_one_is_asked_for(old):
    data = saved_under_other_defaults(**old)
    with pytest.warns(UserWarning, match="restart 1 of the saved sensors"):
        detector = Detector.from_bytes(data)
    assert detector.settings.detection() == {}
    assert (detector.sensors()["sound"].readings, bool(detector.sensors()["sound"].learning)) == (400, True)
    assert Detector.from_bytes(data, settings(**old)).sensors()["sound"].learning is None


def test_a_new_default_with_no_room_for_held_readings_loses_none():
    with pytest.warns(UserWarning, match="keeps its old lateness"):
        detector = Detector.from_bytes(saved_under_other_defaults(lateness="10m"))
    assert len(detector.flush(scores=True).scores.by_reading()) == 10


def test_a_migration_adds_drops_and_renames_fields_and_whole_records():
    columns = {path: np.arange(3) for path in ("a.x", "a.y", "ab", "b.x", "c")}
    add(columns, "n:i8 levels:2f4", "b.")
    rename(columns, {"a": "d.e", "b.x": "z"})
    assert list(drop(columns, "c", "d.e.y")) == ["c", "d.e.y"]
    assert {path: column.tolist() for path, column in columns.items()} == {
        **dict.fromkeys(("d.e.x", "ab", "z"), [0, 1, 2]),  # noqa: RUF024
        "b.n": [0] * 3,
        "b.levels": [[0, 0]] * 3,
    }
    with pytest.raises(KeyError, match="typo"):
        drop(columns, "typo")
