"""The interface on confluent-kafka (librdkafka)."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import Any

import confluent_kafka as rd
from confluent_kafka import KafkaError, KafkaException, Message, TopicPartition
from confluent_kafka.admin import AdminClient, ConfigResource, OffsetSpec, ResourceType  # type: ignore[attr-defined]
from confluent_kafka.cimpl import NewTopic

from streamdetect.errors import ConfigError, StreamdetectError
from streamdetect.kafka.clients import interface
from streamdetect.kafka.clients.errors import Aborted, Disconnected, classify, first_cause, within
from streamdetect.kafka.clients.interface import (
    BATCH_BYTES,
    FETCH_BYTES,
    POLL_MESSAGES,
    REQUEST_SECONDS,
    Messages,
    Offset,
    Offsets,
    Record,
)

_LINGER_SECONDS, _BACKOFF_SECONDS, _CLOSING_SECONDS = 0.005, 0.1, 10.0
# librdkafka's own codes, which the protocol has no flags for: those of an outage, and those that a new session mends.
_PASSING = {
    getattr(KafkaError, f"_{name}")
    for name in (
        "TRANSPORT", "RESOLVE", "SSL", "ALL_BROKERS_DOWN", "DESTROY_BROKER", "UNKNOWN_BROKER", "ISR_INSUFF",
        "TIMED_OUT", "TIMED_OUT_QUEUE", "MSG_TIMED_OUT", "WAIT_COORD", "WAIT_CACHE", "UNKNOWN_TOPIC",
        "UNKNOWN_PARTITION", "MAX_POLL_EXCEEDED", "ASSIGNMENT_LOST", "FENCED", "STATE", "FATAL", "INCONSISTENT",
        "OUTDATED", "PURGE_QUEUE", "PURGE_INFLIGHT", "AUTO_OFFSET_RESET", "LOG_TRUNCATION", "UNKNOWN_GROUP",
        "NOENT", "FAIL", "DESTROY", "IN_PROGRESS", "PREV_IN_PROGRESS", "NODE_UPDATE", "INTR", "PARTIAL", "RETRY",
    )
}  # fmt: skip
# A group's offset is in an open transaction, or its coordinator is starting or moving, as on a new cluster.
_NOT_YET = {
    KafkaError._TIMED_OUT,
    KafkaError.UNSTABLE_OFFSET_COMMIT,
    KafkaError.NOT_COORDINATOR,
    KafkaError.COORDINATOR_NOT_AVAILABLE,
    KafkaError.COORDINATOR_LOAD_IN_PROGRESS,
}
_log = logging.getLogger("kafka.librdkafka")


def _translate(error: KafkaError, topic: str | None = None) -> StreamdetectError:
    if error.code() == KafkaError._INVALID_ARG:
        return ConfigError(f"confluent-kafka refuses the settings: {error.str()}")
    if error.code() in _PASSING or error.retriable():
        return Disconnected(error.str())
    return classify(error.code(), error.str(), topic)


@contextmanager
def _translated(topic: str | None = None) -> Iterator[None]:
    try:
        yield
    except KafkaException as failure:
        raise _translate(failure.args[0], topic) from None


def _let_go(close: Callable[[], None]) -> None:
    """Fencing makes it safe to go on beside a client that will not close."""
    with suppress(Disconnected):
        within(_CLOSING_SECONDS, close)


class ConfluentClient(interface.Client):
    name = f"confluent-kafka {rd.__version__}"

    @_translated()
    def admin(self) -> Admin:
        # Requests wait for the one broker that the last metadata named, and by default that is kept for five minutes.
        usual = {"topic.metadata.refresh.interval.ms": 5_000}
        return Admin(self._config(usual, {"allow.auto.create.topics": False}))

    @_translated()
    def reader(self, topic: str, fetch_wait_ms: int = 100) -> Reader:
        fetching = {"fetch.wait.max.ms": fetch_wait_ms, "fetch.max.bytes": FETCH_BYTES}
        queueing = {"fetch.queue.backoff.ms": 5, "queued.min.messages": 4 * POLL_MESSAGES}
        return Reader(self._consumer(fetching | queueing, {}), topic)

    @_translated()
    def member(self) -> Member:
        heartbeat, session, poll, _ = self._milliseconds()
        fixed = {"partition.assignment.strategy": "cooperative-sticky", "group.protocol": "classic"}
        timeouts = {"heartbeat.interval.ms": heartbeat, "session.timeout.ms": session, "max.poll.interval.ms": poll}
        return Member(self._consumer({}, fixed | timeouts), self.settings.input_topic)

    @_translated()
    def writer(self, transactional_id: str | None = None, batch_bytes: int = BATCH_BYTES) -> Writer:
        fixed: dict[str, Any] = {"enable.idempotence": True, "partitioner": "murmur2_random"}
        fixed |= {"delivery.report.only.error": True, "batch.size": batch_bytes}
        if transactional_id:
            fixed |= {"transactional.id": transactional_id, "transaction.timeout.ms": self._milliseconds()[3]}
        usual = {"retry.backoff.ms": 10, "queue.buffering.max.kbytes": 65_536}
        return Writer(self._config(usual, fixed), self.settings.transaction_timeout.total_seconds())

    def _consumer(self, usual: Mapping[str, Any], fixed: Mapping[str, Any]) -> rd.Consumer:
        always = {"group.id": self.settings.group_id, "enable.auto.commit": False, "enable.auto.offset.store": False}
        always |= {"isolation.level": "read_committed", "auto.offset.reset": "error", "enable.partition.eof": False}
        return rd.Consumer(self._config(usual, {**always, **fixed}))

    def _config(self, usual: Mapping[str, Any], fixed: Mapping[str, Any]) -> dict[str, Any]:
        """The user's properties replace the usual ones, but never those that the guarantees rest on."""
        settings = self.settings
        connection = {
            "bootstrap.servers": settings.bootstrap_servers,
            "client.id": "streamdetect",
            "reconnect.backoff.max.ms": 1000,
            "socket.nagle.disable": True,
            "security.protocol": self._security_protocol(),
            "ssl.ca.location": settings.tls_ca_file,
            "ssl.certificate.location": settings.tls_cert_file,
            "ssl.key.location": settings.tls_key_file,
            "sasl.mechanism": settings.sasl_mechanism,
            "sasl.username": settings.sasl_username,
            "sasl.password": self._password(),
        }
        given = {key: str(value) for key, value in connection.items() if value is not None}
        properties = {key: value.get_secret_value() for key, value in settings.properties.items()}
        return {**given, **usual, **properties, **fixed, "logger": _log}


