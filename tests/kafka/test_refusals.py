"""What a cluster refuses is worked around, or stops the worker with the topic and the cause. Nothing waits for ever."""

from contextlib import closing

import pytest
from confluent_kafka import KafkaError, TopicPartition
from confluent_kafka.admin import AclBinding
from kafka import errors

from streamdetect import ConfigError, StreamdetectError, load_settings
from streamdetect.kafka import brokers, clients, topics
from streamdetect.kafka.clients import Disconnected, Record, Refused, choose_client, confluent, kafka_python
from streamdetect.kafka.rekeying.placement import Placement
from streamdetect.kafka.state.recovery import restore_placement
from streamdetect.settings.kafka import KafkaSettings
from tests.kafka import plant
from tests.kafka.broker import PASSWORD, USER


def connected(deployment):
    return closing(topics.Topics(choose_client(load_settings(deployment.config).kafka)))


@pytest.mark.parametrize(
    ("code", "kind"),
    [(6, Disconnected), (19, Disconnected), (22, Disconnected), (90, Disconnected)]
    + [(code, Refused) for code in (-1, 10, 18, 29, 32, 35, 40, 42, 81)],
)
def test_both_clients_sort_an_error_alike(code, kind):
    theirs = errors.for_code(code)()
    assert isinstance(confluent._translate(KafkaError(code), "alerts"), kind)
    for error in (theirs, errors.KafkaError(f"Unexpected error in EndTxnResponse: {theirs}")):
        assert isinstance(sorted_out := kafka_python._translate(error, "alerts"), kind)
        assert "'alerts'" in str(sorted_out)


def test_a_topic_without_leaders_is_an_outage():
    error = KafkaError(KafkaError._NOENT, "Failed to query partition leaders: No leaders found")
    assert isinstance(confluent._translate(error, "state"), Disconnected)


def test_topics_that_take_only_small_batches_get_everything(deploy, client):
    deployment, small = deploy(client, 1), {"max.message.bytes": "100000"}
    deployment.configure("[defaults]\nvalid_range = [0, 1]")
    deployment.create(deployment.output, 1, small)
    deployment.create(f"{deployment.name}.dead-letters", 1, small)
    deployment.create(f"{deployment.name}.state", 1, {"max.message.bytes": "20000", "cleanup.policy": "compact"})
    rubbish = [(None, "?" * 300)] * 1000
    deployment.produce([*plant.messages(plant.readings(0, 2, sensors=1000)), *rubbish, (None, "?" * 200_000)])

    deployment.command("run", "--until-end")

    assert len(deployment.alerts()) == 1000
    assert ["truncated" in letter for letter in deployment.dead_letters()] == [False] * 1000 + [True]


def test_a_message_that_can_never_fit_is_refused_with_its_topic(deploy, client):
    deployment = deploy(client, 1)
    deployment.create(deployment.output, 1, {"max.message.bytes": "200"})
    records = [Record(deployment.output, b"key", b"?" * 300)] * 20
    refusal = pytest.raises(Refused, match=rf"{deployment.output}.*(?i:too ?large)")
    with connected(deployment) as ours, closing(ours.writer([ours.alerts], deployment.name)) as writer, refusal:
        writer.commit(records, {}, None)


def test_the_state_topic_is_made_without_settings_that_the_cluster_refuses(deploy, client, monkeypatch):
    monkeypatch.setitem(topics._SMALL_SEGMENTS, "segment.bytes", "1")  # INVALID_CONFIG, as from a serverless cluster
    with connected(deploy(client, 1)) as ours:
        ours.prepare()
        config = ours.admin.config(ours.state)
    assert (config["cleanup.policy"], config["segment.ms"]) == ("compact", "604800000")


def test_settings_that_may_not_be_read_stop_the_worker_only_where_it_needs_them(broker, deploy, client):
    login = {"sasl_mechanism": "PLAIN", "sasl_username": USER, "sasl_password": PASSWORD}
    deployment = deploy(
        client, 1, bootstrap_servers=broker.secure_address, tls_ca_file=str(broker.certificate), **login
    )
    rights = [
        AclBinding("topic", deployment.input, "literal", f"User:{USER}", "*", each, "allow")
        for each in ("read", "write")
    ]
    for done in deployment.admin.create_acls(rights).values():
        done.result()
    with connected(deployment) as ours:
        with pytest.raises(Refused, match=rf"{deployment.input}.*(?i:authorization)"):
            ours.prepare()
        with closing(ours.writer([ours.input])) as writer:
            writer.write([Record(ours.input, None, b"written")])
    assert deployment.ends(deployment.input) == {0: 1}


@pytest.mark.parametrize("rekeyed", [False, True], ids=["keyed", "rekeyed"])
def test_an_expired_placement_is_worked_out_from_the_models(deploy, rekeyed):
    deployment = deploy("kafka-python" if rekeyed else "confluent")
    deployment.produce(plant.messages(plant.readings(0, 5)), partitioner="consistent")
    worker = deployment.start()
    deployment.wait_until_done()
    if rekeyed:
        deployment.produce(plant.messages(plant.readings(5, 10), key=lambda _: "gateway"))
        deployment.wait_until_done()
    worker.stop()

    for client in ("confluent", "kafka-python"):
        deployment.configure(client=client)
        [done] = deployment.admin.delete_records([TopicPartition(f"{deployment.name}.placement", 0, -1)]).values()
        done.result()
        with connected(deployment) as ours:
            assert Placement(ours).expired
            restore_placement(ours, load_settings(deployment.config), accept_gap=False)
            placement = Placement(ours)
        assert (placement.candidates, placement.rekeyed, placement.expired) == (["crc32"], rekeyed, False)


def test_of_two_deployments_that_start_at_once_with_one_group_one_is_refused(deploy, client):
    first = deploy(client, 1)
    second = deploy(client, 1, group_id=first.name)
    with connected(first) as ours, connected(second) as theirs:
        ours.prepare()
        theirs.prepare()
        early, late = Placement(ours), Placement(theirs)
        early.claim()
        with pytest.raises(StreamdetectError, match=r"choose another kafka\.group_id"):
            late.claim()


def test_brokers_are_checked_for_fencing_and_for_the_marker_bug(broker, client, monkeypatch):
    ours, warnings = choose_client(KafkaSettings(bootstrap_servers=broker.address, client=client)), []
    monkeypatch.setattr(brokers.log, "warning", lambda *said: warnings.append(said[0]))
    brokers.check_brokers(ours)
    assert not warnings
    monkeypatch.setattr(brokers, "_DROPS_MARKERS", 27)  # that of the tests' broker
    brokers.check_brokers(ours)
    assert "KAFKA-20734" in warnings[0]
    monkeypatch.setattr(kafka_python.Admin, "versions", lambda _: (2, 0))
    with pytest.raises(StreamdetectError, match=r"Kafka 2\.5 or later"):
        brokers.check_brokers(ours)


def test_a_login_that_needs_a_package_names_its_extra(monkeypatch):
    monkeypatch.setattr(clients, "find_spec", lambda _: None)
    with pytest.raises(ConfigError, match='botocore; install the "aws" extra'):
        choose_client(KafkaSettings(sasl_mechanism="AWS_MSK_IAM", tls=True))
