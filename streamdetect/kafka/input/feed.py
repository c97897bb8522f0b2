"""A reader whose messages wait, with nothing more being read, for as long as their schema registry is out."""

import logging
import time
from collections.abc import Callable

from streamdetect.formats.messages import RegistryUnavailable
from streamdetect.kafka.clients import POLL_MESSAGES, Messages, Reader

log = logging.getLogger("streamdetect")
_RETRY_SECONDS = 1.0


class Feed:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._waiting: dict[int, Messages] = {}
        self.follow = reader.follow
        self.backlog = False
        """Whether the last poll was full."""

    @property
    def waiting(self) -> bool:
        return bool(self._waiting)

    def drop(self, partition: int) -> None:
        self._waiting.pop(partition, None)
        self._reader.drop(partition)

    def position(self, partition: int) -> int:
        """All messages before this offset have been handled."""
        waiting = self._waiting.get(partition)
        return waiting.offset(0) if waiting else self._reader.position(partition)

    def deliver(self, seconds: float, handle: Callable[[int, Messages], None]) -> None:
        self._waiting = self._waiting or self._reader.poll(seconds)
        self.backlog = sum(map(len, self._waiting.values())) >= POLL_MESSAGES
        for partition in list(self._waiting):
            try:
                handle(partition, self._waiting[partition])
            except RegistryUnavailable as outage:
                wait_for_registry(outage)
                return
            del self._waiting[partition]


def wait_for_registry(outage: RegistryUnavailable) -> None:
    log.warning("waiting for the schema registry: %s", outage)
    time.sleep(_RETRY_SECONDS)
