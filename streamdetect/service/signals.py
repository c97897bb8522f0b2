"""Signals: stop, and reload."""

import signal
import threading
from collections.abc import Callable


def stop_requested() -> threading.Event:
    """Set by the first SIGTERM or Ctrl-C. A second ends the process at once."""
    requested = threading.Event()

    def request(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        requested.set()

    signal.signal(signal.SIGTERM, request)
    signal.signal(signal.SIGINT, request)
    return requested


def on_hangup(action: Callable[[], None]) -> None:
    if hasattr(signal, "SIGHUP"):
        signal.signal(signal.SIGHUP, lambda *_: action())
