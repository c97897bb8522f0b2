"""The interface on kafka-python."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from operator import attrgetter
from typing import Any, TypeVar

import kafka
import msgspec
from kafka import TopicPartition, errors
from kafka.admin import ConfigResource
from kafka.coordinator.assignors.cooperative_sticky import CooperativeStickyAssignor
from kafka.structs import MemberState

from streamdetect.errors import ConfigError, StreamdetectError
from streamdetect.formats.ahead import in_background
from streamdetect.kafka.clients import interface
from streamdetect.kafka.clients.interface import (
    FETCH_BYTES,
    POLL_MESSAGES,
    REQUEST_SECONDS,
    Aborted,
    Disconnected,
    Messages,
    Offset,
    Offsets,
    Record,
)

T = TypeVar("T")

# Errors that waiting does not mend.
_REFUSALS = (
    "Authorization", "Authentication", "TooLarge", "Policy", "InconsistentGroup", "InvalidSession",
    "InvalidTransactionTimeout", "InvalidReplication", "InvalidRecord", "InvalidTopic", "Unsupported",
)  # fmt: skip
_ROLES = (kafka.KafkaAdminClient, kafka.KafkaConsumer, kafka.KafkaProducer)
_VALUE, _KEY, _TIMESTAMP, _OFFSET, _HEADERS = map(attrgetter, ("value", "key", "timestamp", "offset", "headers"))


def _is_refusal(error: Exception) -> bool:
    return any(word in type(error).__name__ for word in _REFUSALS)


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except errors.KafkaConfigurationError as error:
        raise ConfigError(f"kafka-python refuses the settings: {error}") from None
    except errors.KafkaError as error:
        if _is_refusal(error):
            raise StreamdetectError(f"Kafka refused: {error}") from None
        raise Disconnected(str(error)) from None


@_translated()
def _watched(call: Callable[[], T], seconds: float = REQUEST_SECONDS) -> T:
    """Several of the client's calls have no timeout and can hang for good, so they run on a thread that can be left."""
    try:
        return in_background(call).result(seconds)
    except TimeoutError:
        raise Disconnected(f"no answer in {seconds:g} seconds") from None


class _BootstrapFailures(logging.Handler):
    """A client that cannot connect only reports a timeout; the reason goes to its log."""

    def __init__(self) -> None:
        super().__init__()
        self.reasons: list[Exception] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.reasons += [each for each in record.args or () if isinstance(each, errors.KafkaError)]


@_translated()
def _construct(role: Any, config: dict[str, Any]) -> Any:
    networks = []

    def network(**options: Any) -> Any:
        networks.append(role.DEFAULT_CONFIG["kafka_client"](**options))
        return networks[0]

    failures, log = _BootstrapFailures(), logging.getLogger("kafka.net.manager")
    log.addHandler(failures)
    try:
        return role(**config, kafka_client=network)
    except errors.KafkaTimeoutError as timeout:
        for each in networks:  # a failed constructor leaves its thread and sockets behind, at every retry
            _close(each.close)
        reason = next(filter(_is_refusal, failures.reasons), [*failures.reasons, timeout][0])
        if config["sasl_mechanism"] and "socket disconnected" in str(reason):  # the client often loses the answer
            raise Disconnected("the broker hung up, as it does after a wrong SASL user or password") from None
        raise reason from None
    except (OSError, ValueError) as error:
        raise ConfigError(f"kafka-python refuses the settings: {error}") from None
    finally:
        log.removeHandler(failures)


