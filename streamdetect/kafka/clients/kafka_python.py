"""The interface on kafka-python."""

import logging
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from operator import attrgetter
from typing import Any

import kafka
import msgspec
from kafka import TopicPartition, errors
from kafka.admin import ConfigResourceType
from kafka.coordinator.assignors.cooperative_sticky import CooperativeStickyAssignor
from kafka.protocol.admin import DescribeConfigsRequest
from kafka.structs import MemberState

from streamdetect.errors import ConfigError, StreamdetectError
from streamdetect.kafka.clients import interface
from streamdetect.kafka.clients.errors import Aborted, Disconnected, classify, first_cause, refused, within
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

# The client's own errors that are not marked as retriable, but that a new session mends.
_PASSING = (
    errors.CommitFailedError, errors.IllegalStateError, errors.LogTruncationError, errors.TransactionAbortedError,
    errors.UnknownBrokerIdError,
)  # fmt: skip
_LOGINS = {
    "AWS_MSK_IAM": "AWS credentials or a region that are missing or wrong, or an IAM policy that refuses them",
    "GSSAPI": "a Kerberos ticket that is missing or refused",
}
_END = "\0"  # confluent-kafka writes it after an offset's metadata, and needs it to read that
_ROLES = (kafka.KafkaAdminClient, kafka.KafkaConsumer, kafka.KafkaProducer)
_VALUE, _KEY, _TIMESTAMP, _OFFSET, _HEADERS = map(attrgetter, ("value", "key", "timestamp", "offset", "headers"))


def _translate(error: Exception, topic: str | None = None) -> StreamdetectError:
    if isinstance(error, errors.KafkaConfigurationError):
        return ConfigError(f"kafka-python refuses the settings: {error}")
    # A broker's error is often wrapped in a plain KafkaError, as text. With none inside, a connection was lost.
    if code := re.search(r"\[Error (-?\d+)\]", str(error)):
        return classify(int(code[1]), str(error), topic)
    if getattr(error, "retriable", False) or isinstance(error, _PASSING) or type(error) is errors.KafkaError:
        return Disconnected(str(error))
    return refused(str(error), topic)


@contextmanager
def _translated(topic: str | None = None) -> Iterator[None]:
    try:
        yield
    except errors.KafkaError as error:
        raise _translate(error, topic) from None


def _with_timeout[T](call: Callable[[], T], seconds: float = REQUEST_SECONDS, topic: str | None = None) -> T:
    with _translated(topic):
        return within(seconds, call)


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
            _attempt(each.close)
        reason = first_cause([_translate(each) for each in (*failures.reasons, timeout)])
        if (mechanism := config["sasl_mechanism"]) and "socket disconnected" in str(reason):  # the answer is often lost
            wrong = _LOGINS.get(mechanism, "a wrong SASL user or password")
            raise Disconnected(f"the broker hung up, as it does after {wrong}") from None
        raise reason from None
    except (OSError, ValueError) as error:
        raise ConfigError(f"kafka-python refuses the settings: {error}") from None
    finally:
        log.removeHandler(failures)


class PythonClient(interface.Client):
    name = f"kafka-python {kafka.__version__}"

    def admin(self) -> Admin:
        return Admin(self._connect(kafka.KafkaAdminClient, {}, {}))

    def reader(self, topic: str, fetch_wait_ms: int = 100) -> Reader:
        return Reader(self._consumer({"fetch_max_wait_ms": fetch_wait_ms, "fetch_max_bytes": FETCH_BYTES}, {}), topic)

    def member(self) -> Member:
        heartbeat, session, poll, _ = self._milliseconds()
        timeouts = {"heartbeat_interval_ms": heartbeat, "session_timeout_ms": session, "max_poll_interval_ms": poll}
        fixed = {"partition_assignment_strategy": [CooperativeStickyAssignor], **timeouts}
        return Member(self._consumer({}, fixed), self.settings.input_topic)

    def writer(self, transactional_id: str | None = None, batch_bytes: int = BATCH_BYTES) -> Writer:
        fixed = {"enable_idempotence": True, "transactional_id": transactional_id, "batch_size": batch_bytes}
        usual = {"retry_backoff_ms": 10, "linger_ms": 20, "metrics_enabled": False}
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

    def _ask[T](self, call: Callable[[], T], topic: str | None = None) -> T:
        try:
            return _with_timeout(call, topic=topic)
        except Disconnected:
            # The client asks only the brokers that were up when it last looked, even if all of those have died since.
            _attempt(lambda: self._admin._manager.bootstrap(timeout_ms=1_000))
            raise

    def partitions(self, topic: str) -> int:
        [found] = self._ask(lambda: self._admin.describe_topics([topic]), topic)
        if found["error_code"] not in (0, errors.UnknownTopicOrPartitionError.errno):
            raise _translate(errors.for_code(found["error_code"])(), topic)
        return len(found["partitions"])

    def config(self, topic: str) -> dict[str, str]:
        # The client's `describe_configs` drops the error code, so that a refusal looks like a topic without settings.
        request, manager = (
            DescribeConfigsRequest(resources=[(ConfigResourceType.TOPIC, topic, None)]),
            self._admin._manager,
        )

        async def send() -> Any:
            return await manager.send(request)

        [found] = self._ask(lambda: manager.run(send), topic).results
        if found.error_code:
            raise _translate(errors.for_code(found.error_code)(found.error_message), topic)
        return {entry.name: entry.value for entry in found.configs}

    def create(self, topic: str, partitions: int, config: Mapping[str, str]) -> None:
        def create() -> None:
            with suppress(errors.TopicAlreadyExistsError):
                self._admin.create_topics({topic: {"num_partitions": partitions, "configs": config}})

        self._ask(create, topic)

    def offsets_at(self, topic: str, partitions: Iterable[int], timestamp: int) -> dict[int, int]:
        wanted = {TopicPartition(topic, partition): timestamp for partition in partitions}
        found = self._ask(lambda: self._admin.list_partition_offsets(wanted), topic)
        return {each.partition: answer.offset for each, answer in found.items()}

    def has_members(self, group: str) -> bool:
        found = self._ask(self._admin.list_groups)
        return any(each["group_id"] == group and each.get("group_state") not in ("Empty", "Dead") for each in found)

    def versions(self) -> tuple[int, int]:
        """The newest TxnOffsetCommit request and the newest `metadata.version` that a broker supports."""
        requests = {key.name: newest for key, (_, newest) in self._ask(self._admin.api_versions).items()}
        if (offset_commit := requests.get("TxnOffsetCommit", -1)) < 3:  # too old to have features
            return offset_commit, 0
        feature = self._ask(self._admin.describe_features).get("metadata.version", {})
        return offset_commit, feature.get("supported", (0, 0))[1]

    def close(self) -> None:
        _attempt(self._admin.close)


