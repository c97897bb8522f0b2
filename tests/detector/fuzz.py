"""A seeded fuzzer: random settings on odd signals, through the public detector. `make fuzz` runs it, checked.

Each run must end, its state must stay finite and load again, and a plain fault must be found afterwards.
"""

import argparse
import faulthandler
import sys
import traceback
from contextlib import suppress
from datetime import timedelta
from itertools import count
from typing import NamedTuple, get_args

import numpy as np

from streamdetect import ConfigError, Detector
from streamdetect.core.params import WIDEST
from streamdetect.detector import compile_core
from streamdetect.detector.persistence.format import decode
from streamdetect.readings import EARLIEST, LATEST, Readings
from streamdetect.settings.rules import Feature
from tests.detector import odd_signals
from tests.detector.feeding import START, settings
from tests.detector.odd_signals import DAY, SECOND

PATIENCE = 120  # seconds for one run
CALM, FAULT = 1_500, 40  # readings after the odd ones
FEATURES = get_args(Feature)

# These stay in force while the plain fault is looked for.
LASTING = {
    "counter": [True],
    "transform": ["log", "sqrt", 2.0, 0.25],
    "features": [FEATURES, *(["value", each] for each in FEATURES[1:])],
    "bandwidth": ["cv", "cv", 1e-300, 1.0, 1e300],
    "stuck": [False],
    "timezone": ["Europe/Berlin", "Australia/Lord_Howe"],
    "lateness": ["1ms", "5m", "30d"],
    "lateness_capacity": [1, 5, 2_000],
    "window": [2, 3, 100, {"size": "1s"}, {"size": "10m", "step": "1m"}, {"size": "1h"}],
    "models": [["gaussian"], ["gaussian", "kde"], ["gaussian", "multivariate"]],
    "kernel": ["epanechnikov"],
    "seasons": [[], ["day"], ["week"]],
    "cycle": ["none", "1ms", "17m", "36000d"],
    "memory": [100, 10_000_000, "1ms", "1h", "36000d"],
    "warm_up": [20, 500, "1ms", "5s"],
    "hold_baseline_after": [0, 10_000_000, "1ms", "36000d"],
    "drivers": [["c1"], ["c1"], ["c2", "c1"], ["c1", "c2", "c3"]],
    "holidays": ["DE", ["2026-01-05", "2026-01-06", "2026-01-09"]],
    "silent_after": ["never", "1ms", "1h"],
    "derived": [{"d": "c0 / c1"}, {"d": "log(c0) ** c1", "e": "-sqrt(abs(d)) * max(c0, 1e99) + min(c1, 0)"}],
}
# These could rightly hide it.
MUTING = {
    "direction": ["up", "down"],
    "min_deviation": [1.0, "5%", 1e300],
    "valid_range": [[0, 100], [-1e-300, 1e-300]],
    "missing_values": [[0], [-200, 65_535]],
    "ignore": [True],
    "epsilon": [1e-300, 1e-3, 0.9],
    "min_duration": ["1s", "1h"],
    "hold_off": [1, 1_000_000, "1ms", "36000d"],
    "new_normal_after": [2, 20, "never", "1ms", "1h", "36000d"],
    "warm_up": ["1d", "36000d"],
    "wraps_at": [360, 360, 6.28, 0.001, 1e12],
    "peers": ["other", "group", "s2"],
    "maintenance": [[{"start": "22:00", "end": "03:00"}], [{"start": "2026-01-05T01:00", "end": "2026-01-09T00:00"}]],
    "features": [[each] for each in FEATURES],
    "models": [["kde"], ["multivariate"]],
}
LIMITS = {"max_sensors": [1, 2], "max_channels": [1, 5], "idle_expiry": ["1ms", "1h", "30d"]}
# Fields in which NaN stands for a value that was not sent.
MAY_BE_NAN = {"latest", "queue", "waiting_value"}


class Sensor(NamedTuple):
    name: str
    arrivals: np.ndarray
    stamps: np.ndarray
    table: np.ndarray
    units: np.ndarray
    levels: np.ndarray


def choose(rng, options, chance):
    return {key: each[rng.integers(len(each))] for key, each in options.items() if rng.random() < chance}


