"""`streamdetect sensor`, against the same commands on one detector. `test_faults` has them through crashes."""

import json
from datetime import timedelta

from streamdetect import Detector
from tests.kafka import plant
from tests.kafka.deployment import by_sensor
from tests.kafka.saved.record import readings


def test_commands_take_effect_with_and_without_a_running_worker(deploy, client):
    deployment, detector = deploy(client), Detector()
    assert "has never run" in deployment.command("sensor", "list", status=1).stderr
    deployment.produce(plant.messages(readings(0, 230)))
    alerts = detector.update_many(readings(0, 230))
    worker = deployment.start()
    deployment.wait_until_done()

    listed = {row["sensor"]: row for row in json.loads(deployment.command("sensor", "list", "--json").stdout)}
    assert list(listed) == sorted(detector.names())
    assert listed["pump-0"]["state"] == "incident"
    assert {each["incident"] for row in listed.values() for each in row["open_incidents"]} == {
        alert.incident for alert in detector.open_alerts()
    }
    assert "the nearest is 'pump-1'" in deployment.command("sensor", "accept", "pmup-1", status=2).stderr
    assert "Applied: accept pump-1." in deployment.command("sensor", "accept", "pump-1").stderr
    alerts += detector.accept("pump-1")
    assert deployment.alerts()["pump-1"][-1]["reason"] == "new_normal"
    worker.stop()

    deployment.produce(plant.messages(readings(230, 250)))
    said = deployment.command("sensor", "mute", "pump-*", "--for", "1h").stderr
    assert "Queued: mute pump-0 and 4 more. No worker is running" in said
    alerts += [alert for name in detector.names() for alert in detector.mute(name, timedelta(hours=1))]
    deployment.command("run", "--until-end")
    assert deployment.command("sensor", "list").stdout.count("muted until 2023-11-15 03:02:20") == 5
    deployment.produce(plant.messages(readings(250, 400)))
    deployment.command("run", "--until-end")

    assert deployment.alerts() == by_sensor([*alerts, *detector.update_many(readings(230, 400))])
