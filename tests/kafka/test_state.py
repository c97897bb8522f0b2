"""Models into and out of Kafka, and what happens when something that a restore needs is gone."""

from contextlib import closing

import pytest
from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition
from confluent_kafka.admin import NewPartitions

from streamdetect import Detector, load_settings
from streamdetect.kafka.clients import choose_client
from streamdetect.kafka.state.transfer import export, seed
from streamdetect.kafka.topics import Topics
from tests.kafka import plant
from tests.kafka.deployment import by_sensor, wait_for

BEFORE, AFTER = plant.readings(0, 200), plant.readings(200, 400)


def continued():
    detector = Detector()
    detector.update_many(BEFORE)
    later = Detector.from_bytes(detector.to_bytes()).update_many(AFTER)
    return detector, by_sensor([*detector.open_alerts(), *later])


def test_a_seeded_group_goes_on_where_the_recording_ended(deploy, client, tmp_path):
    deployment, (detector, expected) = deploy(client, partitions=0), continued()
    detector.save(tmp_path / "state")

    deployment.command("seed", tmp_path / "state", "--partitions", 3)
    deployment.produce(plant.messages(AFTER))
    deployment.command("run", "--until-end")

    assert deployment.alerts() == expected
    assert "has run before" in deployment.command("seed", tmp_path / "state", status=1).stderr


def test_seed_waits_for_the_coordinator_of_a_new_cluster(deploy, monkeypatch):
    codes = [KafkaError.NOT_COORDINATOR, KafkaError.COORDINATOR_LOAD_IN_PROGRESS, KafkaError.COORDINATOR_NOT_AVAILABLE]

    class Early(Consumer):
        def committed(self, *arguments):
            if codes:
                raise KafkaException(KafkaError(codes.pop()))
            return super().committed(*arguments)

    monkeypatch.setattr("confluent_kafka.Consumer", Early)
    settings = load_settings(deploy().config)
    with closing(Topics(choose_client(settings.kafka))) as topics:
        seed(topics, settings, continued()[0], "murmur2")
        assert not codes
        assert export(topics, settings).census().sensors == 12


def test_more_partitions_stop_the_worker_and_export_is_the_way_on(deploy, tmp_path):
    deployment = deploy()
    deployment.produce(plant.messages(BEFORE))
    worker = deployment.start()
    deployment.wait_until_done()
    deployment.admin.create_partitions([NewPartitions(deployment.input, 5)])[deployment.input].result()
    wait_for(lambda: worker.process.poll() == 1, "the worker to stop")
    assert "has 5 partitions" in worker.log
    assert "streamdetect export" in deployment.command("run", status=1).stderr
    deployment.produce(plant.messages(AFTER))

    deployment.command("export", tmp_path / "state")
    deployment.configure(group_id=f"{deployment.name}-2")
    deployment.command("seed", tmp_path / "state", "--after", deployment.name)
    deployment.command("run", "--until-end")

    assert deployment.alerts() == plant.unbroken(plant.readings(0, 400))
    assert not deployment.dead_letters()
    assert not deployment.ends(f"{deployment.name}-2.rekeyed")


def delete_input(deployment):
    [done] = deployment.admin.delete_records([TopicPartition(deployment.input, 0, len(BEFORE) + 24)]).values()
    done.result()


def reset_offsets(deployment):
    deployment.commit_offset(0, len(BEFORE) + 24)


def delete_offsets(deployment):
    deployment.admin.delete_consumer_groups([deployment.name])[deployment.name].result()


def delete_snapshot(deployment):
    producer = deployment.producer()
    producer.produce(f"{deployment.name}.state", None, "chunk-0", 0)
    producer.flush()


GAPS = {
    delete_input: "retention has deleted offsets 2400 to 2423",
    reset_offsets: "offset was reset to 2424",
    delete_offsets: "offset has expired or was deleted",
    delete_snapshot: "snapshot is missing",
}


@pytest.mark.parametrize("damage", GAPS)
def test_a_gap_stops_the_worker_until_it_is_accepted(deploy, damage):
    deployment = deploy(partitions=1)
    deployment.produce(plant.messages(BEFORE))
    deployment.command("run", "--until-end")
    deployment.produce(plant.messages(AFTER))
    damage(deployment)

    refusal = deployment.command("run", status=1).stderr.splitlines()[-1]
    assert GAPS[damage] in refusal
    assert "--accept-gap" in refusal

    log = deployment.command("run", "--accept-gap", "--until-end").stderr
    assert f"with {0 if damage is delete_snapshot else 12} sensors" in log
    deployment.wait_until_done()


def test_seed_names_the_sensors_that_its_settings_restart(deploy, tmp_path):
    deployment = deploy()
    continued()[0].save(tmp_path / "state")
    said = deployment.command("seed", tmp_path / "state", "--set", "sensors.pump-0.counter=true").stderr
    assert "learn anew: 'pump-0'" in said


def test_hand_overs_between_two_windows_keep_all_that_reconfiguring_keeps(deploy, client):
    deployment, detector, alerts = deploy(client, 2), Detector(), []
    for turn, window in enumerate((8, 12, 8)):
        frame = plant.readings(200 * turn, 200 * turn + 200)
        deployment.configure(f"[defaults]\nwindow = {window}")
        deployment.produce(plant.messages(frame))
        deployment.command("run", "--until-end")
        detector.reconfigure(load_settings(deployment.config))
        alerts += detector.update_many(frame)
    assert alerts
    assert deployment.alerts() == by_sensor(alerts)