def odd_sensor(rng, name, step):
    n, width = int(10 ** rng.uniform(1.5, 4.2)), rng.choice([1, 2, 3, 12], p=[0.45, 0.3, 0.22, 0.03])
    units = rng.choice(odd_signals.EXTREME if rng.random() < 0.15 else odd_signals.ORDINARY, width)
    levels = rng.choice([0, 0, 20, -5, 1e6], width)
    table = np.column_stack([odd_signals.values(rng, n) for _ in range(width)])
    table[:, -1] = table[:, rng.choice([0, -1, -1])]  # at times one channel is a copy of another
    with np.errstate(over="ignore"):
        table = (table + levels) * units
    for column in table.T:
        odd_signals.damage(rng, column)
    arrivals = START * SECOND + odd_signals.arrivals(rng, n, step)
    stamps = np.clip(arrivals + odd_signals.clock_errors(rng, n, step), EARLIEST, LATEST - SECOND)
    return Sensor(name, arrivals, stamps, table, units, levels)


def odd_peer(rng, name, like, step):
    """It follows another sensor at its own size and on its own clock, for all or part of the time."""
    n = len(like.stamps)
    rows = slice(*np.sort(rng.choice(n + 1, 2, replace=False))) if rng.random() < 0.4 else slice(n)
    with np.errstate(all="ignore"):
        own = rng.choice([0, 0.05, 1]) * odd_signals.values(rng, n)[:, None] * like.units
        table = (like.table * rng.choice([1, 1, 0.3, 40, -1]) + own)[rows]
    for column in table.T:
        odd_signals.damage(rng, column)
    late = rng.choice([0, rng.integers(step)])
    arrivals = like.arrivals[rows] + late
    stamps = like.stamps[rows] + late if rng.integers(2) else arrivals + odd_signals.clock_errors(rng, n, step)[rows]
    return like._replace(name=name, arrivals=arrivals, stamps=np.clip(stamps, EARLIEST, LATEST - SECOND), table=table)


def batches(sensors, pieces=1):
    width = max(each.table.shape[1] for each in sensors)
    pads = [[(0, 0), (0, width - each.table.shape[1])] for each in sensors]
    table = np.vstack(
        [np.pad(each.table, pad, constant_values=np.nan) for each, pad in zip(sensors, pads, strict=True)]
    )
    owners = np.repeat(np.arange(len(sensors)), [len(each.stamps) for each in sensors])
    stamps = np.concatenate([each.stamps for each in sensors])
    names, channels = [each.name for each in sensors], [f"c{c}" for c in range(width)]
    order = np.argsort(np.concatenate([each.arrivals for each in sensors]), kind="stable")
    for rows in np.array_split(order, pieces):
        yield Readings.from_table(names, owners[rows], stamps[rows], channels, table[rows])


def reloaded(detector):
    """Loading checks every index. Finiteness is checked here, over whatever fields the state has."""
    saved = decode(data := detector.to_bytes())
    blocks = {name: block.values for name, block in saved.blocks.items()}
    for columns in (saved.stream, saved.sensors, saved.channels, blocks):
        for path, column in columns.items():
            assert (np.isfinite(column) | (np.isnan(column) & (path in MAY_BE_NAN))).all(), f"{path} is not finite"
    return Detector.from_bytes(data)


def command(rng, detector):
    name = str(rng.choice(detector.names()))
    detector.learned(name)
    match rng.integers(3):
        case 0:
            detector.mute(name, timedelta(days=float(rng.choice([0, 0.01, 2, 100_000]))))
        case 1:
            detector.relearn(name)
        case 2:
            detector.accept(name)