def _attempt(call: Callable[[], None]) -> None:
    with suppress(Disconnected):
        _with_timeout(call, 2)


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

    def poll(self, seconds: float) -> dict[int, Messages]:
        with _translated(self._topic):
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
        return Offset(found.offset, (found.metadata or "").rstrip(_END)) if found else None

    def close(self) -> None:
        _attempt(self._consumer.close)


def _columns(run: list[Any]) -> Messages:
    return Messages(run, list(map(_VALUE, run)), list(map(_KEY, run)), list(map(_TIMESTAMP, run)), _OFFSET, _HEADERS)


class Member(interface.Member, kafka.ConsumerRebalanceListener):  # type: ignore[misc]
    """The listener's methods run on the client's I/O thread while `poll` waits for them, so they only take notes."""

    def __init__(self, consumer: Any, topic: str) -> None:
        super().__init__()
        self._consumer = consumer
        consumer.subscribe([topic], listener=self)
        # Or else the first assignment is often made before the topic is known, and is empty.
        _with_timeout(consumer.topics)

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
            # It also forgets a join that new metadata began, if the poll ends first, and would then wait for ever.
            self._consumer._coordinator.request_rejoin()
            self._consumer.poll(100)
        self.joined |= stable

    def _membership(self) -> tuple[object | None, str]:
        metadata = self._consumer.group_metadata()
        return metadata if metadata.state == MemberState.STABLE else None, metadata.member_id

    def close(self) -> None:
        _attempt(self._consumer.close)


class Writer(interface.Writer):
    def __init__(self, producer: Any, timeout: float, transactional: bool) -> None:
        self._producer, self._timeout = producer, timeout
        if transactional:
            try:
                _with_timeout(producer.init_transactions, timeout)
            except StreamdetectError:
                self.close()
                raise

    def write(self, records: Iterable[Record]) -> None:
        send, sent, failures, topic = self._producer.send, [], [], None
        try:
            for topic, key, value, partition, headers in records:
                sent.append((topic, send(topic, value, key, list(headers), partition)))
            topic = None
            self._producer.flush(self._timeout)
        except errors.KafkaError as error:
            failures.append(_translate(error, topic))
        if failures := [_translate(each.exception, topic) for topic, each in sent if each.failed()] + failures:
            raise first_cause(failures)

    def commit(self, records: Iterable[Record], offsets: Offsets, fence: object) -> None:
        positions = {
            TopicPartition(*place): kafka.OffsetAndMetadata(position, metadata + _END)
            for place, (position, metadata) in offsets.items()
        }

        def transact() -> None:
            self._producer.begin_transaction()
            self.write(records)
            try:
                self._producer.send_offsets_to_transaction(positions, fence)
            except errors.CommitFailedError as error:
                self._producer.abort_transaction()
                raise Aborted(str(error)) from None
            self._producer.commit_transaction()

        _with_timeout(transact, self._timeout)

    def close(self) -> None:
        # Closing flushes first, and a flush that times out would leave the client's thread running for ever.
        def close() -> None:
            try:
                self._producer.close(0)  # even if it fails, the client no longer tries the same at exit
            except errors.KafkaTimeoutError:
                self._producer.flush()
                self._producer.close(0)

        _attempt(close)
