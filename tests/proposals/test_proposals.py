"""Each proposal on readings that call for it, and on look-alikes that do not."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest

from streamdetect.formats.frames import frame_readings
from streamdetect.proposals import propose
from streamdetect.settings import Settings
from streamdetect.simulate import plant_settings, simulate

START = int(datetime(2026, 2, 9, tzinfo=UTC).timestamp())
TIME = START + 1_800 * np.arange(48 * 70)  # clocks change in America and in Europe
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def noise(seed):
    return np.random.default_rng(seed).standard_normal(len(TIME))


def wander(seed):
    return np.convolve(noise(seed), 0.9 ** np.arange(60), "same") / 2.3


def routine(zone):
    local = [datetime.fromtimestamp(time, ZoneInfo(zone)) for time in TIME]
    return np.array([20.0 + 30 * (8 <= each.hour < 17 and each.weekday() < 5) for each in local])


def sensor(name="s", **channels):
    return pl.DataFrame({"sensor": name, "timestamp": TIME, **channels})


def proposed(*tables, settings=None, naive=False):
    table, settings = pl.concat(tables), settings or Settings()
    proposals = propose(frame_readings(table, settings), settings, set(table["sensor"]), naive=naive)
    return {".".join(path).removeprefix("sensors."): each.value for each in proposals for path in each.paths()}


def every(step, value, others):
    return np.where(np.arange(len(TIME)) % step == 7, value, others)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (every(300, -9999, 50 + noise(0)), {"missing_values": [-9999]}),
        (every(300, 6553.5, 50 + noise(0)), {"missing_values": [6553.5]}),
        (every(300, 9.9e37, 50 + noise(0)), {"missing_values": [9.9e37]}),
        (every(300, 0, 50 + noise(0)), {}),
        (every(300, 412, 50 + noise(0)), {}),
        (np.minimum(950 + 30 * noise(0), 999).round(), {}),
        (np.abs(noise(0)).cumsum(), {"counter": True}),
        (np.abs(noise(0)).cumsum() % 900, {"counter": True}),
        (every(300, -1, 5e6 + np.abs(noise(0)).cumsum()), {"missing_values": [-1], "counter": True}),
        (50 + np.sin(np.arange(len(TIME)) / 400), {}),
        (np.arange(len(TIME)) % 26 // 13 + 0.1 * noise(0), {}),
        (70 * wander(0) % 360, {"wraps_at": 360}),
        (70 * wander(0) % 360 - 180, {"wraps_at": 360}),
        (wander(0) % (2 * np.pi), {"wraps_at": 6.283185}),
        (np.random.default_rng(0).uniform(0, 360, len(TIME)), {}),
        ((wander(0) > 0) * np.minimum(356 + noise(1), 360), {}),
        (noise(0) * 1e300, {}),
    ],
)
def test_one_channel(values, expected):
    assert proposed(sensor(x=values)) == {f"s.channels.x.{key}": value for key, value in expected.items()}


@pytest.mark.parametrize("seed", range(0, 30, 10))
def test_a_curve_has_a_driver_and_lines_and_drifts_have_none(seed):
    outside, load = 12 + 6 * wander(seed), wander(seed + 1)
    table = sensor(
        heat=np.maximum(14 - outside, 0) + 0.1 * noise(seed + 2),
        outside=outside,
        flow=load + 0.05 * noise(seed + 3),
        current=3 * load + 0.05 * noise(seed + 4),
        wear=np.linspace(0, 9, len(TIME)) ** 3 + noise(seed + 5),
        age=np.linspace(0, 99, len(TIME)) + noise(seed + 6),
    )
    assert proposed(table) == {"s.channels.heat.drivers": ["outside"]}


def test_shared_weather_makes_peers_and_a_shared_routine_does_not():
    week = routine("UTC")
    east = [sensor(f"east-{n}", x=(n + 1) * (week + 5 * wander(0) + noise(n + 1))) for n in range(3)]
    pair = [sensor(f"west-{n}", x=week + 5 * wander(9) + noise(n + 5)) for n in range(2)]
    offices = [sensor(name, x=week + wander(n + 20)) for n, name in enumerate(["a", "b", "c", "east-group"])]
    assert proposed(*east, *pair, *offices) == {f"east-{n}.peers": "east-group2" for n in range(3)}
    assert proposed(*east, *pair) == {"east-*.peers": "east-group"}


@pytest.mark.parametrize(
    ("zone", "expected"),
    [("Europe/London", "Europe/Berlin"), ("America/Denver", "America/Chicago"), ("Asia/Tokyo", None)],
)
def test_a_routine_that_follows_the_clocks(zone, expected):
    table = sensor(x=routine(zone) + noise(0))
    assert proposed(table).get("defaults.timezone") == expected
    assert not proposed(table, naive=True)


def test_what_is_set_is_not_proposed():
    plant = simulate(2).readings.drop("label")
    assert {path.split(".")[-1] for path in proposed(plant)} == {"counter", "drivers", "peers"}
    assert not proposed(plant, settings=plant_settings())
    refused = Settings.model_validate({"defaults": {"counter": False, "drivers": [], "peers": "all"}})
    assert not proposed(plant, settings=refused)
