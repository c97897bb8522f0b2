"""One destination's reading of the alert topic, from joining its group to leaving it.

A message needs the alerts of all partitions, so the owner of partition 0 reads them all, and any other stands by.
A committed offset never passes an alert that has not arrived. Its metadata is where the partition ended at the
destination's first start: the alerts before that are the past, of which only what is still open is told.
"""

import logging
import time
from contextlib import ExitStack, closing
from threading import Event
from typing import Self

import msgspec

from streamdetect.alerts import Alert
from streamdetect.errors import StreamdetectError
from streamdetect.kafka.clients import Aborted, Client, Disconnected, Member, Messages, Offset
from streamdetect.kafka.notifier.ledger import Ledger
from streamdetect.kafka.topics import Topics
from streamdetect.notify import Outbox, Route, Undelivered
from streamdetect.notify.outbox import LAST_ATTEMPTS

log = logging.getLogger("streamdetect")

MOST_WAITING = 200_000  # incidents held in memory; the rest wait in the topic
_POLL_SECONDS, _CHORE_SECONDS, _CLOSING_SECONDS = 0.1, 5.0, 15.0


class Delivery:
    @classmethod
    def begin(
        cls, stack: ExitStack, client: Client, route: Route, ledger: str, stopping: Event, until_end: bool
    ) -> Self | None:
        """Wait for the lead of the group. None if there is no topic yet, or on a stop. `stack` closes all."""
        topics = stack.enter_context(closing(Topics(client)))
        if not topics.partitions:
            return None
        member, name = stack.enter_context(closing(client.member())), route.destination.name
        # For so long, the leader may be one that has died.
        patience, said = time.monotonic() + 2 * client.settings.session_timeout.total_seconds(), False
        while member.poll() or 0 not in member.owned:
            if stopping.wait(_POLL_SECONDS / 2):
                return None
            if member.joined and time.monotonic() > patience and not said:
                if until_end:
                    raise StreamdetectError(f"another notifier is already sending to {name}")
                log.info("%s: standing by, while another notifier sends", name)
                said = True
        return cls(stack, topics, member, route, Ledger(topics, ledger, name))

    def __init__(self, stack: ExitStack, topics: Topics, member: Member, route: Route, ledger: Ledger) -> None:
        client = topics.client
        self._topics, self._member, self._ledger, self._name = topics, member, ledger, route.destination.name
        # First, because it ends any transaction that the last leader left open.
        self._writer = stack.enter_context(closing(client.writer(client.settings.group_id)))
        self._reader = stack.enter_context(closing(client.reader(topics.input)))
        self._outbox = Outbox(route, ledger.read(self._keep_lead))
        self._past: dict[int, int] = {}
        self._ends: dict[int, int] = {}
        self._origins: dict[str, tuple[int, int]] = {}  # for each waiting incident, where its first alert is
        self._unsaved: set[str] = set()
        self._committed: dict[tuple[str, int], Offset] = {}
        self._follow_new_partitions()

    def run(self, stopping: Event, until_end: bool) -> None:
        outbox, next_chores, busy = self._outbox, 0.0, False
        while not stopping.is_set():
            self._keep_lead()
            if time.monotonic() >= next_chores:
                self._follow_new_partitions()
                self._commit()
                next_chores = time.monotonic() + _CHORE_SECONDS
            full = len(outbox) >= MOST_WAITING
            if full or (until_end and self._caught_up()):
                stopping.wait(0 if busy else _POLL_SECONDS / 2)
            else:
                for partition, messages in self._reader.poll(0 if busy else _POLL_SECONDS).items():
                    self._take(partition, messages)
            # Before the end is reached, an incident that looks open may be long over.
            if full or self._caught_up():
                busy = self._deliver(hurry=until_end)
                if until_end and (outbox.failures >= LAST_ATTEMPTS or not (full or outbox)):
                    break
        self._finish()
        if until_end and outbox and not stopping.is_set():
            raise Undelivered(f"{self._name} did not take its messages; the next run will send them")

    def _keep_lead(self) -> None:
        if 0 in self._member.poll():
            raise Disconnected("another notifier has taken over")

    def _follow_new_partitions(self) -> None:
        topic = self._topics.input
        for partition in range(len(self._ends), self._topics.require(topic, "alert_topic")):
            (first, end), saved = self._topics.span(topic, partition), self._reader.committed(topic, partition)
            if saved is None or saved.position > end:
                # A partition that was added since the first start holds nothing but news.
                saved = Offset(first, "" if saved is None and self._knows_partition_0 else str(end))
            else:
                self._committed[topic, partition] = saved
            if saved.position < first:
                text = "%s: retention has deleted offsets %d to %d of partition %d before they were sent"
                log.error(text, self._name, saved.position, first - 1, partition)
            self._past[partition] = int(saved.metadata) if saved.metadata.isdecimal() else 0
            self._ends[partition] = end
            self._reader.follow(partition, max(saved.position, first))

    @property
    def _knows_partition_0(self) -> bool:
        return (self._topics.input, 0) in self._committed

    def _caught_up(self) -> bool:
        return all(self._reader.position(partition) >= end for partition, end in self._ends.items())

    def _take(self, partition: int, messages: Messages) -> None:
        now = time.monotonic()
        for offset, value in zip(messages.offsets(), messages.values, strict=True):
            try:
                alert = Alert.from_json(value or b"")
            except msgspec.DecodeError, UnicodeError:
                log.warning("%s: offset %d of partition %d is not an alert", self._name, offset, partition)
                continue
            self._outbox.add(alert, now, past=offset < self._past[partition])
            if alert.incident in self._outbox:
                self._origins.setdefault(alert.incident, (partition, offset))
            else:
                self._origins.pop(alert.incident, None)

    def _deliver(self, *, hurry: bool) -> bool:
        """Whether any news arrived."""
        arrived = self._outbox.deliver(time.monotonic(), hurry=hurry)
        self._unsaved.update(arrived)
        if arrived:
            self._commit()
        return bool(arrived)

    def _commit(self) -> bool:
        """False while the group is rebalancing."""
        self._origins = {incident: origin for incident, origin in self._origins.items() if incident in self._outbox}
        positions = {partition: self._reader.position(partition) for partition in self._ends}
        for partition, offset in self._origins.values():
            positions[partition] = min(positions[partition], offset)
        topic = self._topics.input
        offsets = {(topic, each): Offset(position, str(self._past[each])) for each, position in positions.items()}
        if self._unsaved or offsets != self._committed:
            records = [self._ledger.record(incident, self._outbox.sent.get(incident)) for incident in self._unsaved]
            try:
                self._writer.commit(records, offsets, self._member.fence())
            except Aborted:
                return False
            self._unsaved, self._committed = set(), offsets
        return True

    def _finish(self) -> None:
        """Send what waits for its group, so that a restart delays and repeats nothing."""
        deadline = time.monotonic() + _CLOSING_SECONDS
        while self._caught_up() and time.monotonic() < deadline and self._deliver(hurry=True):
            self._keep_lead()
        while not self._commit() and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
            self._keep_lead()
