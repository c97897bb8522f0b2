"""A small seeded plant, with a fault of every kind in each week after the first two.

A longer run with the same seed begins with exactly the readings of a shorter one.
"""

import tomllib
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamdetect.alerts import Alert, Kind
from streamdetect.settings import Settings

START = datetime(2026, 1, 5, tzinfo=UTC)  # a Monday
STEP = timedelta(minutes=5)
HOUR, DAY, WEEK = 12, 288, 2_016  # in readings
HEALTHY_WEEKS = 2
GRACE = timedelta(minutes=30)  # an alert this soon after a fault still speaks of it

CONFIGURATION = """
[sensors.greenhouse.channels.humidity]
valid_range = [0, 100]

[sensors.meter]
counter = true

[sensors.turbine.channels.power]
drivers = ["wind"]

[sensors.turbine.channels.wind]
ignore = true

[sensors."inverter-*"]
peers = "roof"
warm_up = "1d"
"""

Signal = NDArray[np.float64]
Channels = dict[str, Signal]


@dataclass(frozen=True, slots=True)
class Fault:
    sensor: str
    kind: Kind
    story: str
    start: datetime
    end: datetime

    def explains(self, alert: Alert) -> bool:
        """Whether the alert called attention to this sensor while the fault lasted."""
        during = self.start <= alert.time <= self.end + GRACE
        return during and alert.sensor == self.sensor and alert.status != "resolved"

    def first_alert(self, alerts: Iterable[Alert]) -> Alert | None:
        return next(filter(self.explains, alerts), None)


@dataclass(frozen=True, slots=True)
class Plant:
    readings: pl.DataFrame
    """`sensor`, `timestamp`, the channels and `label` (1 during a fault), in time order."""
    faults: list[Fault]


def plant_settings() -> Settings:
    """What the plant's operator knows of it."""
    return Settings.model_validate(tomllib.loads(CONFIGURATION))


def simulate(weeks: int = 3, seed: int = 0, after: int = 0) -> Plant:
    """`weeks` of the plant, leaving out the `after` weeks that came before them."""
    tables, faults = [], []
    for sensor, build in _SENSORS.items():
        rig = _Rig(sensor, after + weeks, seed)
        tables.append(rig.table(build(rig)))
        faults += rig.faults
    first = START + after * WEEK * STEP
    readings = pl.concat(tables, how="diagonal").filter(pl.col("timestamp") >= first).sort("timestamp", "sensor")
    kept = sorted((fault for fault in faults if fault.start >= first), key=lambda fault: fault.start)
    return Plant(readings.select(pl.exclude("label"), "label"), kept)


