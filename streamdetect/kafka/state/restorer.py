"""Recoveries run on a thread of their own, so that the worker keeps polling and serving its other partitions."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import Any

from streamdetect.kafka.state.recovery import Check


class Restorer:
    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "restore")
        self._jobs: dict[int, tuple[Future[Any], threading.Event, float]] = {}

    def __len__(self) -> int:
        return len(self._jobs)

    def __contains__(self, key: int) -> bool:
        return key in self._jobs

    def start(self, key: int, work: Callable[[Check], object]) -> None:
        cancelled = threading.Event()

        def check() -> None:
            if cancelled.is_set():
                raise CancelledError

        self._jobs[key] = self._thread.submit(work, check), cancelled, time.monotonic()

    def cancel(self, key: int) -> None:
        if job := self._jobs.pop(key, None):
            job[1].set()

    def finished(self) -> Iterator[tuple[int, Future[Any], float]]:
        """Each job that has ended, once, with the seconds since it was asked for."""
        for key, (future, _, began) in list(self._jobs.items()):
            if future.done():
                del self._jobs[key]
                yield key, future, time.monotonic() - began

    def close(self) -> None:
        for key in list(self._jobs):
            self.cancel(key)
        self._thread.shutdown(cancel_futures=True)
