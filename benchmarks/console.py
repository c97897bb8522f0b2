"""The console with a large fleet: feeding it, its memory, one look at the page, and a start on a real broker."""

import argparse
import json
import resource
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from datetime import timedelta
from pathlib import Path

import msgspec
import numpy as np
import polars as pl
import requests

from benchmarks.storm import START, power_cut
from benchmarks.timing import cpu_seconds, show
from streamdetect import Settings
from streamdetect.console import Board, Standing
from streamdetect.console.board import Query
from tests.kafka.broker import running_broker
from tests.kafka.deployment import Deployment, wait_for
from tests.live.following import Follower


def look(name: str, answer: Callable[[Query], object], query: Query) -> None:
    seconds = cpu_seconds(lambda: msgspec.json.encode(answer(query)), repeats=3)
    show(name, f"{1e3 * seconds:.0f} ms of CPU", f"{len(msgspec.json.encode(answer(query))) / 1e3:,.0f} KB", "200 ms")


def in_memory(sensors: int) -> None:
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


def on_kafka(sensors: int, rounds: int = 5) -> None:
    """A console that starts beside a group of this size, and is asked for its overview all the while."""
    with ExitStack() as stack:
        folder, broker = Path(stack.enter_context(tempfile.TemporaryDirectory())), stack.enter_context(running_broker())
        group = stack.enter_context(closing(Deployment(broker.address, folder, partitions=8)))
        patient = {"session_timeout": "30s", "transaction_timeout": "60s"}
        group.configure("[console]\nport = 0\n", scores_topic=f"{group.name}-scores", **patient)
        for minute in range(rounds):
            line = json.dumps({"timestamp": START.timestamp() + 60 * minute, "power": minute})
            group.produce((f"meter-{number}", line) for number in range(sensors))
        group.start()
        group.wait_until_done()
        start, waits = time.perf_counter(), []
        console = stack.enter_context(closing(Follower(folder, "console", "--config", group.config)))
        address = console.address

        def complete() -> bool:
            answer = requests.get(f"{address}overview", timeout=60)
            waits.append(answer.elapsed.total_seconds())
            time.sleep(0.2)
            return (
                not (answer.json()["alarms"] or answer.json()["notes"])
                and answer.json()["totals"]["sensors"] >= sensors
            )

        wait_for(complete, "the console", 600)
        show("rebuild from Kafka", f"{time.perf_counter() - start:.0f} s", f"with {rounds * sensors:,} scores")
        show("an overview meanwhile, median", f"{1e3 * np.median(waits):.0f} ms", f"at most {1e3 * max(waits):,.0f} ms")
        answer = requests.post(f"{address}command", json={"action": "relearn", "sensor": "meter-7"}, timeout=60)
        answer.raise_for_status()
        show("a command", f"{answer.elapsed.total_seconds():.1f} s", answer.text)
        console.stop()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sensors", type=int, default=100_000)
    count = parser.parse_args().sensors
    in_memory(count)
    on_kafka(count)
