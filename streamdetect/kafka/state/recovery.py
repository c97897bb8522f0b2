"""Building a partition's task as it was at the last commit: load the snapshot, then replay without publishing."""

import logging
from collections.abc import Callable
from contextlib import closing

from streamdetect.alerts import Alert
from streamdetect.detector import Detector
from streamdetect.errors import StreamdetectError
from streamdetect.formats.messages import RegistryUnavailable
from streamdetect.kafka.clients import Offset, Reader
from streamdetect.kafka.input.decoding import InputDecoder
from streamdetect.kafka.input.feed import wait_for_registry
from streamdetect.kafka.outbox import Outbox
from streamdetect.kafka.rekeying.grouping import Grouping
from streamdetect.kafka.rekeying.placement import Placement
from streamdetect.kafka.state import snapshots
from streamdetect.kafka.state.incidents import Published, as_published
from streamdetect.kafka.state.snapshots import Manifest, OffsetMetadata
from streamdetect.kafka.task import Task
from streamdetect.kafka.topics import Topics, read_span, stable_offset
from streamdetect.settings import Settings

log = logging.getLogger("streamdetect")
Check = Callable[[], None]


def never_cancel() -> None:
    pass


class Recovery:
    """Each method blocks, and calls its `check` often; raising there gives up. Use it from one thread at a time."""

    def __init__(self, topics: Topics, *, rekeyed: bool, accept_gap: bool, publishing: bool = False) -> None:
        """Only a task that is `publishing` is made to agree with the alert topic."""
        self._publishing, self._published = publishing, Published()
        self._topics, self._rekeyed, self._accept_gap = topics, rekeyed, accept_gap
        self._readers: dict[str, Reader] = {}

    def close(self) -> None:
        for reader in self._readers.values():
            reader.close()

    def task(self, partition: int, settings: Settings, check: Check = never_cancel) -> Task:
        """The task, with the settings of its snapshot; `settings` are for credentials and for a new partition."""
        topics = self._topics
        source, committed = self._latest(partition, check)
        metadata = OffsetMetadata.of(committed)
        first, end = topics.span(topics.state, partition)
        start = max(first, metadata.snapshot) if metadata else first
        snapshot = snapshots.read(read_span(self._reader(topics.state), partition, start, end, check))
        manifest = snapshot[0] if snapshot else None
        if manifest and manifest.source != topics.rekeyed:
            topics.check_input(manifest.source)
        first, end = topics.span(source, partition)
        fresh = end if settings.kafka.start == "latest" else first
        position = committed.position if committed else manifest.offset if manifest else fresh

        gap = _broken_link(manifest, committed, source) or _lost_input(manifest, position, first, end)
        if gap and self._latest(partition, check) != (source, committed):  # another worker is still committing
            return self.task(partition, settings, check)
        if gap:
            self._accept_or_stop(gap, source, partition)
            position = position if first <= position <= end else first

        if snapshot and manifest:
            topics.check_partitions(manifest.partitions, topics.partitions)
            detector = Detector.from_bytes(snapshot[1])
            decoder = InputDecoder.as_described(manifest.decoding, detector.settings, settings)
        else:
            detector, decoder = Detector(settings), InputDecoder(settings)
        task = Task(topics, partition, detector, decoder, position)
        task.source = source
        if manifest:
            task.resume(manifest)
        saved = [as_published(alert, task.aliases) for alert in task.open_alerts()]
        if manifest and metadata and metadata.snapshot == manifest.start:
            task.next_command = metadata.commands
            self._replay(task, max(manifest.offset, first), position, check)
        if not gap and metadata and task.alerts_checksum == metadata.alerts:
            task.snapshot_due, task.committed = not manifest or manifest.version < snapshots.VERSION, position
        elif (gap or metadata) and self._publishing:
            self._reconcile(task, saved, check)
        return task

    def _reconcile(self, task: Task, saved: list[Alert], check: Check) -> None:
        """`saved` are the incidents that were open in the snapshot."""
        published = self._published
        published.refresh(self._topics, check)
        ours = published.open_from(task.origin, [""], task.detector.sensors())
        for alert in saved:
            if alert.incident in published.open:
                ours.append(published.open[alert.incident])
            elif not published.complete and alert.incident not in published.resolved:  # retention took its start
                ours.append(alert)
        task.reconcile(ours, published)
        text = "partition %d: the models gave other alerts than were published; %d alerts make the topic agree"
        log.warning(text, task.partition, task.outbox.alerts.total())

    def check_input(self, check: Check = never_cancel) -> None:
        """Refuse a group that has models but no place in our input, unless it has lost all its offsets."""
        topics = self._topics
        if not topics.admin.partitions(topics.state) or self._stable(topics.input, 0, check):
            return
        log_of_first = read_span(self._reader(topics.state), 0, *topics.span(topics.state, 0), check)
        if snapshot := snapshots.read(log_of_first):
            if snapshot[0].source != topics.rekeyed:
                topics.check_input(snapshot[0].source)
            elif self._stable(topics.rekeyed, 0, check):
                topics.check_input(None)

    def router_positions(self, check: Check) -> dict[int, int] | None:
        """Where the router goes on in each input partition, or None until every task has handed its own over."""
        topics, positions = self._topics, {}
        if not all(self._stable(topics.rekeyed, partition, check) for partition in range(topics.partitions)):
            return None
        for partition in range(topics.partitions):
            committed = self._stable(topics.input, partition, check)
            first, end = topics.span(topics.input, partition)
            position = committed.position if committed else first
            if gap := _lost_input(None, position, first, end) if committed else "the group's offset has expired":
                self._accept_or_stop(gap, topics.input, partition)
            positions[partition] = first if gap else position
        return positions

    def _replay(self, task: Task, start: int, end: int, check: Check) -> None:
        for messages in read_span(self._reader(task.source), task.partition, start, end, check):
            while True:
                try:
                    task.consume(messages)
                    break
                except RegistryUnavailable as outage:
                    wait_for_registry(outage)
                    check()
            task.outbox = Outbox(self._topics)  # it was published the first time
        task.position, task.evicted = end, task.detector.census().evicted

    def _accept_or_stop(self, gap: str, topic: str, partition: int) -> None:
        if not self._accept_gap:
            raise StreamdetectError(
                f"partition {partition} of {topic!r} cannot go on where it stopped: {gap}. "
                "Run with --accept-gap to go on with what is left; alerts may then be missing or repeated"
            )
        log.warning("partition %d of %r goes on across a gap: %s", partition, topic, gap)

    def _latest(self, partition: int, check: Check) -> tuple[str, Offset | None]:
        topics = self._topics
        if self._rekeyed and (committed := self._stable(topics.rekeyed, partition, check)):
            return topics.rekeyed, committed
        return topics.input, self._stable(topics.input, partition, check)

    def _stable(self, topic: str, partition: int, check: Check) -> Offset | None:
        return stable_offset(self._reader(self._topics.state), topic, partition, check)

    def _reader(self, topic: str) -> Reader:
        if topic not in self._readers:
            self._readers[topic] = self._topics.client.reader(topic, fetch_wait_ms=10)
        return self._readers[topic]


