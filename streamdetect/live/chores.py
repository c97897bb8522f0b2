"""Doing costly things often, but not so often that they hold up detection."""

import time
from collections.abc import Callable

PATIENCE = 10  # times as long as the work took, before it is done again


class Chore:
    def __init__(self, work: Callable[[], object], seconds: float) -> None:
        self._work, self._seconds = work, seconds
        self._due, self._rested, self._needed = time.monotonic() + seconds, 0.0, False

    def need(self, *, soon: bool = False) -> None:
        self._needed = True
        if soon:
            self._due = 0.0

    def tick(self) -> None:
        if self._needed and time.monotonic() >= max(self._due, self._rested):
            self.run()

    def run(self) -> None:
        start = time.monotonic()
        self._work()
        end = time.monotonic()
        self._due, self._rested, self._needed = end + self._seconds, end + PATIENCE * (end - start), False