class _Rig:
    """The clock, the noise and the fault schedule of one sensor."""

    def __init__(self, sensor: str, weeks: int, seed: int) -> None:
        self.sensor, self.faults, self._weeks, self._seed = sensor, list[Fault](), weeks, seed
        self.row = np.arange(weeks * WEEK)
        self.hour: Signal = self.row % DAY / HOUR
        self._label = np.zeros(len(self.row), np.int8)
        self._seeds = np.random.SeedSequence([seed, zlib.crc32(sensor.encode())])

    def noise(self, size: float) -> Signal:
        return size * self._generator().standard_normal(len(self.row))

    def wander(self, size: float, hours: float) -> Signal:
        """Noise that takes about `hours` to forget where it was."""
        weights = np.exp(-np.arange(int(8 * hours * HOUR)) / (hours * HOUR))
        shocks = self._generator().standard_normal(len(self.row) + len(weights) - 1)
        return np.convolve(shocks, size * weights / np.linalg.norm(weights), "valid")

    def between(self, opens: float, closes: float) -> Signal:
        """Near 1 between these hours of each day and near 0 outside them, with gentle ramps."""
        return np.asarray((np.tanh((self.hour - opens) * 1.2) - np.tanh((self.hour - closes) * 1.2)) / 2)

    def sunshine(self) -> Signal:
        return np.cos((self.hour - 14) * np.pi / 12)

    def daylight(self) -> Signal:
        """Under clouds that are the same for every sensor."""
        clouds = _Rig("sky", self._weeks, self._seed).wander(1, hours=2)
        return np.maximum(np.cos((self.hour - 12) * np.pi / 12), 0) * (0.65 + 0.35 * np.tanh(clouds))

    def fault(self, kind: Kind, story: str, readings: int, hours: tuple[int, int] = (0, 18)) -> list[slice]:
        """Schedule a fault for each week, starting between these hours. Returns the rows to spoil."""
        generator, spoiled = self._generator(), []
        for week in range(HEALTHY_WEEKS, len(self.row) // WEEK):
            day, moment = generator.integers(1, 6), generator.integers(hours[0] * HOUR, hours[1] * HOUR)
            first = int(week * WEEK + day * DAY + moment)
            spoiled.append(slice(first, first + readings))
            self._label[spoiled[-1]] = 1
            start = START + first * STEP
            self.faults.append(Fault(self.sensor, kind, story, start, start + (readings - 1) * STEP))
        return spoiled

    def table(self, channels: Channels) -> pl.DataFrame:
        times = pl.datetime_range(START, START + (len(self.row) - 1) * STEP, STEP, time_unit="us", eager=True)
        values = {name: signal.round(2) for name, signal in channels.items()}
        table = pl.DataFrame({"sensor": self.sensor, "timestamp": times, **values, "label": self._label})
        return table.drop_nans(list(channels))

    def _generator(self) -> np.random.Generator:
        # One for each use, so that no use depends on how many numbers another drew.
        return np.random.default_rng(self._seeds.spawn(1)[0])


def _boiler(rig: _Rig) -> Channels:
    temperature = 82 + rig.wander(0.6, hours=2) + rig.noise(0.35)
    for rows in rig.fault("point", "the burner overshoots", readings=2):
        temperature[rows] += (11, 7)
    return {"temperature": temperature}


def _workshop(rig: _Rig) -> Channels:
    lit = rig.between(7, 18)
    # They start and stop no faster than on any day, so that only the hour is wrong.
    for rows in rig.fault("contextual", "the machines run at night", readings=4 * HOUR, hours=(0, 1)):
        lit[rows] = 0.8 * np.hanning(4 * HOUR + 2)[1:-1]
    return {"power": 12 + lit * (46 + rig.wander(1.5, hours=3)) + rig.noise(0.9)}


def _healthy_pump(rig: _Rig) -> Channels:
    load = 0.62 + 0.16 * rig.sunshine() + rig.wander(0.07, hours=3)
    return {
        "flow": 120 * load + rig.noise(0.9),
        "pressure": 2.1 + 3.4 * load + rig.noise(0.04),
        "current": 6 + 21 * load + rig.noise(0.2),
    }


def _clogging_pump(rig: _Rig) -> Channels:
    channels = _healthy_pump(rig)
    for rows in rig.fault("contextual", "a clog: too little flow for the current", 3 * HOUR, hours=(11, 14)):
        channels["flow"][rows] -= np.minimum(np.linspace(3, 60, 3 * HOUR), 18)
    return channels


def _fan(rig: _Rig) -> Channels:
    vibration = 4.2 + rig.noise(0.3)
    for rows in rig.fault("collective", "a worn bearing: every reading a little high", readings=5 * HOUR):
        vibration[rows] = 4.85 + (vibration[rows] - 4.2) * 0.4
    return {"vibration": vibration}


def _tank(rig: _Rig) -> Channels:
    level = 61 - 9 * rig.sunshine() + rig.wander(2, hours=4) + rig.noise(0.5)
    for rows in rig.fault("stuck", "the float jams", readings=5 * HOUR, hours=(11, 12)):
        level[rows] = level[rows.start]
    return {"level": level}


def _chiller(rig: _Rig) -> Channels:
    temperature = 6.5 + 0.5 * rig.sunshine() + rig.wander(0.15, hours=1) + rig.noise(0.12)
    for rows in rig.fault("silent", "the gateway loses power", readings=4 * HOUR):
        temperature[rows] = np.nan
    return {"temperature": temperature}


def _greenhouse(rig: _Rig) -> Channels:
    humidity = 68 - 11 * rig.sunshine() + rig.wander(2, hours=5) + rig.noise(0.8)
    for rows in rig.fault("out_of_range", "water shorts the probe", readings=HOUR // 2):
        humidity[rows] = 127.5
    return {"humidity": humidity}


def _meter(rig: _Rig) -> Channels:
    kilowatts = 140 + 60 * rig.between(6, 20) + rig.wander(5, hours=2) + rig.noise(4)
    return {"energy": 418_000 + np.cumsum(kilowatts / HOUR)}


def _turbine(rig: _Rig) -> Channels:
    wind = np.hypot(7 + rig.wander(2.5, hours=3), rig.wander(2.5, hours=3))
    stalls = rig.fault("contextual", "the blades stall: too little power for the wind", readings=3 * HOUR)
    for rows in stalls:
        wind[rows] = np.maximum(wind[rows], 9 + wind[rows] / 10)  # in a calm there would be nothing to see
    power = 2_000 / (1 + np.exp((8.5 - wind) / 1.1)) * (1 + rig.noise(0.02)) + rig.noise(5)
    for rows in stalls:
        power[rows] *= 0.4
    return {"wind": wind + rig.noise(0.1), "power": power}


def _inverter(rig: _Rig, size: float) -> Channels:
    return {"power": size * rig.daylight() * (1 + rig.noise(0.02))}


def _failing_inverter(rig: _Rig) -> Channels:
    channels = _inverter(rig, 10)
    for rows in rig.fault("contextual", "a string fails: less power than its peers", 4 * HOUR, hours=(9, 11)):
        channels["power"][rows] *= 0.6
    return channels


_SENSORS: dict[str, Callable[[_Rig], Channels]] = {
    "boiler": _boiler,
    "workshop": _workshop,
    "pump-1": _clogging_pump,
    "pump-2": _healthy_pump,
    "fan": _fan,
    "tank": _tank,
    "chiller": _chiller,
    "greenhouse": _greenhouse,
    "meter": _meter,
    "turbine": _turbine,
    "inverter-1": _failing_inverter,
    "inverter-2": partial(_inverter, size=6),
    "inverter-3": partial(_inverter, size=15),
    "inverter-4": partial(_inverter, size=25),
}