def prepare_group(topics: Topics, check: Check = never_cancel) -> None:
    with closing(Recovery(topics, rekeyed=False, accept_gap=False)) as recovery:
        recovery.check_input(check)
    topics.prepare()


def restore_placement(
    topics: Topics, settings: Settings, *, accept_gap: bool, check: Check = never_cancel
) -> Placement:
    """The group's placement. If retention has emptied its log, the partitions that hold the models show it."""
    placement = Placement(topics)
    if placement.expired:
        rekeyed = placement.rekeyed or topics.is_rekeyed()
        left, grouping = placement.candidates, placement.grouping
        with closing(Recovery(topics, rekeyed=rekeyed, accept_gap=accept_gap)) as recovery:
            for partition in range(topics.partitions):
                task = recovery.task(partition, settings, check)
                grouping = Grouping.of(task.detector.settings) if task.manifest else grouping
                for key in map(grouping.key, task.detector.names()) if len(left) > 1 else ():
                    left = [each for each in left if placement.explains(each, partition, key)] or left
        log.warning("the records of %r had expired and are written again; set its retention.ms to -1", topics.placement)
        placement.set_grouping(grouping)
        placement.narrow(*([[], left] if rekeyed else [left]))
    return placement


def _broken_link(manifest: Manifest | None, committed: Offset | None, source: str) -> str | None:
    """Why the committed offset does not continue the snapshot, if it does not."""
    metadata = OffsetMetadata.of(committed)
    if manifest is None:
        return "its snapshot is missing from the state topic, or damaged" if metadata else None
    if manifest.source != source:
        return f"its snapshot was taken from the topic {manifest.source!r}"
    if committed is None:
        return f"the group's offset has expired or was deleted; the snapshot is at offset {manifest.offset}"
    if metadata is None or metadata.snapshot != manifest.start:
        return f"the group's offset was reset to {committed.position}; the snapshot is at offset {manifest.offset}"
    return None


def _lost_input(manifest: Manifest | None, position: int, first: int, end: int) -> str | None:
    needed = manifest.offset if manifest else position
    if needed < first:
        return f"retention has deleted offsets {needed} to {first - 1}, which the models have not seen"
    if position > end:
        return f"the group is at offset {position}, but the partition ends at {end}, as if the topic was made anew"
    return None
