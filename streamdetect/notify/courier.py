"""Delivery from memory, for alerts that no topic keeps: a thread for each destination."""

import time
from collections.abc import Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Event

from streamdetect.alerts import Alert
from streamdetect.formats.ahead import in_background
from streamdetect.notify.destination import Undelivered
from streamdetect.notify.outbox import LAST_ATTEMPTS, Outbox
from streamdetect.notify.routing import Route

_POLL_SECONDS = 0.05


class Courier:
    def __init__(self, route: Route) -> None:
        self.name, self._outbox = route.destination.name, Outbox(route)
        self._news = SimpleQueue[tuple[Sequence[Alert], bool, bool]]()
        self._ending = Event()
        self._done = in_background(self._run)

    @property
    def failing(self) -> bool:
        return self._outbox.failures > 0

    def add(self, alerts: Sequence[Alert], *, past: bool = False, caught_up: bool = True) -> None:
        """Until the `past` is `caught_up` with, nothing is sent: an incident that looks open may be long over."""
        if self._done.done():
            self._done.result()
        self._news.put((alerts, past, caught_up))

    def hurry(self) -> None:
        """Send what waits, and end."""
        self._ending.set()

    def wait(self) -> None:
        self._done.result()

    def _run(self) -> None:
        outbox, busy, caught_up, ending = self._outbox, False, False, False
        while not ending or (caught_up and outbox and outbox.failures < LAST_ATTEMPTS):
            time.sleep(0 if busy else _POLL_SECONDS)
            if self._ending.is_set() and not ending:
                ending = True
                outbox.start_afresh()
            with suppress(Empty):
                while True:
                    alerts, past, caught_up = self._news.get_nowait()
                    for alert in alerts:
                        outbox.add(alert, time.monotonic(), past=past)
            busy = caught_up and bool(outbox.deliver(time.monotonic(), hurry=ending))
        if caught_up and outbox:
            lost = f"{len(outbox):,} incident{'s' * (len(outbox) > 1)}"
            raise Undelivered(f"{self.name} did not take the news of {lost}, which is lost")
