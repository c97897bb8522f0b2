"""A progress bar on standard error, when that is a terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self


class ProgressBar:
    def __init__(self, *, wanted: bool = True) -> None:
        self._bar = None
        if wanted and sys.stderr.isatty():
            from rich.console import Console
            from rich.progress import Progress

            self._bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
            self._task = self._bar.add_task("Reading", total=None)

    def __enter__(self) -> Self:
        if self._bar:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()

    def show(self, doing: str, done: int = 0, total: int | None = None) -> None:
        if self._bar:
            self._bar.update(self._task, description=doing, completed=done, total=total)

    @contextmanager
    def hidden(self) -> Iterator[None]:
        """Out of the way, while something else is printed."""
        self.__exit__()
        yield
        self.__enter__()
