"""A group's topics: what they are called, what they must be like, and how a stretch of one is read."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager

from streamdetect.errors import StreamdetectError
from streamdetect.kafka.clients import Admin, Client, Disconnected, Messages, Reader, choose_client
from streamdetect.service.logs import start_logging
from streamdetect.settings import Settings

_PATIENCE_SECONDS = 60
# Small, short-lived segments: the cleaner never touches the one being written.
_STATE = {"cleanup.policy": "compact", "segment.bytes": str(128 << 20), "segment.ms": "3600000"}
_FOREVER = {"cleanup.policy": "delete", "retention.ms": "-1"}


@contextmanager
def connect(settings: Settings) -> Iterator["Topics"]:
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
        self.state, self.placement, self.rekeyed = (
            f"{settings.group_id}.{role}" for role in ("state", "placement", "rekeyed")
        )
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

    def ensure(self, topic: str, partitions: int, config: Mapping[str, str] | None = None) -> int:
        """Create the topic unless it exists. Returns its partition count."""
        if not self.admin.partitions(topic):
            self.admin.create(topic, partitions, config or {})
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

    def prepare(self) -> None:
        """Create what a worker writes to, and refuse topics on which a restore could go wrong."""
        self.partitions = self.require(self.input, "input_topic")
        if "compact" in self.admin.config(self.input).get("cleanup.policy", ""):
            raise StreamdetectError(
                f"the topic {self.input!r} is compacted, so readings that a restore must replay can vanish; "
                "set its cleanup.policy to delete, or copy it to a topic that is not compacted"
            )
        self.check_partitions(self.ensure(self.state, self.partitions, _STATE), self.partitions)
        if self.admin.config(self.state).get("cleanup.policy") != "compact":
            raise StreamdetectError(f"the topic {self.state!r} holds the models; set its cleanup.policy to compact")
        self.ensure(self.placement, 1, _FOREVER)
        self.ensure(self.alerts, self.partitions)
        self.ensure(self.dead_letters, 1)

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