class Admin(interface.Admin):
    """It asks nothing of a group's coordinator: after an outage, librdkafka can hang or crash on such a request."""

    def __init__(self, config: dict[str, Any]) -> None:
        # A request that cannot connect only times out; the reason comes to this callback.
        self._reasons: list[KafkaError] = []
        config["error_cb"] = self._reasons.append
        self._admin = AdminClient(config)

    def _result(self, future: Any, topic: str | None, expected: int | None = None) -> Any:
        """None if the error is the `expected` one."""
        try:
            return future.result(1.5 * REQUEST_SECONDS)
        except TimeoutError:
            raise Disconnected("a request got no answer") from None
        except KafkaException as failure:
            self._admin.poll(0)
            causes = [each for each in self._reasons if each.code() != KafkaError._ALL_BROKERS_DOWN]
            if (error := failure.args[0]).code() == expected:
                return None
            raise _translate(causes[-1] if causes and error.code() == KafkaError._TIMED_OUT else error, topic) from None
        finally:
            self._admin.poll(0)
            self._reasons.clear()

    def partitions(self, topic: str) -> int:
        futures = self._admin.describe_topics(rd.TopicCollection([topic]), request_timeout=REQUEST_SECONDS)
        found = self._result(futures[topic], topic, KafkaError.UNKNOWN_TOPIC_OR_PART)
        return len(found.partitions) if found else 0

    def config(self, topic: str) -> dict[str, str]:
        resource = ConfigResource(ResourceType.TOPIC, topic)
        futures = self._admin.describe_configs([resource], request_timeout=REQUEST_SECONDS)
        return {name: entry.value for name, entry in self._result(futures[resource], topic).items()}

    def create(self, topic: str, partitions: int, config: Mapping[str, str]) -> None:
        wanted = NewTopic(topic, partitions, config=dict(config))
        futures = self._admin.create_topics([wanted], request_timeout=REQUEST_SECONDS)
        self._result(futures[topic], topic, KafkaError.TOPIC_ALREADY_EXISTS)

    def offsets_at(self, topic: str, partitions: Iterable[int], timestamp: int) -> dict[int, int]:
        spec = OffsetSpec.for_timestamp(timestamp)
        futures = self._admin.list_offsets(
            {TopicPartition(topic, partition): spec for partition in partitions},
            isolation_level=rd.IsolationLevel.READ_UNCOMMITTED,
            request_timeout=REQUEST_SECONDS,
        )
        return {each.partition: self._result(future, topic).offset for each, future in futures.items()}

    def has_members(self, group: str) -> bool:
        found = self._result(self._admin.list_consumer_groups(request_timeout=REQUEST_SECONDS), None).valid
        return any(each.group_id == group and each.state.name not in ("EMPTY", "DEAD") for each in found)

    def close(self) -> None:
        _let_go(partial(delattr, self, "_admin"))


