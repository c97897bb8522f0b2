"""Timing and printing, for every benchmark."""

import time
from collections.abc import Callable


def cpu_seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """On all threads, in the best of the runs."""
    return seconds_by(time.process_time, work, repeats)


def seconds_by(clock: Callable[[], float], work: Callable[[], object], repeats: int = 1) -> float:
    spent = []
    for _ in range(repeats):
        start = clock()
        work()
        spent.append(clock() - start)
    return min(spent)


def show(name: str, figure: str, comparison: str = "", target: str = "") -> None:
    print(f"{name:38} {figure:>22}   {comparison}{f' (target: {target})' if target else ''}".rstrip(), flush=True)
