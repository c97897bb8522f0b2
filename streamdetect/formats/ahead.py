"""Work on two cores, where each side spends its time in code that releases the GIL."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait


def in_background[Item](work: Callable[[], Item]) -> Future[Item]:
    """Unlike an executor's, this thread does not keep an interrupted program waiting on a quiet pipe."""
    result: Future[Item] = Future()

    def run() -> None:
        try:
            result.set_result(work())
        except BaseException as error:
            result.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return result


def ahead[Item](items: Iterator[Item]) -> Iterator[Item]:
    """The items, none of them None, each made on another thread while the one before is in use."""
    coming = in_background(lambda: next(items, None))
    while (item := coming.result()) is not None:
        coming = in_background(lambda: next(items, None))
        try:
            yield item
        except GeneratorExit:
            wait([coming], timeout=1)
            raise
