"""Both adapters keep the same promises."""

import socket
import threading
from contextlib import ExitStack, closing
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from streamdetect import StreamdetectError, load_settings
from streamdetect.kafka.clients import Aborted, Disconnected, Offset, Record, choose_client, confluent
from streamdetect.kafka.clients.kafka_python import PythonClient
from streamdetect.kafka.rekeying.placement import PARTITIONERS
from streamdetect.kafka.topics import read_span
from streamdetect.settings.kafka import KafkaSettings
from tests.kafka.broker import PASSWORD, USER, free_ports
from tests.kafka.deployment import wait_for


@pytest.fixture
def opened():
    with ExitStack() as stack:
        yield lambda role: stack.enter_context(closing(role))


@pytest.fixture
def impatient(monkeypatch):
    for adapter in ("confluent", "kafka_python"):
        monkeypatch.setattr(f"streamdetect.kafka.clients.{adapter}.REQUEST_SECONDS", 2)


def test_calls_that_never_return_are_left_behind(monkeypatch):
    release = threading.Event()
    hung = Mock(
        **{f"{name}.side_effect": lambda *_: release.wait() for name in ("close", "send_offsets_to_transaction")}
    )
    hung.flush.return_value = 0
    monkeypatch.setattr(confluent, "_CLOSING_SECONDS", 0.05)
    monkeypatch.setattr(confluent.rd, "Producer", lambda _: hung)
    with pytest.raises(Disconnected, match="no answer"):
        confluent.Writer({}, 0.05).commit([], {}, None)
    confluent.Reader(hung, "topic").close()
    assert hung.close.called and not hung.commit_transaction.called
    release.set()


def test_an_admin_whose_known_brokers_have_all_died_goes_back_to_the_bootstrap_servers(broker, opened):
    admin, [unused] = opened(PythonClient(KafkaSettings(bootstrap_servers=broker.address)).admin()), free_ports(1)
    cluster = admin._admin._manager.cluster
    cluster._brokers = {99: SimpleNamespace(node_id=99, host="127.0.0.1", port=unused, rack=None)}
    with pytest.raises(Disconnected):
        admin.partitions("nothing")
    assert admin.partitions("nothing") == 0


def client_of(deployment):
    return choose_client(load_settings(deployment.config).kafka)


def joined(member, partitions):
    wait_for(lambda: (member.poll(), len(member.owned) == partitions)[1], "the assignment")
    return member


def test_a_reader_skips_aborted_messages_and_passes_markers(deploy, client, opened):
    deployment = deploy(client, 1)
    producer = deployment.producer(**{"transactional.id": deployment.name})
    producer.init_transactions()
    for value, end in [(b"kept", producer.commit_transaction), (b"aborted", producer.abort_transaction)]:
        producer.begin_transaction()
        producer.produce(deployment.input, value, b"key", timestamp=1234, headers={"name": b"text"})
        producer.flush()
        end()
    reader = opened(client_of(deployment).reader(deployment.input))

    [messages] = read_span(reader, 0, 0, 4)

    assert (messages.values, messages.keys, messages.timestamps) == ([b"kept"], [b"key"], [1234])
    assert (messages.offsets(), messages.headers()) == ([0], [[("name", b"text")]])


def test_an_open_transaction_hides_neither_its_offset_nor_its_end(deploy, client, opened, impatient):
    deployment = deploy(client, 1)
    producer = deployment.producer(**{"transactional.id": deployment.name})
    producer.init_transactions()
    producer.begin_transaction()
    producer.produce(deployment.input, b"pending")
    producer.flush()
    deployment.commit_offset(0, 7, within=producer)
    ours = client_of(deployment)
    reader = opened(ours.reader(deployment.input))

    assert opened(ours.admin()).watermarks(deployment.input, [0], high=True) == {0: 1}
    with pytest.raises(TimeoutError):
        reader.committed(deployment.input, 0)
    producer.commit_transaction()
    assert wait_for(lambda: reader.committed(deployment.input, 0), "the offset").position == 7


