"""A peer group reaches one detector however the input is keyed, so its alerts are those of an unbroken run."""

import json
import signal
import time

import polars as pl
import pytest
from kafka.partitioner import murmur2

from streamdetect import Detector, load_settings
from tests.kafka import plant
from tests.kafka.chaos import Chaos
from tests.kafka.deployment import by_sensor

GROUPS = '[sensors."pump-?"]\npeers = "roof"\n[sensors."pump-1?"]\npeers = "yard"\n'
FRAME = plant.peers(0, 1_000, 22)


def group_of(row):
    return {"": "roof", "1": "yard"}.get(row["sensor"][len("pump-") : -1], row["sensor"])


def during(first, last):
    return FRAME.filter(((pl.col("timestamp") - plant.START) // 60).is_between(first, last, closed="left"))


def rekeyed(deployment):
    return bool(deployment.ends(f"{deployment.name}.rekeyed"))


def unbroken(deployment, frame=FRAME):
    alerts = plant.unbroken(frame, load_settings(deployment.config))
    assert {"roof", "yard", "pump-3", "pump-20"} <= alerts.keys()
    return alerts


@pytest.fixture
def grouped(deploy):
    def make(*arguments, **kafka):
        deployment = deploy(*arguments, **kafka)
        deployment.configure(GROUPS)
        return deployment

    return make


def test_a_backlog_is_merged_by_event_time(grouped, client):
    """One partition is filled after another, as by a mirror, and holds more than the router's buffer."""
    deployment, frame = grouped(client), plant.peers(0, 4_000, 22)
    messages = plant.messages(frame)
    # A clock that was never set must not pull its partition ahead of the others.
    unset = [
        ("clock", json.dumps({"sensor": "clock", "timestamp": 10**8 + 60 * n, "level": n % 7})) for n in range(4_000)
    ]
    for minute in reversed(range(4_000)):
        messages.insert(22 * minute + 11, unset[minute] if minute % 100 else ("pump-0", f"rubbish {minute}"))
    for partition in range(3):
        deployment.produce(each for each in messages if (murmur2(each[0].encode()) & 0x7FFFFFFF) % 3 == partition)

    done = deployment.command("run", "--until-end")

    assert "is of the peer group" in done.stderr
    alerts = deployment.alerts()
    assert "silent" not in json.dumps(alerts.pop("clock", []))
    assert alerts == unbroken(deployment, frame)
    assert [each["value"] for each in deployment.dead_letters()] == [b"rubbish %d" % n for n in range(0, 4_000, 100)]


def test_publish_keys_by_group_which_needs_no_rekeying_and_commands_reach_a_group(grouped, tmp_path):
    deployment = grouped()
    detector = Detector(load_settings(deployment.config))
    expected = detector.update_many(during(0, 600)) + detector.relearn("yard")
    expected += detector.update_many(during(600, 1_000))
    assert by_sensor(expected) != unbroken(deployment)
    during(0, 600).write_csv(tmp_path / "plant.csv")

    deployment.command("publish", tmp_path / "plant.csv")
    deployment.command("run", "--until-end")
    deployment.command("sensor", "relearn", "yard")
    deployment.produce(plant.messages(during(600, 1_000), key=group_of))
    deployment.command("run", "--until-end")

    assert deployment.alerts() == by_sensor(expected)
    assert not rekeyed(deployment)


@pytest.mark.parametrize("key", [group_of, lambda row: row["sensor"]], ids=["direct", "rekeyed"])
def test_a_quiet_moment_does_not_judge_a_member_before_its_peers_report(grouped, key):
    deployment, frame = grouped(quiet_after="1s"), plant.peers(0, 1_000, 22, stagger=2)
    cut = 22 * 400 + 1  # the first of a round in which all depart together
    deployment.produce(plant.messages(frame[:cut], key))
    deployment.start()
    deployment.wait_until_done()
    time.sleep(4)
    deployment.produce(plant.messages(frame[cut:], key))
    deployment.wait_until_done()
    deployment.wait_until_done(topic=f"{deployment.name}.rekeyed" if rekeyed(deployment) else None)

    assert deployment.alerts() == unbroken(deployment, frame)


def test_peers_for_known_sensors_are_refused_and_the_way_forward_keeps_their_learning(deploy, tmp_path):
    deployment, old = deploy(), '[sensors."pump-?"]\npeers = "roof"\n[sensors.pump-10]\npeers = "roof"\n'
    deployment.configure(old)
    detector = Detector(load_settings(deployment.config))
    expected = detector.update_many(during(0, 300))
    deployment.produce(plant.messages(during(0, 300)))
    worker = deployment.start()
    deployment.wait_until_done()
    deployment.wait_until_done(topic=f"{deployment.name}.rekeyed")

    deployment.configure(GROUPS)
    worker.wait_for_log("the old settings stay in force: the sensor 'pump-1")
    worker.stop()
    assert "streamdetect export" in deployment.command("run", "--until-end", status=2).stderr

    deployment.command("export", tmp_path / "state")
    deployment.configure(GROUPS, group_id=f"{deployment.name}-2")
    deployment.command("seed", tmp_path / "state", "--after", deployment.name)
    deployment.produce(plant.messages(during(300, 1_000)))
    deployment.command("run", "--until-end")

    detector.reconfigure(load_settings(deployment.config))
    assert deployment.alerts() == by_sensor(expected + detector.update_many(during(300, 1_000)))
    listed = json.loads(deployment.command("sensor", "list", "--json").stdout)
    assert {each["sensor"]: each["readings"] for each in listed} == {
        name: status.readings for name, status in detector.sensors().items()
    }


def test_a_reload_can_add_a_group_of_new_sensors(deploy):
    deployment, alone = deploy(), pl.col("sensor").is_in(["pump-20", "pump-21"])
    early = during(0, 5).filter(alone)
    deployment.produce(plant.messages(early))
    worker = deployment.start()
    deployment.wait_until_done()

    deployment.configure(GROUPS)
    worker.process.send_signal(signal.SIGHUP)
    worker.wait_for_log("reloaded")
    deployment.produce(plant.messages(during(5, 1_000)))
    deployment.wait_until_done()
    deployment.wait_until_done(topic=f"{deployment.name}.rekeyed")

    assert deployment.alerts() == unbroken(deployment, pl.concat([early, during(5, 1_000)]))


def test_trusted_keys_must_keep_a_group_together(grouped):
    deployment = grouped(trust_keys=True)
    deployment.produce(plant.messages(FRAME, key=lambda row: f"gateway-{group_of(row)}"))
    deployment.command("run", "--until-end")
    assert deployment.alerts() == unbroken(deployment)

    deployment.configure('[defaults]\npeers = "all"\n')
    assert "'all' would be in partitions" in deployment.command("run", "--until-end", status=2).stderr

    deployment.configure(GROUPS)
    producer = deployment.producer()
    for partition in range(3):
        reading = {"sensor": f"pump-{'xyz'[partition]}", "timestamp": plant.START + 60_000, "level": 1}
        producer.produce(deployment.input, json.dumps(reading), partition=partition)
    producer.flush()
    assert "the peer group 'roof' is in partition" in deployment.command("run", "--until-end", status=1).stderr


def test_no_alert_is_lost_or_repeated(broker, tmp_path, client):
    with Chaos(broker, tmp_path, client, peers=GROUPS) as chaos:
        for fault in ["kill_within_a_snapshot", "freeze_past_the_session_timeout", "reload_then_crash"]:
            chaos.strike(fault)
        chaos.verify()
        assert "roof" in by_sensor(chaos.load.alerts)
