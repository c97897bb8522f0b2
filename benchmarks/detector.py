"""The default detector beside River, past its warm-up, in CPU time unless it says otherwise. Takes 2 GB."""

import argparse
import mmap
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any
from unittest.mock import patch

import polars as pl
from river.anomaly import GaussianScorer, HalfSpaceTrees

from benchmarks.timing import cpu_seconds, seconds_by, show
from benchmarks.workload import STEP, fleet
from streamdetect import Detector, Settings
from streamdetect.core import prefetch
from streamdetect.core.compiling.jit import kernel
from streamdetect.detector import compile_core
from streamdetect.formats.frames import frame_readings
from streamdetect.readings import Readings
from streamdetect.river import Scorer

MATURE = 3_000  # readings of each sensor before timing starts: over two days of the workload
WARM = Settings().defaults.warm_up + 20  # the same, for fleets too large for that
ROUNDS, TURNS = 3, 3
CLOCKS = {"by the clock": time.perf_counter, "each CPU-second": time.process_time}
FRAME = 1_000_000  # rows at most


def warmed(
    sensors: int, age: int, rows: int, channels: int = 1, settings: Settings | None = None, step: int = STEP
) -> tuple[Detector, list[pl.DataFrame]]:
    """A detector that has seen `age` readings of each sensor, and the next frames, of about `rows` each."""
    each = max(rows // sensors, 1)
    frame, detector = fleet(sensors, age + ROUNDS * each, channels, step=step), Detector(settings)
    for part in frame.head(age * sensors).iter_slices(FRAME):
        detector.update_many(part)
    assert detector.census().learning == 0
    return detector, list(frame.slice(age * sensors).iter_slices(each * sensors))


def best_rate(take: Callable[..., object], parts: Iterable, clock: Callable[[], float] = time.process_time) -> float:
    """Readings a second. Each part is new to the model."""
    return max(len(part) / seconds_by(clock, partial(take, part)) for part in parts)


def many_rate(*shape: int, clock: Callable[[], float] = time.process_time, **options: Any) -> float:
    detector, frames = warmed(*shape, **options)
    return best_rate(detector.update_many, frames, clock)


def show_rate(name: str, rate: float, peer_name: str, peer: float, target: str = "") -> None:
    show(name, f"{rate:,.0f} readings/s", f"{rate / peer:.2f}x {peer_name} at {peer:,.0f}/s", target)


def one_by_one(take: Callable[[str, int, dict], object], rows: int, channels: int = 1) -> float:
    """The rate on one sensor. Values lie between 0 and 1, so that HalfSpaceTrees needs no scaler."""

    def take_all(part: list) -> None:
        for sensor, timestamp, values in part:
            take(sensor, timestamp, values)

    values = pl.exclude("sensor", "timestamp")
    scaled = pl.struct((values - values.min()) / (values.max() - values.min())).alias("values")
    stream = fleet(1, MATURE + ROUNDS * rows, channels).select("sensor", "timestamp", scaled).rows()
    take_all(stream[:MATURE])
    return best_rate(take_all, [stream[first : first + rows] for first in range(MATURE, len(stream), rows)])


def score_and_learn(model: HalfSpaceTrees | Scorer) -> Callable[[str, int, dict], None]:
    def take(_sensor: str, _timestamp: int, values: dict) -> None:
        model.score_one(values)
        model.learn_one(values)

    return take


def trees_rate(rows: int, channels: int = 1) -> float:
    return one_by_one(score_and_learn(HalfSpaceTrees(seed=0)), rows // 100, channels)


def fleet_rate(rows: int) -> float:
    return many_rate(1_000, MATURE, rows)


def gaussians_rate(frames: list[pl.DataFrame]) -> float:
    def take_all(part: list) -> None:
        for sensor, timestamp, value in part:
            scorer = scorers[sensor]
            if scorer.score_one(None, value) > 0.999_999:
                flagged.append((sensor, timestamp))
            scorer.learn_one(None, value)

    scorers, flagged = defaultdict(GaussianScorer), []
    warm_up, *parts = (frame.rows() for frame in frames)
    take_all(warm_up)
    return best_rate(take_all, parts)


def in_turns(ours: Callable[[], float], peer: Callable[[], float]) -> tuple[float, float]:
    """The pair of rates with the median ratio. A shared machine's speed drifts, so only neighbours are compared."""
    return sorted(((ours(), peer()) for _ in range(TURNS)), key=lambda pair: pair[0] / pair[1])[TURNS // 2]


def batches(rows: int) -> None:
    ours, peer = in_turns(partial(many_rate, 1, MATURE, rows), partial(trees_rate, rows))
    show_rate("update_many, 1 sensor", ours, "HalfSpaceTrees", peer, "50x")
    frames = list(fleet(1_000, (1 + ROUNDS) * WARM).iter_slices(1_000 * WARM))
    for (name, clock), target in zip(CLOCKS.items(), ("2.5x", "1.5x"), strict=True):
        ours, peer = in_turns(partial(many_rate, 1_000, MATURE, rows, clock=clock), partial(gaussians_rate, frames))
        show_rate(f"1,000 sensors, {name}", ours, "a GaussianScorer each", peer, target)
    ours, peer = in_turns(partial(many_rate, rows // 10, WARM, rows), partial(fleet_rate, rows))
    show_rate(f"update_many, {rows // 10:,} sensors", ours, "1,000", peer, "0.5x")


def single(rows: int) -> None:
    for name, rate in (
        ("update", lambda: one_by_one(Detector().update, rows // 20)),
        ("river.Scorer", lambda: one_by_one(score_and_learn(Scorer()), rows // 20)),
    ):
        ours, peer = in_turns(rate, partial(trees_rate, rows))
        show_rate(name, ours, "HalfSpaceTrees", peer, "4x")


def shapes(rows: int) -> None:
    for channels in (8, 40, 200):
        for name, clock in CLOCKS.items():
            rate = many_rate(10, MATURE // 2, rows // channels, channels, clock=clock)
            peer = trees_rate(rows // 4, channels)
            show_rate(f"{channels} channels, {name}", rate, "HalfSpaceTrees", peer, "2x")
    for size, step in (("5m", "1m"), ("1h", "5m")):
        settings = Settings.model_validate({"defaults": {"window": {"size": size, "step": step}}})
        rate = many_rate(1_000, MATURE // 3, rows // 2, settings=settings)
        show_rate(f"windows of {size}, every {step}", rate, "counted windows", fleet_rate(rows))
    detector, frames = warmed(1_000, MATURE // 3, rows // 2)

    def scored(frame: pl.DataFrame) -> pl.DataFrame:
        return detector.process(frame_readings(frame, detector.settings), scores=True).scores.by_reading()

    show_rate("with a score for each reading", best_rate(scored, frames), "without", fleet_rate(rows))


def contexts(rows: int) -> None:
    for name, channels, rules in (
        ("1,000 sensors as peers", 1, {"peers": "all"}),
        ("a channel with a driver", 2, {"channels": {"c0": {"drivers": ["c1"]}}}),
    ):
        rate = partial(many_rate, 1_000, MATURE // 3, rows // 2, channels)
        ours, plain = in_turns(partial(rate, settings=Settings.model_validate({"sensors": {"sensor-*": rules}})), rate)
        show_rate(name, ours, "without", plain, "0.6x")
    fast, slow = in_turns(*(partial(many_rate, 100, MATURE, rows // 2, step=step) for step in (1, 3_600)))
    show_rate("a reading each second", fast, "one each hour", slow, "over 1x")


def fleet_events(rows: int) -> None:
    """What happens to all sensors at once: their arrival, a snapshot, and a storm of alerts."""
    sensors = rows // 100
    detector, (calm, stormy, _) = warmed(sensors, WARM, sensors)
    ordinary = cpu_seconds(partial(detector.update_many, calm))

    def show_cost(name: str, seconds: float, note: str = "") -> None:
        each = f"{seconds / sensors * 1e6:.1f} µs a sensor"
        show(f"{name}, {sensors:,} sensors", each, f"as long as {seconds / ordinary:.0f} readings of each{note}")

    show_cost("first reading", cpu_seconds(lambda: Detector().update_many(calm), ROUNDS))
    saved = detector.to_bytes()
    show_cost("saving", cpu_seconds(detector.to_bytes, ROUNDS), f"; {len(saved) / sensors / 1e3:.1f} KB a sensor")
    show_cost("loading", cpu_seconds(partial(Detector.from_bytes, saved), ROUNDS))
    alerts, stormy = [], stormy.with_columns(pl.col("value") + 10_000)
    seconds = cpu_seconds(lambda: alerts.extend(alert.to_json() for alert in detector.update_many(stormy)))
    show_cost("alert storm", seconds, f"; {len(alerts):,} alerts as JSON")


def _resident_growth(rounds: list[Readings]) -> float:
    def resident() -> int:
        return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE

    Detector().update("loads the core", 0, {"value": 0})
    before, detector = resident(), Detector()
    for each in rounds:
        detector.process(each)
    return resident() - before


def memory(rows: int) -> None:
    """In a new process, where no freed memory waits to be reused. It needs Linux."""
    sensors = rows // 50
    rounds = [frame_readings(part, Settings()) for part in fleet(sensors, WARM).iter_slices(10 * sensors)]
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        growth = pool.submit(_resident_growth, rounds).result()
    show("memory of a one-channel sensor", f"{growth / sensors / 1e3:.1f} KB", f"resident, of {sensors:,}", "12 KB")


def compilation(_rows: int) -> None:
    script = (
        "from benchmarks.timing import cpu_seconds; from streamdetect.detector import compile_core;"
        "print(cpu_seconds(compile_core))"
    )
    with tempfile.TemporaryDirectory() as folder:
        run = partial(subprocess.run, env=os.environ | {"NUMBA_CACHE_DIR": folder}, capture_output=True, check=True)
        cold, warm = (float(run([sys.executable, "-c", script]).stdout) for _ in range(2))
    show("first compilation", f"{cold:.1f} s", f"then {warm:.2f} s from the cache", "30 s")


def _sparse_rates(rows: int, hints: bool) -> list[float]:
    """Where a batch has few readings of each sensor, as a worker's polls do."""
    if not hints:
        prefetch.prefetch = kernel(lambda _array, _index, _offset: None)
    return [many_rate(sensors, WARM, sensors) for sensors in (rows // 100, rows // 10)]


def prefetching(rows: int) -> None:
    """Only with `--only`, since it compiles a core without the hints."""
    rates = []
    with tempfile.TemporaryDirectory() as folder:
        for hints in (True, False):
            cache = {} if hints else {"NUMBA_CACHE_DIR": folder}
            with patch.dict(os.environ, cache), ProcessPoolExecutor(1, get_context("spawn")) as pool:
                rates.append(pool.submit(_sparse_rates, rows, hints).result())
    for sensors, hinted, plain in zip((rows // 100, rows // 10), *rates, strict=True):
        show_rate(f"prefetching, {sensors:,} sensors", hinted, "without", plain)


USUAL = {part.__name__: part for part in (batches, single, shapes, contexts, fleet_events, memory, compilation)}
PARTS = USUAL | {"prefetching": prefetching}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=FRAME, help="in a timed frame; the fleets' sizes follow from it")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=USUAL)
    options = parser.parse_args()
    compile_core()
    for chosen in options.only:
        PARTS[chosen](options.rows)
