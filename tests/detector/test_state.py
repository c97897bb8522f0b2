"""Saving, loading, dividing, joining and reconfiguring."""

import math
import struct
from compression import zstd

import numpy as np
import pytest

from streamdetect import ConfigError, Detector, Settings, StateError
from tests.detector.editing import repacked, unpacked, writable
from tests.detector.feeding import by_time, changes, detector, feed, minutes, settings, steady
from tests.detector.trouble import SETTINGS, troubled

SPIKE = [("s", 300 * 60, {"x": 500})]


def trained(**options):
    feed(watcher := detector(**options), by_time(steady("s", minutes(0, 300)), steady("t", minutes(0, 300), "yz")))
    return watcher


def test_a_saved_file_opens_with_its_settings_and_counts(tmp_path):
    once = {"start": "2026-02-01T00:00:00+01:00", "end": "2026-02-02T00:00:00+01:00"}
    watcher = trained(valid_range=[0, math.inf], min_deviation="5%", lateness="1.5s", maintenance=[once])
    feed(watcher, steady("s", [0]))
    watcher.save(tmp_path / "state")
    loaded = Detector.load(tmp_path / "state")
    assert (loaded.sensors(), loaded.rejected) == (watcher.sensors(), {"late": 1})
    assert loaded.settings.for_sensor("s") == watcher.settings.for_sensor("s")
    assert [path.name for path in tmp_path.iterdir()] == ["state"]


def test_an_empty_detector_can_be_saved():
    assert Detector.from_bytes(Detector().to_bytes()).sensors() == {}


def test_state_holds_no_connection_settings():
    watcher = Detector(Settings.model_validate({"kafka": {"bootstrap_servers": "private-host:9092"}}))
    assert b"private-host" not in zstd.decompress(watcher.to_bytes()[16:])


def test_any_damage_is_refused_or_changes_nothing():
    data, rng = trained().to_bytes(), np.random.default_rng(0)
    for length in (0, 5, 16, 17, len(data) // 2, len(data) - 1):
        with pytest.raises(StateError, match=r"damaged|not saved"):
            Detector.from_bytes(data[:length])
    with pytest.raises(StateError, match="damaged"):
        Detector.from_bytes(data + b"\0")
    for place in [*range(40), *rng.integers(40, len(data), 200)]:
        flipped = bytearray(data)
        flipped[place] ^= 1 << rng.integers(8)
        try:
            assert Detector.from_bytes(bytes(flipped)).to_bytes() == data
        except StateError:
            continue


def with_field(change):
    def edit(contents):
        fields = contents["sensors"]["fields"]
        change(fields, next(field for field in fields if field[0] == "order.head"))

    return edit


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda contents: contents["settings"].update(defaults={"window": 100}), "not of the size"),
        (lambda contents: contents["settings"].update(defaults={"window": -1}), "damaged"),
        (lambda contents: contents["defaults"].pop("window"), "lacks the default of 'window'"),
        (lambda contents: contents["names"].pop(), "shape"),
        (lambda contents: contents["channel_names"].pop(), "shape"),
        (lambda contents: contents.update(names=["s", "s"]), "two sensors"),
        (lambda contents: contents.update(channel_names=["x", "y", "y"]), "two channels"),
        (lambda contents: contents["channels"].update(rows=b"123"), "do not fit"),
        (lambda contents: contents["channels"].update(row_size=0), "do not fit"),
        (lambda contents: contents["sizes"].update(fields=[]), "damaged"),
        (lambda contents: contents.update(arena=contents["arena"][:-8]), "blocks"),
        (lambda contents: contents.pop("arena"), "damaged"),
        (lambda contents: writable(contents["sensors"], "order.head").fill(2), "'order.head' is out of range"),
        (with_field(lambda fields, head: fields.remove(head)), "lacks the sensor field 'order.head'"),
        (with_field(lambda fields, head: fields.append(["extra", *head[1:]])), "'extra', which this release"),
        (with_field(lambda fields, head: head.__setitem__(1, "<f8")), "'order.head' is float64"),
        (with_field(lambda fields, head: head.__setitem__(1, "|O")), "damaged"),
        (with_field(lambda fields, head: head.__setitem__(3, 10**6)), "do not fit"),
    ],
)
def test_state_whose_parts_do_not_fit_together_is_refused(edit, message):
    data = trained().to_bytes()
    edit(contents := unpacked(data))
    with pytest.raises(StateError, match=message):
        Detector.from_bytes(repacked(data, contents))


def test_fields_are_found_by_name_wherever_they_lie():
    data = trained().to_bytes()
    table = (contents := unpacked(data))["channels"]
    fields = [writable(table, path) for path, *_ in table["fields"][::-1]]
    table["fields"], table["row_size"] = table["fields"][::-1], 0
    for entry, field in zip(table["fields"], fields, strict=True):
        entry[3], table["row_size"] = table["row_size"], table["row_size"] + field[0].nbytes
    table["rows"] = b"".join(field[row].tobytes() for row in range(3) for field in fields)
    assert Detector.from_bytes(repacked(data, contents)).to_bytes() == data


def test_a_newer_or_missing_file_is_explained(tmp_path):
    data = trained().to_bytes()
    (tmp_path / "newer").write_bytes(data[:12] + struct.pack("<I", 99) + data[16:])
    with pytest.raises(StateError, match=r"newer: .*version 99.*upgrade"):
        Detector.load(tmp_path / "newer")
    with pytest.raises(StateError, match="absent: No such file"):
        Detector.load(tmp_path / "absent")


