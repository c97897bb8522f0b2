"""A group's topics: what they are called, what they must be like, and how a stretch of one is read."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress

from streamdetect.errors import StreamdetectError
from streamdetect.kafka.clients import (
    Admin,
    Client,
    Disconnected,
    Messages,
    Offset,
    Reader,
    Refused,
    TopicConfigRefused,
    Writer,
    choose_client,
)
from streamdetect.kafka.clients.interface import BATCH_BYTES
from streamdetect.service.logs import start_logging
from streamdetect.settings import Settings

_PATIENCE_SECONDS = 10
_COMPACT, _DELETE = {"cleanup.policy": "compact"}, {"cleanup.policy": "delete"}
# Small, short-lived segments: the cleaner never touches the one being written.
_SMALL_SEGMENTS = {"segment.bytes": str(128 << 20), "segment.ms": "3600000"}
_NO_EXPIRY = {"retention.ms": "-1"}
_USUAL_MESSAGE_BYTES, _SAFE_BATCH_BYTES, _FRAMING_BYTES = 1_000_000, 16_384, 500


@contextmanager
def connect(settings: Settings) -> Iterator[Topics]:
    """For a command that is starting: a cluster that is out of reach is an error, not an outage."""
    start_logging(settings.operations, "kafka")
    client = choose_client(settings.kafka)
    try:
        topics = Topics(client)
    except Disconnected as error:
        servers = settings.kafka.bootstrap_servers
        raise StreamdetectError(f"cannot reach Kafka at {servers} (kafka.bootstrap_servers): {error}") from None
    with closing(topics):
        yield topics


class Topics:
    """`partitions` is the number of the input's, 0 while it does not exist."""

    def __init__(self, client: Client) -> None:
        settings = client.settings
        self.client = client
        self.input, self.alerts, self.dead_letters = settings.input_topic, settings.alert_topic, settings.dead_letters
        self.scores = settings.scores_topic
        self.state, self.placement, self.rekeyed, self.commands = (
            f"{settings.group_id}.{role}" for role in ("state", "placement", "rekeyed", "commands")
        )
        self._limits: dict[str, int] = {}
        self.admin: Admin = client.admin()
        try:
            self.partitions = self.admin.partitions(self.input)
        except StreamdetectError:
            self.close()
            raise

    def close(self) -> None:
        self.admin.close()

    def require(self, topic: str, setting: str) -> int:
        """The partition count of a topic that must exist."""
        if count := self.admin.partitions(topic):
            return count
        raise StreamdetectError(f"the topic {topic!r} does not exist; create it, or correct kafka.{setting}")

    def ensure(
        self, topic: str, partitions: int, config: Mapping[str, str] = {}, optional: Mapping[str, str] = {}
    ) -> int:
        """Create the topic unless it exists. Returns its partition count."""
        if not self.admin.partitions(topic):
            try:
                self.admin.create(topic, partitions, {**config, **optional})
            except TopicConfigRefused:  # serverless clusters allow few settings
                self.admin.create(topic, partitions, config)
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            try:  # a new topic takes a moment to reach every broker
                if count := self.admin.partitions(topic):
                    self.admin.watermarks(topic, range(count), high=True)
                    return count
            except Disconnected:
                if time.monotonic() > deadline:
                    raise
            if time.monotonic() > deadline:
                raise Disconnected(f"the new topic {topic!r} did not appear")
            time.sleep(0.05)

    def ensure_log(self, topic: str) -> None:
        """A short topic that all workers read in one order."""
        self.ensure(topic, 1, _DELETE, _NO_EXPIRY)

    def prepare(self) -> None:
        """Create what a worker writes to, and refuse topics on which a restore could go wrong."""
        self.partitions = self.require(self.input, "input_topic")
        if "compact" in self.admin.config(self.input).get("cleanup.policy", ""):
            raise StreamdetectError(
                f"the topic {self.input!r} is compacted, so readings that a restore must replay can vanish; "
                "set its cleanup.policy to delete, or copy it to a topic that is not compacted"
            )
        self.check_partitions(self.ensure(self.state, self.partitions, _COMPACT, _SMALL_SEGMENTS), self.partitions)
        if self.admin.config(self.state).get("cleanup.policy") != "compact":
            raise StreamdetectError(f"the topic {self.state!r} holds the models; set its cleanup.policy to compact")
        self.ensure_log(self.placement)
        self.ensure_log(self.commands)
        self.ensure(self.alerts, self.partitions)
        self.ensure(self.dead_letters, 1)
        if self.scores:
            self.ensure(self.scores, self.partitions)

    def writer(self, topics: Iterable[str], transactional_id: str | None = None) -> Writer:
        """A writer whose batches these topics accept."""
        topics = list(topics)
        for topic in topics:
            with suppress(Refused):  # the right to write does not bring the right to see the settings
                self._limits[topic] = int(self.admin.config(topic).get("max.message.bytes", _USUAL_MESSAGE_BYTES))
        sizes = (self.message_bytes(topic) if topic in self._limits else _SAFE_BATCH_BYTES for topic in topics)
        return self.client.writer(transactional_id, min(BATCH_BYTES, *sizes))

    def message_bytes(self, topic: str) -> int:
        """The room for a message's key, value and headers, as of the last `writer`."""
        limit = min(self._limits.get(topic, _USUAL_MESSAGE_BYTES), _USUAL_MESSAGE_BYTES)
        return max(limit - _FRAMING_BYTES, _FRAMING_BYTES)

    def is_rekeyed(self) -> bool:
        return bool(self.admin.partitions(self.rekeyed))

    def check_input(self, topic: str | None) -> None:
        """`topic` is the one that the group's models were learned from, or None for an unknown other."""
        if topic != self.input:
            other = f"the topic {topic!r}" if topic else "another topic"
            raise StreamdetectError(
                f"the group {self.client.settings.group_id!r} has the models of {other}, "
                f"not of {self.input!r}; choose another kafka.group_id"
            )

    def check_partitions(self, before: int, now: int) -> None:
        if before != now:
            raise StreamdetectError(
                f"the topic {self.input!r} has {now} partitions, but the group's models are laid out for {before}; "
                "save them with `streamdetect export`, and `streamdetect seed` a new group_id with --after"
            )

    def retention_seconds(self, topic: str) -> float:
        milliseconds = int(self.admin.config(topic).get("retention.ms", -1))
        return milliseconds / 1000 if milliseconds > 0 else float("inf")

    def span(self, topic: str, partition: int) -> tuple[int, int]:
        """The partition's first offset and its high watermark."""
        first, end = (self.admin.watermarks(topic, [partition], high=high)[partition] for high in (False, True))
        return first, end


def within(seconds: float, what: str) -> Callable[[], None]:
    """A `check` for reading on the main loop, which must not wait without end."""
    deadline = time.monotonic() + seconds

    def check() -> None:
        if time.monotonic() > deadline:
            raise Disconnected(f"timed out reading {what}")

    return check


def stable_offset(reader: Reader, topic: str, partition: int, check: Callable[[], None]) -> Offset | None:
    """The group's offset, waiting out an open transaction or a change of coordinator. `check` may raise to give up."""
    while True:
        check()
        with suppress(TimeoutError):
            return reader.committed(topic, partition)


def read_span(
    reader: Reader, partition: int, start: int, end: int, check: Callable[[], None] = lambda: None
) -> Iterator[Messages]:
    """The committed messages from `start` up to `end`, waiting for open transactions. `check` may raise to give up."""
    if start >= end:
        return
    reader.follow(partition, start)
    try:
        while reader.position(partition) < end:  # offsets have gaps, so the last message need not be `end - 1`
            check()
            if messages := reader.poll(0.02).get(partition):
                count = len(messages)
                while count and messages.offset(count - 1) >= end:
                    count -= 1
                if count:
                    yield messages[:count]
    finally:
        reader.drop(partition)
