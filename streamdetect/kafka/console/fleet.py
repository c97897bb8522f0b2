"""The sensors' states, and commands for them."""

import time
from contextlib import closing
from threading import Event

from streamdetect.console import Board, Command, Standing
from streamdetect.errors import StreamdetectError
from streamdetect.kafka.clients import Client, Disconnected
from streamdetect.kafka.console.feeds import CHECK_SECONDS, Feed
from streamdetect.kafka.sensors import list_sensors, send_command
from streamdetect.kafka.topics import Topics
from streamdetect.settings import Settings
from streamdetect.settings.model import matched_by

_REST = 4  # times as long as a listing took, since it restores every partition
_COMMAND_SECONDS = 10


class FleetFeed(Feed):
    def __init__(self, settings: Settings, board: Board) -> None:
        super().__init__("the sensors' states")
        self._settings, self._board = settings, board
        self._names: set[str] = set()
        self._commanded = Event()
        self.listed: float | None = None
        """When the last listing began."""

    def read(self, topics: Topics, stopping: Event) -> None:
        while not stopping.is_set():
            self._commanded.clear()
            began, commands = time.monotonic(), _commands(topics)
            topics.partitions = topics.require(topics.input, "input_topic")
            statuses = list_sensors(topics, self._settings)
            self._board.set_sensors({name: Standing.of(status) for name, status in statuses.items()})
            self._names, self.listed, self.trouble = set(statuses), began, None
            due = time.monotonic() + _REST * (time.monotonic() - began)
            while not (self._commanded.wait(CHECK_SECONDS) or stopping.is_set() or time.monotonic() > due):
                if _commands(topics) != commands:
                    stopping.wait(CHECK_SECONDS)  # for the workers to apply it
                    break

    def obey(self, client: Client, command: Command) -> str:
        action, name, duration = command
        if others := set(matched_by(name, self._names)) - {name}:
            raise StreamdetectError(f"As a pattern, this name also matches {min(others)}, so nothing was sent.")
        known = [name] if name in self._names else None  # it may be newer than the last listing
        try:
            with closing(Topics(client)) as topics:
                receipt = send_command(
                    topics, self._settings, action, name, duration, known=known, patience=_COMMAND_SECONDS
                )
        except Disconnected, TimeoutError:
            raise StreamdetectError("Kafka did not answer, so the command may not have been sent.") from None
        self._commanded.set()
        if receipt.applied:
            return command.applied
        when = "soon; do not send it again" if receipt.running else "when a worker starts"
        return f"The command to {action} {name} is queued. It takes effect {when}."


def _commands(topics: Topics) -> int:
    return topics.span(topics.commands, 0)[1] if topics.admin.partitions(topics.commands) else 0
