"""`streamdetect replay`, as a whole process, beside a script with `csv` and River."""

import argparse
import csv
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import polars as pl

from benchmarks.timing import show
from benchmarks.workload import fleet

SENSORS = 1_000
REPLAY = [sys.executable, "-m", "streamdetect", "replay"]

# A child's peak memory starts from its parent's, so a small process stands between.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(time.perf_counter() - start, peak / (2**20 if sys.platform == "darwin" else 2**10))
"""


def run(*command: object) -> tuple[float, float]:
    """Seconds and peak megabytes."""
    seconds, megabytes = subprocess.check_output([sys.executable, "-c", _LAUNCHER, *map(str, command)]).split()
    return float(seconds), float(megabytes)


def write_csv(path: Path, sensors: int, rows: int) -> Path:
    frame = fleet(sensors, rows // sensors).with_columns(pl.from_epoch("timestamp"))
    frame.write_csv(path, datetime_format="%Y-%m-%dT%H:%M:%SZ")
    return path


def peer(path: Path) -> float:
    """Seconds for a GaussianScorer per sensor, which reads no times and is not charged for its imports."""
    from river.anomaly import GaussianScorer

    scorers, flagged = defaultdict(GaussianScorer), []
    start = time.perf_counter()
    with path.open(newline="") as file:
        rows = csv.reader(file)
        next(rows)
        for sensor, timestamp, text in rows:
            scorer, value = scorers[sensor], float(text)
            if scorer.score_one(None, value) > 0.999_999:
                flagged.append((sensor, timestamp))
            scorer.learn_one(None, value)
    return time.perf_counter() - start


def main(rows: int = 10_000_000) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        tiny = write_csv(folder / "tiny.csv", 1, 1_000)
        run(*REPLAY, tiny)  # compiles, the first time
        ours = min(run(*REPLAY, tiny)[0] for _ in range(5))
        imports = min(run(sys.executable, "-c", "import numba, polars")[0] for _ in range(5))
        show("replay, 1,000 rows", f"{ours:.2f} s", f"{ours / imports:.2f}x the import of Numba and Polars", "2.5x")

        large, small = (write_csv(folder / f"{count}.csv", SENSORS, count) for count in (rows, rows // 10))
        seconds, megabytes = run(*REPLAY, large)
        theirs = peer(large)
        against = f"{theirs / seconds:.2f}x as fast as csv + GaussianScorer at {theirs:.1f} s"
        show(f"replay, {rows:,} rows of CSV", f"{seconds:.1f} s", against, "3x")
        tenth = run(*REPLAY, small)
        growth = f"{seconds / tenth[0]:.1f}x the time and {megabytes / tenth[1]:.2f}x the memory of a tenth"
        show("replay, ten times the rows", f"{megabytes:.0f} MB", growth)
        for suffix in ("csv", "parquet"):
            scored, peak = run(*REPLAY, large, "--scores", folder / f"scores.{suffix}")
            show(f"replay --scores as {suffix}", f"{peak:.0f} MB", f"{scored / seconds:.2f}x the time without")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    main(parser.parse_args().rows)
