"""Signals: stop, and reload."""

import os
import signal
import socket
import threading
from collections.abc import Callable
from functools import cache

_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)


@cache
def stop_requested() -> threading.Event:
    """Set by the first SIGTERM or Ctrl-C. A second ends the process at once.

    A Python handler waits for compiled code to return, and a container's first process ignores a signal that has no
    handler. So a thread reads the signals from the socket to which the interpreter writes them as they arrive.
    """
    requested, (receiver, sender) = threading.Event(), socket.socketpair()

    def listen() -> None:
        with receiver, sender:
            while True:
                [number] = receiver.recv(1)
                if number in _STOP_SIGNALS:
                    if requested.is_set():
                        os._exit(128 + number)
                    requested.set()

    sender.setblocking(False)
    signal.set_wakeup_fd(sender.fileno())
    for number in _STOP_SIGNALS:
        signal.signal(number, lambda *_: None)
    threading.Thread(target=listen, name="signals", daemon=True).start()
    return requested


def on_hangup(action: Callable[[], None]) -> None:
    if hasattr(signal, "SIGHUP"):
        signal.signal(signal.SIGHUP, lambda *_: action())
