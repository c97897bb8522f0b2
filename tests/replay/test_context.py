"""What the commands say about drivers and peers."""

import logging

import polars as pl
import pytest

from streamdetect import Detector
from streamdetect.service.drivers import DriverNotice
from streamdetect.settings import Settings
from streamdetect.simulate import simulate
from tests.evaluation.command import streamdetect

PLANT = simulate().readings.filter(pl.col("sensor").str.contains("turbine|inverter|meter"))


@pytest.fixture
def run(tmp_path):
    def run(command, config, table=PLANT, status=0):
        table.write_parquet(tmp_path / "plant.parquet")
        (tmp_path / "c.toml").write_text(config)
        return streamdetect(command, tmp_path / "plant.parquet", "-c", tmp_path / "c.toml", status=status)

    return run


@pytest.mark.parametrize("command", ["replay", "check", "evaluate", "tune"])
def test_a_driver_that_is_never_sent_is_an_error(run, command):
    out, err = run(command, '[sensors.turbine.channels.power]\ndrivers = ["wnid"]', status=2)
    assert all(part in err for part in ("'turbine'", "the driver 'wnid'", "the nearest is 'wind'"))
    assert not out


def test_a_driver_must_be_the_sensors_own_but_may_be_derived_or_late(run):
    assert "'inverter-1'" in run("check", '[defaults.channels.power]\ndrivers = ["wind"]', status=2).err
    late = PLANT.with_columns(wind=pl.when(pl.int_range(pl.len()) > len(PLANT) - 20).then("wind"))
    run("check", '[sensors.turbine]\nderived.force = "wind * wind"\ndrivers = ["force", "wind"]', late)


def test_a_circle_that_only_a_sensors_name_closes(run):
    config = '[sensors."tur*".channels.power]\ndrivers = ["wind"]\n[sensors."*ine".channels.wind]\ndrivers = ["power"]'
    assert "the drivers form a circle" in run("replay", config, status=2).err


def test_a_service_goes_on_and_says_so_once(caplog):
    detector = Detector(Settings.model_validate({"defaults": {"channels": {"power": {"drivers": ["wind"]}}}}))
    detector.update_many(PLANT.head(600))
    assert "the driver 'wind'" in detector.sensors()["inverter-2"].hints[0]
    assert not detector.sensors()["turbine"].hints
    notice = DriverNotice()
    for _ in range(2):
        notice.tick([detector])
    [record] = caplog.records
    assert record.levelno == logging.ERROR
    assert all(part in record.message for part in ("'inverter-1'", "wrong drivers: 4"))


def test_replay_gives_each_hint_once(run):
    hints = run("replay", "").err.split("Hints (3):")[1]
    assert all(part in hints for part in ('peers = "inverter-group"', "counter = true", 'drivers = ["wind"]'))


def test_replay_notices_a_group_of_two_and_counts_it_as_no_sensor(run):
    two = PLANT.filter(pl.col("sensor").is_in(["inverter-1", "inverter-2"]))
    said = run("replay", '[defaults]\npeers = "roof"', two).err
    assert "its group 'roof' has fewer than 3 members" in said
    assert "from 2 sensors" in said


def test_a_groups_alert_is_scored_for_its_members(run):
    surge = pl.col("timestamp").dt.to_string("%m-%d %H") == "01-25 12"
    table = PLANT.filter(pl.col("sensor").str.starts_with("inverter")).with_columns(
        power=pl.col("power") * (1 + 9 * surge), label=surge.cast(int)
    )
    out, err = run("evaluate", '[defaults]\npeers = "roof"\n[sensors.roof]\nepsilon = 1e-9', table)
    assert "4 of 4" in out
    assert "matches" not in err


def test_one_sensor_of_a_large_fleet_gets_its_hints(tmp_path):
    meter = PLANT.filter(sensor="meter").head(600).select("timestamp", "energy")
    meter = meter.with_columns(energy=pl.when(pl.int_range(pl.len()) % 50 == 7).then(-9999).otherwise("energy"))
    meter.join(pl.DataFrame({"sensor": [f"m{n:02}" for n in range(100)]}), how="cross").write_csv(tmp_path / "all.csv")
    assert "missing_values = [-9999.0]" in streamdetect("replay", tmp_path / "all.csv", "--sensor", "m01").err
