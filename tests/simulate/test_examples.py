"""The examples of a driver and of a peer group find faults that hide among ordinary values."""

from pathlib import Path

import polars as pl
import pytest

from streamdetect import Detector, load_settings
from streamdetect.simulate import simulate

CONFIGS = Path(__file__).parents[2] / "configs"


@pytest.mark.parametrize(
    ("name", "prefix", "context"), [("turbine", "turbine", "at a wind of"), ("solar", "inverter", "peer level")]
)
def test_the_example_finds_its_fault_and_names_the_context(name, prefix, context):
    plant = simulate()
    [fault] = (each for each in plant.faults if each.sensor.startswith(prefix))
    readings = plant.readings.filter(pl.col("sensor").str.starts_with(prefix)).drop("label")
    alerts = Detector(load_settings(CONFIGS / f"{name}.toml")).update_many(readings)
    assert context in fault.first_alert(alerts).message
    assert len({alert.incident for alert in alerts if alert.sensor != "roof"}) <= 2
