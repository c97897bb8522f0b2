"""The console with a large fleet: feeding it, its memory, and one look at the page."""

import argparse
import resource
import time
from collections.abc import Callable
from datetime import timedelta

import msgspec
import numpy as np
import polars as pl

from benchmarks.storm import START, power_cut
from benchmarks.timing import cpu_seconds, show
from streamdetect import Settings
from streamdetect.console import Board, Standing
from streamdetect.console.board import Query


def look(name: str, answer: Callable[[Query], object], query: Query) -> None:
    seconds = cpu_seconds(lambda: msgspec.json.encode(answer(query)), repeats=3)
    show(name, f"{1e3 * seconds:.0f} ms of CPU", f"{len(msgspec.json.encode(answer(query))) / 1e3:,.0f} KB", "200 ms")


def main(sensors: int) -> None:
    settings = Settings.model_validate({"notify": {"group_by": ["site"]}})
    board, alerts = Board(settings), power_cut(sensors)
    names = [alert.sensor for alert in alerts]
    standings = dict.fromkeys(names, Standing(START))
    show(f"take in {sensors:,} sensors' states", f"{cpu_seconds(lambda: board.set_sensors(standings)):.2f} s of CPU")

    numbers = dict.fromkeys(("score", "value", "expected", "low", "high"), np.random.default_rng(0).random(sensors))
    one_round, rounds = (
        pl.DataFrame({"sensor": names, "channel": "power", **numbers}),
        3 * settings.console.cache_rows // sensors,
    )
    start, longest = time.process_time(), 0.0
    for minute in range(rounds):
        before = time.perf_counter()
        board.add_scores(one_round.with_columns(timestamp=START + timedelta(minutes=minute)))
        longest = max(longest, time.perf_counter() - before)
    rate = rounds * sensors / (time.process_time() - start)
    show(
        "take in scores, with a full cache", f"{rate / 1e6:.1f}M a CPU-second", f"the longest pause is {longest:.1f} s"
    )

    for opened, more in ((0, []), (sensors // 10, alerts[: sensors // 10]), (sensors, alerts[sensors // 10 :])):
        board.add_alerts(more)
        look(f"overview, {opened:,} incidents open", board.overview, Query())
    look("search", board.overview, Query(search="meter-123"))
    look("one sensor's charts", board.charts, Query(sensor=names[-1]))
    show("peak memory", f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3:,.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sensors", type=int, default=100_000)
    main(parser.parse_args().sensors)
