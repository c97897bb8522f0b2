"""Moving models between a group's state topic and a single detector."""

import logging
import time
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import closing

from streamdetect.detector import Detector
from streamdetect.detector.reconfiguring import restart_notice
from streamdetect.errors import ConfigError, StreamdetectError
from streamdetect.kafka.clients import Member, Offset
from streamdetect.kafka.input.decoding import InputDecoder
from streamdetect.kafka.outbox import contents
from streamdetect.kafka.partition_settings import for_one_partition
from streamdetect.kafka.rekeying.batches import RekeyedBatch
from streamdetect.kafka.rekeying.grouping import Grouping
from streamdetect.kafka.rekeying.placement import Placement
from streamdetect.kafka.state.incidents import Published
from streamdetect.kafka.state.recovery import Check, Recovery, never_cancel, prepare_group
from streamdetect.kafka.state.snapshots import OffsetMetadata
from streamdetect.kafka.task import Task
from streamdetect.kafka.topics import Topics, read_span, stable_offset, within
from streamdetect.readings import Readings
from streamdetect.service.stop import input_name
from streamdetect.settings import Settings

_PATIENCE_SECONDS = 60
log = logging.getLogger("streamdetect")


def export(topics: Topics, settings: Settings, *, accept_gap: bool = False) -> Detector:
    """Every sensor as of its partition's last commit. Workers may be running."""
    topics.require(topics.input, "input_topic")
    topics.partitions = topics.require(topics.state, "group_id")  # the input may have grown since
    with closing(Recovery(topics, rekeyed=topics.is_rekeyed(), accept_gap=accept_gap)) as recovery:
        parts = deque(_models(topics, recovery.task(partition, settings)) for partition in range(topics.partitions))
    while len(parts) > 1:  # in pairs, because absorbing copies both sides
        parts.append(parts.popleft())
        if restarted := parts[-1].absorb(parts.popleft()):
            log.warning("the partitions were saved with different settings. %s", restart_notice(restarted))
    [whole] = parts
    whole.reconfigure(whole.settings.model_copy(update={"limits": settings.limits}))  # not one partition's share
    return whole


def seed(topics: Topics, settings: Settings, detector: Detector, partitioner: str, after: str | None = None) -> None:
    """Give a group that has never run these models, and optionally the offsets of the group `after`."""
    kafka, client = settings.kafka, topics.client
    prepare_group(topics)
    if kafka.trust_keys and topics.partitions > 1:
        raise ConfigError("with kafka.trust_keys nothing says which partition a sensor is in, so it cannot be seeded")
    taken = StreamdetectError(f"the group {kafka.group_id!r} has run before or is running; seed a new kafka.group_id")
    every = range(topics.partitions)
    committed = _offsets(topics, kafka.group_id)
    if any(map(OffsetMetadata.of, committed.values())):
        raise taken
    if after and not (committed := _offsets(topics, after)):
        raise ConfigError(f"the group {after!r} has no offsets in {topics.input!r}")
    positions = {partition: offset.position for partition, offset in committed.items()}
    starts = topics.admin.watermarks(topics.input, every, high=kafka.start == "latest" and not after) | positions

    placement = Placement(topics)
    if placement.rekeyed or partitioner not in placement.candidates:
        raise taken
    placement.narrow([partitioner])
    placement.set_grouping(Grouping.of(settings))
    names = defaultdict(list)
    for name in detector.sensors():
        names[placement.home(name)].append(name)
    published, share, outboxes = Published(), for_one_partition(settings, topics.partitions), []
    published.refresh(topics)
    written = [topics.state, topics.alerts]
    with closing(topics.writer(written, f"{kafka.group_id}.seed")) as writer:
        for partition in every:
            task = Task(topics, partition, detector.select(names[partition]), InputDecoder(settings), starts[partition])
            task.reconfigure(share)
            task.detector = task.detector.select(names[partition])  # without the peer groups that they have left
            sensors = {*names[partition], *[input_name(topics.input)] * (partition == 0)}
            task.reconcile(published.open_from(task.origin, [after, ""] if after else [], sensors), published)
            outboxes.append(task.seal())
        # As a member, so that the broker fences this against a worker that starts meanwhile.
        with closing(client.member()) as member:
            if not _owns_all(member, topics.partitions, kafka.session_timeout.total_seconds()):
                raise taken
            writer.commit(*contents(outboxes), member.fence())


def unjudged(topics: Topics, task: Task, check: Check = never_cancel) -> Iterator[Readings]:
    """Readings between the router and the task, which are in neither the models nor the rest of the input."""
    if task.source == topics.rekeyed:
        end = topics.span(task.source, task.partition)[1]
        with closing(topics.client.reader(task.source)) as reader:
            for messages in read_span(reader, task.partition, task.position, end, check):
                yield from (RekeyedBatch.unpack(value).readings for value in messages.values if value)


def _models(topics: Topics, task: Task) -> Detector:
    if count := sum(map(len, unjudged(topics, task))):
        text = "partition %d has %d re-keyed readings still to judge, which a group seeded with --after would skip"
        log.warning(text, task.partition, count)
    return task.detector


def _offsets(topics: Topics, group: str) -> dict[int, Offset]:
    """Of the input's partitions in which the group has one."""
    client = type(topics.client)(topics.client.settings.model_copy(update={"group_id": group}))
    check = within(_PATIENCE_SECONDS + client.settings.transaction_timeout.total_seconds(), f"the offsets of {group!r}")
    with closing(client.reader(topics.input)) as reader:
        found = {number: stable_offset(reader, topics.input, number, check) for number in range(topics.partitions)}
    return {partition: offset for partition, offset in found.items() if offset}


def _owns_all(member: Member, partitions: int, seconds: float) -> bool:
    deadline = time.monotonic() + 2 * seconds
    while not member.joined and time.monotonic() < deadline:
        member.poll()
        time.sleep(0.02)
    return len(member.owned) == partitions
