"""Committing outboxes, fenced by the worker's place in the group."""

import logging
from collections.abc import Iterable
from typing import Protocol

from streamdetect.kafka.clients import Aborted, Member, Writer
from streamdetect.kafka.monitor import Monitor
from streamdetect.kafka.outbox import Outbox, contents

log = logging.getLogger("streamdetect")
_TRANSACTION_BYTES = 8 << 20


class Stage(Protocol):
    """A task or the router."""

    def seal(self) -> Outbox: ...


class Transactions:
    """An aborted transaction's outboxes are kept for another try: their stages' memory is still right."""

    def __init__(self, member: Member, writer: Writer, monitor: Monitor) -> None:
        self._member, self._writer, self._monitor = member, writer, monitor
        self._sealed: dict[Stage, Outbox] = {}

    @property
    def stuck(self) -> bool:
        return bool(self._sealed)

    def forget(self, stage: Stage) -> None:
        """The stage's partition is gone, and its next worker will work the same out again."""
        self._sealed.pop(stage, None)

    def commit(self, stages: Iterable[Stage]) -> bool:
        """Commit what was left over, then for as many stages as one short transaction holds. False if it aborted."""
        if not self._sealed:
            size = 0
            for stage in stages:
                self._sealed[stage] = outbox = stage.seal()
                size += sum(len(record.value or b"") for record in outbox.records)
                if size > _TRANSACTION_BYTES:
                    break
        if not (outboxes := list(self._sealed.values())):
            return True
        try:
            self._writer.commit(*contents(outboxes), self._member.fence())
        except Aborted as reason:
            log.debug("a transaction will be tried again: %s", reason)
            self._monitor.aborted.inc()
            return False
        self._sealed.clear()
        self._monitor.count(outboxes)
        return True