def test_the_broker_aborts_a_commit_from_an_old_generation(deploy, client, opened):
    deployment = deploy(client, 2)
    deployment.create(deployment.output, 1)
    ours = client_of(deployment)
    writer, first = opened(ours.writer(deployment.name)), joined(opened(ours.member()), 2)
    stale, second = first.fence(), opened(ours.member())
    joining = threading.Thread(target=joined, args=(second, 1))
    joining.start()
    wait_for(lambda: (first.poll(), not joining.is_alive())[1], "the rebalance")
    offsets = {(deployment.input, 0): Offset(5, "note")}

    with pytest.raises(Aborted):
        writer.commit([Record(deployment.output, None, b"stale")], offsets, stale)
    writer.commit([Record(deployment.output, None, b"current")], offsets, first.fence())

    assert [message.value() for message in deployment.read(deployment.output)] == [b"current"]
    assert opened(ours.reader(deployment.input)).committed(deployment.input, 0) == Offset(5, "note")


@pytest.mark.parametrize("codec", ["gzip", "snappy", "lz4", "zstd"])
def test_compressed_input_is_read(deploy, client, opened, codec):
    deployment = deploy(client, 1)
    deployment.produce([(None, b"much the same " * 100)], **{"compression.type": codec})
    [messages] = read_span(opened(client_of(deployment).reader(deployment.input)), 0, 0, 1)
    assert messages.values == [b"much the same " * 100]


def test_keys_go_where_the_partitioners_put_them(deploy, client, opened):
    deployment, names = deploy(client, 7), [f"sensor-{number}-ü".encode() for number in range(60)]
    for ours, theirs in [("crc32", "consistent"), ("fnv1a", "fnv1a"), ("murmur2", "murmur2")]:
        deployment.produce([(name, ours) for name in names], partitioner=theirs)
    opened(client_of(deployment).writer()).write(Record(deployment.input, name, b"murmur2") for name in names)

    messages = deployment.read(deployment.input)

    assert len(messages) == 4 * len(names)
    assert all(PARTITIONERS[each.value().decode()](each.key()) % 7 == each.partition() for each in messages)


def secure(broker, client, **changes):
    usual = {"tls_ca_file": broker.certificate, "sasl_mechanism": "PLAIN", "sasl_username": USER}
    fields = {"bootstrap_servers": broker.secure_address, "client": client, "sasl_password": PASSWORD}
    return choose_client(KafkaSettings(**usual | fields | changes))


def test_a_wrong_password_is_named_and_not_shown(broker, client, opened, impatient):
    with pytest.raises(StreamdetectError, match=r"user(name)? or password") as refusal:
        opened(secure(broker, client, sasl_password="guess-123").admin()).partitions("any")
    assert "guess-123" not in str(refusal.value)


def test_an_unknown_certificate_is_refused(broker, client, opened, impatient):
    with pytest.raises(StreamdetectError, match="certificate"):
        opened(secure(broker, client, tls=True, tls_ca_file=None).admin()).partitions("any")


def test_a_client_certificate_is_presented(broker, client, opened):
    files = {"tls_ca_file": broker.certificate, "tls_cert_file": broker.certificate, "tls_key_file": broker.key}
    settings = KafkaSettings(bootstrap_servers=broker.mutual_address, client=client, **files)
    assert opened(choose_client(settings).admin()).partitions("absent") == 0


def test_properties_reach_the_client_and_unknown_ones_are_named(broker, client, opened):
    properties = {"client": {"rack": "1"}, "metadata.max.age.ms": 5000, "isolation.level": "read_committed"}
    assert opened(secure(broker, client, properties=properties).admin()).partitions("absent") == 0
    with pytest.raises(StreamdetectError, match=r"lingr\.ms"):
        secure(broker, client, properties={"lingr.ms": 5}).admin()


def test_failing_to_connect_leaves_no_thread_behind(impatient):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        settings = KafkaSettings(bootstrap_servers=f"127.0.0.1:{deaf.getsockname()[1]}", client="kafka-python")
        before = set(threading.enumerate())
        with pytest.raises(Disconnected):
            choose_client(settings).admin()
    wait_for(lambda: set(threading.enumerate()) <= before, "the client's thread to end", 10)
