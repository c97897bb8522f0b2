"""Groups that release 0.1.0 left behind go on, and the alert topic is made to agree with the models."""

import gzip
import random
from pathlib import Path

import msgspec
import pytest
from confluent_kafka import TopicPartition
from msgspec.structs import replace

from streamdetect import Alert, Detector
from streamdetect.kafka.state.incidents import Published, as_published, reconcile
from tests.kafka import plant
from tests.kafka.saved.record import readings


def put_back(deployment, story):
    """Each record at its old offset. A gap in the offsets is a transaction's marker."""
    saved = msgspec.msgpack.decode(gzip.decompress(Path(__file__).with_name("saved").joinpath(story).read_bytes()))
    name, producer = deployment.name, deployment.producer(**{"transactional.id": "putting-back", "retry.backoff.ms": 5})
    producer.init_transactions()
    for suffix, (partitions, records) in saved["topics"].items():
        deployment.create(name + suffix, partitions, {"cleanup.policy": "compact" if suffix == ".state" else "delete"})
        producer.list_topics(name + suffix)
        producer.begin_transaction()
        ends = dict.fromkeys(range(partitions), 0)
        for partition, offset, key, value in sorted(records):
            if offset > ends[partition]:
                producer.commit_transaction()
                producer.begin_transaction()
            value = value.replace(saved["name"].encode(), name.encode()) if key == b"manifest" else value
            producer.produce(name + suffix, value, key, partition)
            ends[partition] = offset + 1
        producer.commit_transaction()
        assert sorted((each.partition(), each.offset()) for each in deployment.read(name + suffix)) == sorted(
            tuple(record[:2]) for record in records
        )
    with deployment.consumer() as consumer:
        offsets = [TopicPartition(name + suffix, *rest) for suffix, *rest in saved["offsets"]]
        consumer.commit(offsets=offsets, asynchronous=False)


def incidents(alerts):
    """Each incident's alerts, having checked that it has one start, and nothing after its end."""
    assert len({alert["id"] for alert in alerts}) == len(alerts)
    grouped = {}
    for alert in alerts:
        earlier = grouped.setdefault(alert["incident"], [])
        assert (alert["status"] == "opened") == (not earlier)
        assert not earlier or earlier[-1]["status"] != "resolved"
        earlier.append(alert)
    return list(grouped.values())


def published(deployment):
    return incidents([alert for run in deployment.alerts().values() for alert in run])


def test_after_a_clean_stop_there_is_no_gap_no_relearning_and_no_room_for_another_input(deploy, client):
    deployment = deploy(client, partitions=0)
    put_back(deployment, "0.1.0-clean.msgpack.gz")
    before = {run[0]["incident"] for run in published(deployment) if run[-1]["status"] != "resolved"}
    other = deploy(client, 3, group_id=deployment.name)
    assert "choose another kafka.group_id" in other.command("run", "--accept-gap", status=1).stderr
    deployment.produce(plant.messages(readings(245, 345)))

    log = deployment.command("run", "--until-end").stderr

    assert "stopped after 500 readings" in log
    assert "other alerts" not in log
    ends = {run[0]["incident"]: run[-1].get("reason") for run in published(deployment)}
    assert len(before) >= 2
    assert {ends[incident] for incident in before} == {"recovered"}
    # The spike at minute 339 comes too soon for a sensor that had to learn again.
    assert ("opened", "2023-11-15T03:52:20Z") in [
        (each["status"], each["time"]) for each in deployment.alerts()["pump-3"]
    ]


