"""State saved by each format version opens, whole. The files are never rewritten.

Each was made by `simulate plant.csv --weeks 2`, then `replay plant.csv --save-state` with the demo's configuration.
"""

from pathlib import Path

import pytest

from streamdetect import Detector
from streamdetect.detector.persistence.format import FORMAT_VERSION
from streamdetect.simulate import WEEK, simulate


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_saved_state_opens_and_carries_on(version):
    detector = Detector.load(Path(__file__).parent / "saved" / f"version-{version}.state")
    sensors = detector.sensors()
    assert len(sensors) == 9
    assert {(status.readings, status.learning) for status in sensors.values()} == {(2 * WEEK, None)}
    assert detector.settings.for_sensor("meter").counter

    # The workshop's fault shows only against the weekly pattern that the file holds.
    plant = simulate(weeks=1, after=2)
    alerts = detector.update_many(plant.readings)
    assert [getattr(fault.first_alert(alerts), "kind", None) for fault in plant.faults] == [
        fault.kind for fault in plant.faults
    ]
    assert not detector.rejected
