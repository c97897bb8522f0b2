from typing import get_args

import polars as pl
import pytest

from streamdetect.alerts import Kind
from streamdetect.formats.recordings import Recording
from streamdetect.simulate import HEALTHY_WEEKS, START, STEP, WEEK, plant_settings, simulate
from tests.evaluation.command import streamdetect


def during(plant, sensor):
    [fault] = (fault for fault in plant.faults if fault.sensor == sensor)
    own = plant.readings.filter(sensor=sensor)
    return own.filter(pl.col("timestamp").is_between(fault.start, fault.end)), own.filter(label=0)


def test_a_seed_decides_everything():
    assert simulate(seed=3).readings.equals(simulate(seed=3).readings)
    assert simulate(seed=3).faults != simulate(seed=4).faults


def test_a_continuation_is_the_rest_of_a_longer_run():
    whole, first, rest = simulate(5), simulate(3), simulate(2, after=3)
    assert pl.concat([first.readings, rest.readings]).equals(whole.readings)
    assert first.faults + rest.faults == whole.faults


def test_every_kind_of_fault_follows_the_healthy_weeks():
    plant = simulate()
    assert {fault.kind for fault in plant.faults} == set(get_args(Kind))
    assert min(fault.start for fault in plant.faults) > START + HEALTHY_WEEKS * WEEK * STEP


@pytest.mark.parametrize("seed", range(5))
def test_each_fault_is_what_its_kind_says(seed):
    plant = simulate(seed=seed)
    assert plant.readings["label"].sum() == sum(len(during(plant, fault.sensor)[0]) for fault in plant.faults)
    ordinary = {"workshop": "power", "pump-1": "flow", "fan": "vibration", "turbine": "power", "inverter-1": "power"}
    for sensor, channel in ordinary.items():
        faulty, healthy = during(plant, sensor)
        assert faulty[channel].is_between(healthy[channel].min(), healthy[channel].max()).all(), sensor
    faulty, healthy = during(plant, "boiler")
    assert faulty["temperature"].min() > healthy["temperature"].max()
    assert during(plant, "tank")[0]["level"].n_unique() == 1
    assert during(plant, "chiller")[0].is_empty()
    faulty, healthy = during(plant, "greenhouse")
    assert faulty["humidity"].min() > 100 > healthy["humidity"].max()


@pytest.mark.parametrize("name", ["plant.csv", "plant.parquet"])
def test_the_command_writes_a_labelled_recording(tmp_path, name):
    streamdetect("simulate", tmp_path / name, "--seed", 2)
    recording, plant = Recording(tmp_path / name, plant_settings()), simulate(seed=2)
    assert recording.labels().cast({"label": pl.Int8}).equals(plant.readings.select("sensor", "timestamp", "label"))
    assert not recording.rejected


def test_a_missing_folder_is_named(tmp_path):
    assert "folder is missing" in streamdetect("simulate", tmp_path / "no" / "plant.csv", status=2).err
