"""The simulated plant, as if it were running."""

import time
from collections.abc import Iterator
from datetime import timedelta

import polars as pl

from streamdetect.formats.arrivals import Arrived
from streamdetect.formats.frames import frame_readings
from streamdetect.settings import Settings
from streamdetect.simulate import START, STEP, simulate

WEEKS, SPEED = 52, 600
_HISTORY, _INTO_THE_FAULT = timedelta(weeks=3), timedelta(hours=1)


def running_plant(settings: Settings, seed: int) -> Iterator[Arrived]:
    """Its first weeks at once, up to an hour into a long fault, and then the rest of a year at `SPEED`."""
    plant = simulate(WEEKS, seed)
    fault = next(each for each in plant.faults if each.start > START + _HISTORY and each.kind == "collective")
    table = plant.readings.drop("label")
    is_past = pl.col("timestamp") <= fault.start + _INTO_THE_FAULT
    yield Arrived(frame_readings(table.filter(is_past), settings))
    for _, rows in table.filter(~is_past).group_by("timestamp", maintain_order=True):
        time.sleep(STEP.total_seconds() / SPEED)
        yield Arrived(frame_readings(rows, settings))
