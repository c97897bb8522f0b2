"""Ending a process whose work has stalled. Compiled code cannot be interrupted, so no gentler way exists."""

import logging
import os
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from streamdetect.service.health import Health

log = logging.getLogger("streamdetect")
# Time is counted in checks, so that a process which was paused as a whole has not stalled.
CHECK_SECONDS, STALLED_CHECKS, FAILING_CHECKS = 1.0, 30, 15

_watched: set[Callable[[], str]] = set()


@contextmanager
def watched(where: Callable[[], str]) -> Iterator[None]:
    """A block that never waits. `where` says how far it is, and is called from another thread."""
    _watched.add(where)
    try:
        yield
    finally:
        _watched.discard(where)


def start_watchdog(health: Health) -> None:
    threading.Thread(target=_watch, args=[health], name="watchdog", daemon=True).start()


def _main_thread() -> str:
    stack = traceback.extract_stack(sys._current_frames()[threading.main_thread().ident or 0])
    return "waiting in " + ", from ".join(f"{each.name} ({Path(each.filename).name})" for each in stack[:-5:-1])


def _watch(health: Health) -> None:
    checks: dict[tuple[object, str], int] = {}
    while STALLED_CHECKS not in checks.values():
        time.sleep(CHECK_SECONDS)
        places: list[tuple[object, str]] = [(where, where()) for where in _watched.copy()]
        if not health.alive:  # a wait inside a Kafka client, which no signal or timeout of ours can end
            places.append((health, _main_thread()))
        checks = {place: checks.get(place, 0) + 1 for place in places}
    _, stalled = max(checks, key=checks.__getitem__)
    health.failed = True
    log.error("no progress for %g seconds, so this process will exit: %s", STALLED_CHECKS * CHECK_SECONDS, stalled)
    time.sleep(FAILING_CHECKS * CHECK_SECONDS)  # for the health checks to show it
    os._exit(1)