@pytest.mark.parametrize("name", SETTINGS)
def test_sensors_taken_apart_and_joined_carry_on_as_before(name):
    rows, whole, joined = troubled(1), Detector(SETTINGS[name]), Detector(SETTINGS[name])
    feed(whole, rows[:900])
    before, names = whole.to_bytes(), list(whole.sensors())
    assert list(whole.select([names[1], "unknown"]).sensors()) == [names[1]]
    for part in (names[:2], names[2:]):
        joined.absorb(whole.select(part))
    assert whole.to_bytes() == before
    assert feed(joined, rows[900:]).alerts == feed(whole, rows[900:]).alerts != []


def test_absorbing_replaces_namesakes_under_our_settings_and_shares_nothing():
    ours, theirs = detector(direction="up"), trained()
    feed(ours, [*steady("s", minutes(0, 5)), *steady("u", minutes(0, 5))])
    before = theirs.to_bytes()
    ours.absorb(theirs)
    assert {name: status.readings for name, status in ours.sensors().items()} == {"u": 5, "s": 300, "t": 300}
    assert ours.settings.for_sensor("s").direction == "up"
    assert changes(feed(ours, SPIKE).alerts) == [("s", "opened")]
    assert theirs.to_bytes() == before


def test_sensors_from_a_younger_stream_are_not_taken_for_silent():
    ours, theirs = trained(), detector()
    feed(theirs, steady("young", minutes(270, 300)))
    ours.absorb(theirs)
    rows = by_time(*(steady(name, minutes(300, 320), x) for name, x in (("s", "x"), ("t", "yz"), ("young", "x"))))
    assert changes(feed(ours, rows).alerts, "silent") == []


@pytest.mark.parametrize("name", SETTINGS)
def test_settings_for_other_sensors_change_nothing(name):
    rows, plain, changed = troubled(2), Detector(SETTINGS[name]), Detector(SETTINGS[name])
    feed(plain, rows[:900]), feed(changed, rows[:900])
    tables = SETTINGS[name].detection()
    tables["sensors"]["unknown"] = {"window": 4}
    assert changed.reconfigure(Settings.model_validate(tables)) == []
    assert feed(changed, rows[900:]).alerts == feed(plain, rows[900:]).alerts != []


def test_new_thresholds_apply_at_once_and_keep_the_models():
    watcher = trained()
    assert watcher.reconfigure(settings(epsilon=1e-9, lateness="1s", sensors={"t": {"valid_range": [0, 10]}})) == []
    alerts = feed(watcher, SPIKE + steady("t", [300 * 60], "yz")).alerts + watcher.flush().alerts
    assert changes(alerts) == [("s", "opened"), *changes(alerts, "out_of_range")] == [("s", "opened"), ("t", "opened")]


@pytest.mark.parametrize("shape", [{"timezone": "Asia/Tokyo"}, {"wraps_at": 36_000}, {"transform": "log"}])
def test_a_new_shape_restarts_only_the_sensors_that_it_touches(shape):
    watcher = trained()
    assert watcher.reconfigure(settings(sensors={"t": shape})) == ["t"]
    assert [bool(status.learning) for status in watcher.sensors().values()] == [False, True]
    later = [*steady("t", minutes(300, 600), "yz"), ("t", 600 * 60, {"y": 20, "z": 5_000})]
    alerts = feed(watcher, SPIKE + later).alerts + watcher.flush().alerts
    assert changes(alert for alert in alerts if alert.kind != "silent") == [("s", "opened"), ("t", "opened")]


@pytest.mark.parametrize("window", [100, {"size": "1m"}])
def test_learning_survives_a_change_of_window_there_and_back(window):
    watcher = trained()
    assert watcher.reconfigure(settings(window=window)) == watcher.reconfigure(settings()) == []
    assert not any(status.learning for status in watcher.sensors().values())
    assert changes(feed(watcher, SPIKE).alerts) == [("s", "opened")]


def test_settings_with_no_room_for_what_is_held_are_refused_and_nothing_is_lost():
    watcher = trained(lateness="10m")
    before = watcher.to_bytes()
    with pytest.raises(ConfigError, match="flush"):
        watcher.reconfigure(settings())
    assert watcher.to_bytes() == before
    watcher.flush()
    assert watcher.reconfigure(settings()) == []


def test_the_order_of_a_list_is_no_change_of_shape():
    watcher = trained(features=["value", "mean"])
    reordered = settings(
        features=["mean", "value"], seasons=["week", "day"], models=["kde", "multivariate", "gaussian"]
    )
    assert watcher.reconfigure(reordered) == []


def test_absorbing_and_loading_tell_of_restarts(tmp_path):
    wider = settings(sensors={"t": {"transform": "log"}})
    assert Detector(wider).absorb(trained()) == ["t"]
    trained().save(tmp_path / "state")
    with pytest.warns(UserWarning, match="restart 1 of the saved sensors, such as 't'"):
        Detector.load(tmp_path / "state", wider)


def test_saving_keeps_a_private_file_private(tmp_path):
    (tmp_path / "state").touch(0o600)
    detector().save(tmp_path / "state")
    assert (tmp_path / "state").stat().st_mode & 0o777 == 0o600