class Reader(interface.Reader):
    def __init__(self, consumer: rd.Consumer, topic: str) -> None:
        self._consumer, self._topic = consumer, topic
        self._starts: dict[int, int] = {}

    @_translated()
    def follow(self, partition: int, offset: int) -> None:
        self._consumer.incremental_assign([TopicPartition(self._topic, partition, offset)])
        self._starts[partition] = offset

    @_translated()
    def drop(self, partition: int) -> None:
        self._consumer.incremental_unassign([TopicPartition(self._topic, partition)])
        del self._starts[partition]

    @_translated()
    def poll(self, seconds: float) -> dict[int, Messages]:
        # `consume` waits until it has them all, so the long wait is for one message only.
        polled = self._consumer.consume(POLL_MESSAGES, min(seconds, _LINGER_SECONDS))
        polled = polled or self._consumer.consume(1, seconds)
        for error in filter(None, map(Message.error, polled)):
            raise _translate(error, self._topic)
        runs: dict[Any, list[Message]] = {}
        for partition, run in groupby(polled, Message.partition):
            runs.setdefault(partition, []).extend(run)
        return {partition: _columns(run) for partition, run in runs.items()}

    @_translated()
    def position(self, partition: int) -> int:
        return max(self._starts[partition], self._consumer.position([TopicPartition(self._topic, partition)])[0].offset)

    @_translated()
    def committed(self, topic: str, partition: int) -> Offset | None:
        try:
            [found] = self._consumer.committed([TopicPartition(topic, partition)], REQUEST_SECONDS / 4)
            if found.error:
                raise KafkaException(found.error)
        except KafkaException as failure:
            if failure.args[0].code() in _NOT_YET:
                time.sleep(_BACKOFF_SECONDS)
                raise TimeoutError from None
            raise
        try:
            metadata = found.metadata or ""
        except UnicodeDecodeError as error:  # it reads on to a zero byte, which other programs do not write
            metadata = error.object[: error.start].decode()
        return Offset(found.offset, metadata) if found.offset >= 0 else None

    def close(self) -> None:
        _let_go(self._consumer.close)