def test_after_a_crash_a_replay_with_other_alerts_leaves_every_incident_whole(deploy, client):
    deployment = deploy(client, partitions=0)
    put_back(deployment, "0.1.0-crashed.msgpack.gz")
    before = {run[0]["sensor"]: run[0]["incident"] for run in published(deployment) if run[-1]["status"] != "resolved"}
    other = deploy(client, 2, group_id=deployment.name)
    assert "choose another kafka.group_id" in other.command("run", "--accept-gap", status=1).stderr
    deployment.produce(plant.messages(readings(255, 295), key=lambda _: "gateway"))

    worker = deployment.start("--until-end", module="tests.kafka.different_worker")

    assert worker.process.wait(120) == 0, worker.log
    assert "other alerts" in worker.log
    assert "stopped after 250 readings" in worker.log  # 50 of them were in flight
    runs = published(deployment)
    ends = {run[0]["incident"]: run[-1].get("reason") for run in runs}
    assert (ends[before["pump-0"]], ends[before["pump-1"]]) == ("recovered", "cancelled")
    # The old release had resolved the spike, which the new one still held open.
    assert [run[-1]["status"] for run in runs if run[0]["sensor"] == "pump-2"] == ["resolved", "resolved"]
    assert not deployment.dead_letters()


def test_a_warm_start_opens_the_incidents_that_its_models_hold(deploy, client, tmp_path):
    deployment, detector = deploy(client, 2), Detector()
    detector.update_many(readings(0, 245))
    detector.save(tmp_path / "state")
    deployment.produce(plant.messages(readings(245, 295)))

    deployment.command("seed", tmp_path / "state")
    deployment.command("run", "--until-end")

    ends = {run[0]["incident"]: run[-1]["status"] for run in published(deployment)}
    assert {alert.sensor for alert in detector.open_alerts()} >= {"pump-0", "pump-1"}
    assert {ends[alert.incident] for alert in detector.open_alerts()} == {"resolved"}


TEMPLATE = Alert.from_json(
    '{"id": "", "incident": "", "status": "opened", "sensor": "", "kind": "point", "severity": "warning",'
    '"time": "2026-01-01T00:00:00Z", "started": "2026-01-01T00:00:00Z", "probability": null,'
    '"channels": [], "score": null, "message": ""}'
)


def random_release(draw, steps):
    """For each step, its alerts and what is open after it. As in the detector, ids follow from the time of opening."""
    history, current, counts = [], {}, {}
    for step in range(steps):
        alerts = []
        for sensor in "abc":
            if draw.random() < 0.5:
                continue
            alert = current.pop(sensor, None)
            status = draw.choice(["escalated", "resolved"]) if alert else "opened"
            alert = alert or replace(TEMPLATE, sensor=sensor, incident=f"{sensor}{step}", id=f"{sensor}{step} 0")
            alert = replace(
                alert, kind=draw.choice(["point", "collective"]), severity=draw.choice(["warning", "critical"])
            )
            counts[alert.incident] = counts.get(alert.incident, -1) + 1
            alerts.append(replace(alert, status=status, id=f"{alert.incident} {counts[alert.incident]}"))
            if status != "resolved":
                current[sensor] = alert
        history.append((alerts, list(current.values())))
    return history


@pytest.mark.parametrize("seed", range(4))
def test_any_series_of_releases_leaves_whole_incidents_and_no_repeated_id(seed):
    draw = random.Random(seed)
    for _ in range(200):
        topic, log, aliases, history = Published(), [], {}, random_release(draw, 12)
        for step in range(12):
            alerts = [as_published(alert, aliases) for alert in history[step][0]]
            for alert in alerts:
                topic.add(alert)
            if draw.random() < 0.4:
                history = random_release(draw, 12)
                mending, aliases = reconcile(history[step][1], aliases, list(topic.open.values()), topic)
                assert all(alert.reason == "cancelled" for alert in mending if alert.status == "resolved")
                for alert in mending:
                    topic.add(alert)
                alerts += mending
                assert not reconcile(history[step][1], aliases, list(topic.open.values()), topic)[0]
            log += alerts
            assert sorted(each.sensor for each in topic.open.values()) == sorted(
                each.sensor for each in history[step][1]
            )
        incidents([alert.to_dict() for alert in log])


def test_another_groups_incidents_are_left_alone():
    topic = Published()
    for incident, sensor, origin in [("mine", "x", "g/0"), ("theirs", "a", "h/0"), ("old", "a", ""), ("far", "y", "")]:
        topic.add(replace(TEMPLATE, incident=incident, sensor=sensor), origin)
    assert [alert.incident for alert in topic.open_from("g/0", [""], {"a"})] == ["mine", "old"]
