"""Commands for sensors, in one log that every task follows.

A task's place in the log is committed with its input offset, and a command that changes its models makes a snapshot
due. So each command takes effect exactly once in each partition.
"""

import logging
from contextlib import closing
from datetime import timedelta
from typing import Annotated, Literal

import msgspec

from streamdetect.alerts import Alert
from streamdetect.detector import Detector
from streamdetect.kafka.clients.interface import REQUEST_SECONDS
from streamdetect.kafka.topics import Topics, read_span, within

log = logging.getLogger("streamdetect")
Action = Literal["mute", "relearn", "accept"]
_LONGEST_MUTE = timedelta(days=36_600).total_seconds()


class Command(msgspec.Struct, frozen=True, omit_defaults=True):
    action: Action
    sensor: str
    """A name, or a pattern as under `[sensors]`."""
    seconds: Annotated[float, msgspec.Meta(ge=0, le=_LONGEST_MUTE)] = 0

    def apply(self, detector: Detector, name: str) -> list[Alert]:
        if self.action == "mute":
            return detector.mute(name, timedelta(seconds=self.seconds))
        return detector.relearn(name) if self.action == "relearn" else detector.accept(name)


class CommandLog:
    def __init__(self, topics: Topics) -> None:
        self._topics = topics
        self._commands: dict[int, Command] = {}
        self.first = self.end = 0

    def since(self, offset: int) -> list[Command]:
        return [command for at, command in self._commands.items() if at >= offset]

    def refresh(self, end: int | None = None) -> None:
        """Catch up with the log, whose `end` may be known already."""
        if end == self.end:
            return
        topics = self._topics
        first, end = topics.span(topics.commands, 0)
        if end < self.end:  # the topic was made anew
            self._commands, self.end = {}, 0
        if first > self.end:
            self.first = self.end = first
        if self.end < end:
            check = within(REQUEST_SECONDS, f"the topic {topics.commands!r}")
            with closing(topics.client.reader(topics.commands, fetch_wait_ms=10)) as reader:
                for messages in read_span(reader, 0, self.end, end, check):
                    for offset, value in zip(messages.offsets(), messages.values, strict=True):
                        self._add(offset, value or b"")
            self.end = end

    def _add(self, offset: int, value: bytes) -> None:
        try:
            self._commands[offset] = msgspec.json.decode(value, type=Command)
        except (msgspec.DecodeError, UnicodeError) as error:
            log.warning("offset %d of %r is not a command, and is left out: %s", offset, self._topics.commands, error)
