"""The console of a detector in this process: what it is told, and the commands that it hands back."""

import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, wait
from queue import SimpleQueue

from streamdetect.alerts import Alert
from streamdetect.console import Board, Command, Standing
from streamdetect.detector import Detector, Outcome
from streamdetect.errors import StreamdetectError
from streamdetect.live.chores import Chore
from streamdetect.replay.summary import Account
from streamdetect.report.overview import rejection_rows

_COMMAND_SECONDS = 30


class Controls:
    """Only `obey` may be called from another thread than the detector's."""

    def __init__(self, detector: Detector, account: Account | None) -> None:
        self._detector, self._account = detector, account
        self._commands = SimpleQueue[tuple[Command, Future[str]]]()
        self._census, self._heard = Chore(self._count_sensors, 1), 0.0
        self._census.need(soon=True)
        self.board = Board(detector.settings)
        self.board.add_alerts(detector.open_alerts())

    def obey(self, command: Command) -> str:
        answer = Future[str]()
        self._commands.put((command, answer))
        if wait([answer], _COMMAND_SECONDS).not_done and answer.cancel():
            raise StreamdetectError("the detector is busy, and the command was not applied; try again")
        return answer.result()

    def carry_out(self) -> Iterator[Outcome]:
        """The commands that wait."""
        while not self._commands.empty():
            command, answer = self._commands.get()
            if answer.set_running_or_notify_cancel():
                try:
                    outcome = Outcome(self._apply(command))
                except StreamdetectError as error:
                    answer.set_exception(error)
                    continue
                yield outcome
                self._census.run()
                answer.set_result(command.applied)

    def show(self, outcome: Outcome) -> None:
        self.board.add_alerts(outcome.alerts)
        if outcome.scores and len(scores := outcome.scores.table()):
            self.board.add_scores(scores)
            self._heard = time.monotonic()
        self._census.need()

    def report(self, alarms: Sequence[str]) -> None:
        self._census.tick()
        account, rejected = self._account, self._detector.rejected
        rows = rejection_rows(rejected + account.rejected, account.examples) if account else []
        since = f"{time.monotonic() - self._heard:,.0f} s" if self._heard else "none"
        self.board.report({"since a reading" if self._heard else "readings yet": since}, alarms, rejected=rows)

    def _apply(self, command: Command) -> list[Alert]:
        if command.action == "mute":
            return self._detector.mute(command.sensor, command.duration)
        return {"relearn": self._detector.relearn, "accept": self._detector.accept}[command.action](command.sensor)

    def _count_sensors(self) -> None:
        statuses = self._detector.sensors().items()
        self.board.set_sensors({name: Standing.of(each) for name, each in statuses})