class PythonClient(interface.Client):
    name = f"kafka-python {kafka.__version__}"

    def admin(self) -> "Admin":
        return Admin(self._connect(kafka.KafkaAdminClient, {}, {}))

    def reader(self, topic: str, fetch_wait_ms: int = 100) -> "Reader":
        return Reader(self._consumer({"fetch_max_wait_ms": fetch_wait_ms, "fetch_max_bytes": FETCH_BYTES}, {}), topic)

    def member(self) -> "Member":
        heartbeat, session, poll, _ = self._milliseconds()
        timeouts = {"heartbeat_interval_ms": heartbeat, "session_timeout_ms": session, "max_poll_interval_ms": poll}
        fixed = {"partition_assignment_strategy": [CooperativeStickyAssignor], **timeouts}
        return Member(self._consumer({}, fixed), self.settings.input_topic)

    def writer(self, transactional_id: str | None = None) -> "Writer":
        fixed = {"enable_idempotence": True, "transactional_id": transactional_id}
        usual = {"retry_backoff_ms": 10, "batch_size": 262_144, "linger_ms": 20, "metrics_enabled": False}
        producer = self._connect(
            kafka.KafkaProducer, usual, {**fixed, "transaction_timeout_ms": self._milliseconds()[3]}
        )
        return Writer(producer, self.settings.transaction_timeout.total_seconds(), bool(transactional_id))

    def _consumer(self, usual: Mapping[str, Any], fixed: Mapping[str, Any]) -> Any:
        always = {"group_id": self.settings.group_id, "enable_auto_commit": False, "allow_auto_create_topics": False}
        always |= {"isolation_level": "read_committed", "auto_offset_reset": "none"}
        return self._connect(kafka.KafkaConsumer, {"metrics_enabled": False, **usual}, {**always, **fixed})

    def _connect(self, role: Any, usual: Mapping[str, Any], fixed: Mapping[str, Any]) -> Any:
        """The user's properties replace the usual ones, but never those that the guarantees rest on."""
        settings = self.settings
        connection = {
            "bootstrap_servers": [server.strip() for server in settings.bootstrap_servers.split(",")],
            "client_id": "streamdetect",
            "bootstrap_timeout_ms": REQUEST_SECONDS * 1000,
            "reconnect_backoff_max_ms": 1000,
            "security_protocol": self._security_protocol(),
            "ssl_cafile": settings.tls_ca_file,
            "ssl_certfile": settings.tls_cert_file,
            "ssl_keyfile": settings.tls_key_file,
            "sasl_mechanism": settings.sasl_mechanism,
            "sasl_plain_username": settings.sasl_username,
            "sasl_plain_password": self._password(),
        }
        return _construct(role, {**connection, **usual, **self._properties(role), **fixed})

    def _properties(self, role: Any) -> dict[str, Any]:
        """Those that this role knows, as numbers or booleans where they look like them."""
        chosen = {}
        for name, secret in self.settings.properties.items():
            key, text = name.replace(".", "_"), secret.get_secret_value()
            if not any(key in each.DEFAULT_CONFIG for each in _ROLES):
                raise ConfigError(f"kafka-python has no property {name!r}")
            if key in role.DEFAULT_CONFIG:
                chosen[key] = text
                if not key.endswith(("password", "name", "id", "rack")):
                    with suppress(msgspec.DecodeError):
                        chosen[key] = msgspec.json.decode(text)
        return chosen


class Admin(interface.Admin):
    def __init__(self, admin: Any) -> None:
        self._admin = admin

    @_translated()
    def partitions(self, topic: str) -> int:
        [found] = _watched(lambda: self._admin.describe_topics([topic]))
        error = errors.for_code(found["error_code"])
        if error not in (errors.NoError, errors.UnknownTopicOrPartitionError):
            raise error(topic)
        return len(found["partitions"])

    def config(self, topic: str) -> dict[str, str]:
        found = _watched(lambda: self._admin.describe_configs([ConfigResource("topic", topic)], config_filter="all"))
        return {name: entry["value"] for name, entry in found["topic"][topic].items()}

    def create(self, topic: str, partitions: int, config: Mapping[str, str]) -> None:
        def create() -> None:
            with suppress(errors.TopicAlreadyExistsError):
                self._admin.create_topics({topic: {"num_partitions": partitions, "configs": config}})

        _watched(create)

    def watermarks(self, topic: str, partitions: Iterable[int], *, high: bool) -> dict[int, int]:
        spec = kafka.OffsetSpec.LATEST if high else kafka.OffsetSpec.EARLIEST
        wanted = {TopicPartition(topic, partition): spec for partition in partitions}
        found = _watched(lambda: self._admin.list_partition_offsets(wanted))
        return {each.partition: answer.offset for each, answer in found.items()}

    def close(self) -> None:
        _close(self._admin.close)


def _close(call: Callable[[], None]) -> None:
    with suppress(Disconnected):
        _watched(call, 2)