def _columns(run: list[Message]) -> Messages:
    timestamps = list(map(itemgetter(1), map(Message.timestamp, run)))
    values, keys = list(map(Message.value, run)), list(map(Message.key, run))
    return Messages(run, values, keys, timestamps, Message.offset, Message.headers)  # type: ignore[arg-type]


class Member(interface.Member):
    def __init__(self, consumer: rd.Consumer, topic: str) -> None:
        super().__init__()
        self._consumer = consumer
        consumer.subscribe(
            [topic],
            on_assign=self._assigned,
            on_revoke=lambda _, partitions: self._on_revoked(partitions),
            on_lost=lambda _, partitions: self._on_revoked(partitions, lost=True),
        )

    def _assigned(self, consumer: rd.Consumer, partitions: list[TopicPartition]) -> None:
        # Nothing is read through this consumer. With a position of its own it does not even ask for the group's.
        consumer.incremental_assign([TopicPartition(each.topic, each.partition, rd.OFFSET_END) for each in partitions])
        consumer.pause(partitions)
        self._on_assigned(partitions, consumer.memberid())

    @_translated()
    def _poll(self) -> None:
        while (message := self._consumer.poll(0)) is not None:
            if error := message.error():
                raise _translate(error)

    @_translated()
    def _membership(self) -> tuple[object, str]:
        # In this order: if the id is still right afterwards, the metadata was taken while in the group.
        return self._consumer.consumer_group_metadata(), self._consumer.memberid()

    def close(self) -> None:
        _let_go(self._consumer.close)


class Writer(interface.Writer):
    def __init__(self, config: dict[str, Any], timeout: float) -> None:
        failures: list[StreamdetectError] = []
        self._failures, self._timeout = failures, timeout
        self._producer = rd.Producer(
            config | {"on_delivery": lambda error, message: failures.append(_translate(error, message.topic()))}
        )
        if "transactional.id" in config:
            self._producer.init_transactions(timeout)

    @_translated()
    def write(self, records: Iterable[Record]) -> None:
        for record in records:
            try:
                self._produce(*record)
            except BufferError:
                self._flush()
                self._produce(*record)
        self._flush()

    def _produce(self, topic: str, key: bytes | None, value: bytes | None, partition: int | None, headers: Any) -> None:
        try:
            self._producer.produce(topic, value, key, -1 if partition is None else partition, headers=list(headers))
        except KafkaException as failure:
            self._producer.poll(0)  # an earlier message may be the cause
            raise first_cause([*self._failures, _translate(failure.args[0], topic)]) from None

    def _flush(self) -> None:
        unsent = self._producer.flush(self._timeout)
        if self._failures:
            raise first_cause(self._failures)
        if unsent:
            raise Disconnected("timed out sending messages")

    @_translated()
    def commit(self, records: Iterable[Record], offsets: Offsets, fence: object) -> None:
        # `send_offsets_to_transaction` can outwait its own timeout. The next writer of this id settles what is left.
        within(2 * self._timeout, partial(self._transact, records, offsets, fence))

    def _transact(self, records: Iterable[Record], offsets: Offsets, fence: object) -> None:
        self._producer.begin_transaction()
        self.write(records)
        positions = [TopicPartition(*place, position, metadata) for place, (position, metadata) in offsets.items()]
        try:
            self._producer.send_offsets_to_transaction(positions, fence, self._timeout)
        except KafkaException as failure:
            error = _translate(failure.args[0])
            if not (failure.args[0].txn_requires_abort() and isinstance(error, Disconnected)):
                raise
            self._producer.abort_transaction(self._timeout)
            raise Aborted(str(error)) from None
        deadline = time.monotonic() + self._timeout
        while True:
            try:
                return self._producer.commit_transaction(self._timeout)
            except KafkaException as failure:
                if not failure.args[0].retriable() or time.monotonic() > deadline:
                    raise

    def close(self) -> None:
        _let_go(self._producer.purge)
        _let_go(partial(delattr, self, "_producer"))
