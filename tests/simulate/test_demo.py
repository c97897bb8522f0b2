import json
import re

from streamdetect import Detector
from streamdetect.simulate import plant_settings, simulate
from tests.evaluation.command import streamdetect


def test_the_detector_finds_every_fault_as_its_kind_and_little_else():
    seeds, others = range(5), 0
    for seed in seeds:
        plant = simulate(seed=seed)
        alerts = Detector(plant_settings()).update_many(plant.readings.drop("label"))
        for fault in plant.faults:
            assert getattr(fault.first_alert(alerts), "kind", "missed") == fault.kind, (seed, fault.story)
        others += len({alert.incident for alert in alerts}) - len(plant.faults)
    assert others <= 3 * len(seeds)


def test_the_demo_shows_every_kind_and_writes_a_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    out, err = streamdetect("demo")
    assert {json.loads(line)["kind"] for line in out.splitlines()} == {fault.kind for fault in simulate().faults}
    assert "Found 9 of 9 injected faults" in err
    assert (tmp_path / "demo-report.html").read_text("utf-8").startswith("<!doctype html>")


def test_the_demo_admits_misses_and_other_incidents(tmp_path, monkeypatch):
    ruined = {"sensors": {"fan": {"min_deviation": 100}, "pump-2": {"channels": {"flow": {"valid_range": [0, 1]}}}}}
    monkeypatch.setattr("streamdetect.simulate.plant_settings", lambda: plant_settings().model_validate(ruined))
    err = streamdetect("demo", "--report", tmp_path / "report.html").err
    assert re.search(r"fan .* MISSED", err)
    assert re.search(rf"Found {9 - err.count('MISSED')} of 9 injected faults, with [1-9]\d* other", err)