def find_plain_fault(rng, detector, sensor, peers, start, step):
    """The sensor and its peers calm down, and then its first channel leaves all that it has shown far behind."""
    if sensor.name in detector.names():
        detector.mute(sensor.name, timedelta(0))
    rules = detector.settings.for_sensor(sensor.name)
    step = max(step, SECOND)  # thresholds settle in event time
    step = step if isinstance(rules.window, int) else int(rules.window.stride.total_seconds() * SECOND)
    if ((abs(sensor.levels[0]) + 2) * sensor.units[0]) ** max(rules.exponent, 1) > WIDEST / 1e8:
        return  # the fault would be past the widest level that a model holds
    # A change beyond recognition is learned afresh once it is accepted, within days, so the calm goes on past that.
    calm = CALM + (6 * DAY // step if step >= 60 * SECOND else 0)
    shape = 1 + len(peers), calm + FAULT, len(sensor.levels)
    tables = (np.abs(sensor.levels) + rng.uniform(1, 2, shape)) * sensor.units
    factor = 1e4 ** max(1 / rules.exponent, 1) if rules.exponent else 1e60
    tables[0, calm:, 0] *= factor * (1e14 if rules.counter else 1e2) * rng.uniform(1, 2, FAULT)
    times = start + step * np.arange(1, calm + FAULT + 1)
    [batch] = batches(
        [
            each._replace(arrivals=times, stamps=times, table=table.cumsum(0) if rules.counter else table)
            for each, table in zip([sensor, *peers], tables, strict=True)
        ]
    )
    judged = detector.process(batch, scores=True).scores.by_reading()
    judged.vstack(detector.flush(scores=True).scores.by_reading(), in_place=True)
    during = judged.filter(judged["timestamp"].dt.epoch("us") >= times[calm])
    assert sensor.name in during["sensor"], "the readings of the plain fault were not judged"
    # While one of three peers is at fault, nobody can tell which of the other two has moved, and the group speaks.
    during = during.filter(during["sensor"].is_in([sensor.name, rules.peers or sensor.name]))
    assert during["probability"].min() <= rules.epsilon, "the plain fault was not found"
    assert during["in_incident"].any(), "the plain fault opened no incident"


def run(seed):
    """Returns the number of readings."""
    rng = np.random.default_rng(seed)
    lasting = choose(rng, LASTING, rng.choice([0, 0.15, 0.4]))
    grouped = rng.random() < 0.3
    lasting |= {"peers": "group"} if grouped else {}

    def any_settings():
        chance = rng.choice([0, 0.1, 0.3])
        defaults, own = lasting | choose(rng, MUTING, chance), choose(rng, LASTING | MUTING, chance)
        if "wraps_at" in defaults | own and {"counter", "transform"} & {*defaults, *own}:
            defaults.pop("wraps_at", None), own.pop("wraps_at", None)
        return settings(choose(rng, LIMITS, chance / 2), {"s1": own}, **defaults)

    step = rng.choice([SECOND // 100, SECOND, 60 * SECOND, 900 * SECOND, DAY // 4])
    sensors = [odd_sensor(rng, f"s{number}", step) for number in range(rng.integers(1, 3 if grouped else 6))]
    peers = [odd_peer(rng, f"p{number}", sensors[0], step) for number in range(grouped * rng.integers(1, 6))]
    sensors += peers
    detector = Detector(any_settings())
    for batch in batches(sensors, 4):
        detector.process(batch, scores=[False, False, True, "views"][rng.integers(4)])
        detector.sensors(), detector.open_alerts()
        assert 0 <= detector.probability("s0", batch.time[-1] / SECOND, {"c0": rng.choice(odd_signals.GLITCHES)}) <= 1
        match rng.integers(8):
            case 0:
                detector.flush()
            case 1:
                detector = reloaded(detector)
            case 2:
                with suppress(ConfigError):  # no room for held readings
                    detector.reconfigure(any_settings())
            case 3 | 4 if detector.names():
                command(rng, detector)
    detector.flush()
    detector = reloaded(detector)
    total = sum(len(each.stamps) for each in sensors)
    if sensors[0].units[0] in odd_signals.ORDINARY:
        detector.reconfigure(settings(**lasting))
        end = max(each.arrivals[-1] for each in sensors)
        # A stamp that is ahead by only a few of the sensor's gaps cannot be told from a true one.
        near = sensors[0].stamps[sensors[0].stamps <= end + 3 * DAY]
        find_plain_fault(rng, detector, sensors[0], peers[: rng.integers(6)], near.max(initial=end), step)
        reloaded(detector)
        total += CALM + FAULT
    return total


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--readings", type=int, default=1, help="go on to further seeds until this many have run")
    parser.add_argument("--seed", type=int, default=0, help="the first")
    options = parser.parse_args()
    compile_core()
    total = failures = 0
    for seed in count(options.seed):
        print(f"\rseed {seed}, after {total:,} readings ", end="", file=sys.stderr, flush=True)
        faulthandler.dump_traceback_later(PATIENCE, exit=True)
        try:
            total += run(seed)
        except Exception as error:
            total, failures = total + 1, failures + 1
            where = traceback.extract_tb(error.__traceback__)[-1]
            print(f"seed {seed} failed in {where.name}: {error!r}", flush=True)
        if total >= options.readings:
            break
    print(f"{total:,} readings, {seed + 1 - options.seed} runs, {failures} failed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