class Reader(interface.Reader):
    def __init__(self, consumer: Any, topic: str) -> None:
        self._consumer, self._topic = consumer, topic

    @_translated()
    def follow(self, partition: int, offset: int) -> None:
        place = TopicPartition(self._topic, partition)
        self._consumer.assign([*self._consumer.assignment(), place])
        self._consumer.seek(place, offset)

    @_translated()
    def drop(self, partition: int) -> None:
        self._consumer.assign([each for each in self._consumer.assignment() if each.partition != partition])

    @_translated()
    def poll(self, seconds: float) -> dict[int, Messages]:
        polled = self._consumer.poll(seconds * 1000, POLL_MESSAGES)
        return {place.partition: _columns(run) for place, run in polled.items()}

    @_translated()
    def position(self, partition: int) -> int:
        return int(self._consumer.position(TopicPartition(self._topic, partition), REQUEST_SECONDS * 1000))

    @_translated()
    def committed(self, topic: str, partition: int) -> Offset | None:
        try:
            found = self._consumer.committed(TopicPartition(topic, partition), True, REQUEST_SECONDS * 250)
        except errors.KafkaTimeoutError:
            raise TimeoutError from None
        return Offset(found.offset, found.metadata or "") if found else None

    def close(self) -> None:
        _close(self._consumer.close)


def _columns(run: list[Any]) -> Messages:
    return Messages(run, list(map(_VALUE, run)), list(map(_KEY, run)), list(map(_TIMESTAMP, run)), _OFFSET, _HEADERS)


class Member(interface.Member, kafka.ConsumerRebalanceListener):  # type: ignore[misc]
    """The listener's methods run on the client's I/O thread while `poll` waits for them, so they only take notes."""

    def __init__(self, consumer: Any, topic: str) -> None:
        super().__init__()
        self._consumer = consumer
        consumer.subscribe([topic], listener=self)
        _watched(consumer.topics)  # or else the first assignment is often made before the topic is known, and is empty

    def on_partitions_assigned(self, assigned: set[Any]) -> None:
        # Nothing is read through this consumer. With a position of its own it does not even ask for the group's.
        self._consumer.pause(*assigned)
        for place in assigned:
            self._consumer.seek(place, 0)
        self._on_assigned(assigned, self._consumer.group_metadata().member_id)

    def on_partitions_revoked(self, revoked: set[Any]) -> None:
        self._on_revoked(revoked)

    def on_partitions_lost(self, lost: set[Any]) -> None:
        self._on_revoked(lost, lost=True)

    @_translated()
    def _poll(self) -> None:
        # The client throws away a join that completes between two polls, so stay with one until it is done.
        deadline = time.monotonic() + REQUEST_SECONDS / 4
        self._consumer.poll(1)
        while not (stable := self._membership()[0] is not None) and not self._lost and time.monotonic() < deadline:
            # It also forgets a join that new metadata began, if the poll ends first, and would then wait for good.
            self._consumer._coordinator.request_rejoin()
            self._consumer.poll(100)
        self.joined |= stable

    def _membership(self) -> tuple[object | None, str]:
        metadata = self._consumer.group_metadata()
        return metadata if metadata.state == MemberState.STABLE else None, metadata.member_id

    def close(self) -> None:
        _close(self._consumer.close)


class Writer(interface.Writer):
    def __init__(self, producer: Any, timeout: float, transactional: bool) -> None:
        self._producer, self._timeout = producer, timeout
        if transactional:
            try:
                _watched(producer.init_transactions, timeout)
            except StreamdetectError:
                self.close()
                raise

    @_translated()
    def write(self, records: Iterable[Record]) -> None:
        send = self._producer.send
        sent = [send(topic, value, key, list(headers), partition) for topic, key, value, partition, headers in records]
        self._producer.flush(self._timeout)
        for receipt in sent:
            if receipt.failed():
                raise receipt.exception

    def commit(self, records: Iterable[Record], offsets: Offsets, fence: object) -> None:
        positions = {TopicPartition(*place): kafka.OffsetAndMetadata(*offset) for place, offset in offsets.items()}

        def transact() -> None:
            self._producer.begin_transaction()
            self.write(records)
            try:
                self._producer.send_offsets_to_transaction(positions, fence)
            except errors.CommitFailedError as error:
                self._producer.abort_transaction()
                raise Aborted(str(error)) from None
            self._producer.commit_transaction()

        _watched(transact, self._timeout)

    def close(self) -> None:
        # Closing flushes first, and a flush that times out would leave the client's thread running for good.
        def close() -> None:
            try:
                self._producer.close(0)  # even if it fails, the client no longer tries the same at exit
            except errors.KafkaTimeoutError:
                self._producer.flush()
                self._producer.close(0)

        _close(close)
