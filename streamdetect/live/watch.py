"""The loop: readings in, and alerts out to the caller, the console, people and the saved state."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from queue import Empty, Queue
from typing import Self

from streamdetect.console import serving
from streamdetect.detector import Detector, Outcome
from streamdetect.formats.ahead import in_background
from streamdetect.formats.arrivals import Arrived
from streamdetect.live.chores import Chore
from streamdetect.live.controls import Controls
from streamdetect.live.outage import Outage
from streamdetect.notify import Courier, routes
from streamdetect.replay.summary import Account
from streamdetect.service.drivers import DriverNotice
from streamdetect.service.signals import on_hangup, stop_requested

SAVE_SECONDS = 60
_POLL_SECONDS, _WAITING = 0.1, 2


class Watch(ExitStack):
    """Leaving it sends the messages that still wait. `source` names the input.

    It is not `caught_up` if the first batches will be the past.
    """

    def __init__(
        self,
        detector: Detector,
        source: str,
        *,
        console: bool,
        state: Path | None = None,
        account: Account | None = None,
        caught_up: bool = True,
    ) -> None:
        super().__init__()
        self._detector, self._source, self._outage = detector, source, Outage(detector, source)
        self._controls = Controls(detector, account) if console else None
        self._saving = Chore(lambda: detector.save(state), SAVE_SECONDS) if state else None
        self._couriers: list[Courier] = []
        self._caught_up, self._drivers = caught_up, DriverNotice()

    def __enter__(self) -> Self:
        settings = self._detector.settings
        self._couriers = list(map(Courier, routes(settings)))
        if self._controls:
            controls = self._controls
            self.enter_context(serving(controls.board, controls.obey, settings.console, self._source))
        for courier in self._couriers:
            self.callback(courier.wait)
        for courier in self._couriers:
            self.callback(courier.hurry)
            courier.add(self._detector.open_alerts(), past=True, caught_up=self._caught_up)
        return self

    def run(self, batches: Iterator[Arrived], *, scores: bool = False) -> Iterator[Outcome]:
        """Until the batches end or a signal comes. Whatever ends it, the state is saved."""
        try:
            yield from self._outcomes(batches, scores or bool(self._controls))
        finally:
            if self._saving:
                self._saving.run()

    def _outcomes(self, batches: Iterator[Arrived], scores: bool) -> Iterator[Outcome]:
        detector, stopping, waiting = self._detector, stop_requested(), Queue[Arrived](_WAITING)
        on_hangup(stopping.set)
        reading = in_background(lambda: _fill(waiting, batches))
        quiet_at, quiet_seconds = None, detector.settings.quiet_seconds()
        left = _WAITING + 1  # batches that are judged after a signal, since they have already left the pipe
        while left and not (reading.done() and waiting.empty()):
            left -= stopping.is_set()
            with suppress(Empty):
                readings, past, self._caught_up = waiting.get(timeout=_POLL_SECONDS)
                outcome = detector.process(readings, scores=scores)
                if len(readings):
                    outcome.alerts[:0], quiet_at = self._outage.hear(), time.monotonic() + quiet_seconds
                yield self._passed_on(outcome, past=past)
            if waiting.empty() and (alerts := self._outage.check()):
                yield self._passed_on(Outcome(alerts))
            if quiet_at and time.monotonic() > quiet_at and waiting.empty():
                quiet_at = None
                yield from map(self._passed_on, detector.pause(scores=scores))
            if self._controls:
                yield from (self._passed_on(outcome, command=True) for outcome in self._controls.carry_out())
                failing = (each.name for each in self._couriers if each.failing)
                self._controls.report([f"Alerts do not reach {name}. The log says why." for name in failing])
            self._drivers.tick([detector])
            if self._saving:
                self._saving.tick()
        yield self._passed_on(Outcome(self._outage.end()))
        if reading.done():
            reading.result()
        if not self._saving:  # otherwise held readings stay held, for the next run
            yield self._passed_on(detector.flush(scores=scores))

    def _passed_on(self, outcome: Outcome, *, past: bool = False, command: bool = False) -> Outcome:
        for courier in self._couriers:
            courier.add(outcome.alerts, past=past, caught_up=self._caught_up)
        if self._controls:
            self._controls.show(outcome)
        if self._saving:
            # Soon after an alert or a command, so that a restart knows which incidents people have heard of.
            self._saving.need(soon=command or bool(outcome.alerts))
        return outcome


def _fill(waiting: Queue[Arrived], batches: Iterator[Arrived]) -> None:
    for batch in batches:
        waiting.put(batch)
