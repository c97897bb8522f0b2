"""Silence that no single partition shows: a sensor that is alone in one, and a stop of the whole input."""

import time

import polars as pl
import pytest

from streamdetect import Detector
from streamdetect.service.rhythm import Rhythm
from tests.kafka import plant
from tests.kafka.deployment import by_sensor, wait_for

MINUTE, NUMBER = (pl.col("timestamp") - plant.START) // 60, pl.col("sensor").str.slice(5).cast(int)


def calm(first, last, sensors=6):
    return plant.readings(first, last, sensors).with_columns(level=(MINUTE * 7 + NUMBER) % 11 / 10)


def silences(alerts, keys=("id", "status", "started", "ended", "time", "message")):
    found = {name: [[a.get(key) for key in keys] for a in run if a["kind"] == "silent"] for name, run in alerts.items()}
    return {name: run for name, run in found.items() if run}


def replayed(frame, **options):
    return silences(by_sensor(Detector().update_many(frame)), **options)


@pytest.mark.parametrize("keyed", [True, False], ids=["keyed", "rekeyed"])
def test_a_backlog_gives_the_silences_of_replay(deploy, client, keyed):
    """Each sensor is out for ten hours in turn, then all at once, and pump-0 ends early."""
    deployment = deploy(client, 6)
    own = (MINUTE - 100 - 700 * NUMBER).is_between(0, 599) | ((NUMBER == 0) & (MINUTE > 5100))
    frame = calm(0, 5200).filter(~own & ~MINUTE.is_between(4400, 4999))
    deployment.produce(plant.messages(frame, key=lambda row: row["sensor"] if keyed else "gateway"))

    deployment.command("run", "--until-end")

    assert sorted(map(len, replayed(frame).values())) == [2, 2, 2, 2, 2, 3]
    assert silences(deployment.alerts()) == replayed(frame)


def test_a_lone_sensor_falls_silent_once_while_a_busy_partition_goes_on(deploy, client):
    deployment = deploy(client, 2, quiet_after="1s", trust_keys=True)
    frame = calm(0, 400, sensors=30).filter((NUMBER > 0) | ~MINUTE.is_between(50, 349))

    def send(first, last):
        producer = deployment.producer()
        for key, value in plant.messages(frame.filter(MINUTE.is_between(first, last - 1))):
            producer.produce(deployment.input, value, key, int(key != "pump-0"))
        producer.flush()

    send(0, 300)
    worker = deployment.start()
    wait_for(lambda: silences(deployment.alerts()), "the alert, before the sensor is back")
    worker.kill()
    send(300, 400)
    deployment.command("run", "--until-end")

    assert silences(deployment.alerts()) == replayed(frame)


def test_a_stop_of_the_whole_input_is_one_incident_through_a_crash(deploy, client):
    deployment = deploy(client, 3, quiet_after="1s")
    deployment.configure('[defaults]\nsilent_after = "2s"\nlabels = { site = "north" }')
    name = f"input:{deployment.input}"
    frame = calm(0, 20, sensors=1).with_columns(sensor=pl.lit("lone"), timestamp=plant.START + MINUTE)
    deployment.produce(plant.messages(frame[:10]))
    assert not deployment.ends(deployment.input)[0], "the incident's partition must learn of the others' sensors"

    worker = deployment.start()
    wait_for(deployment.alerts, "the incident")
    worker.kill()
    worker = deployment.start()
    worker.wait_for_log("is in service", 3)
    time.sleep(5)  # long enough to open it again
    worker.stop()
    deployment.produce(plant.messages(frame[10:]))
    deployment.command("run", "--until-end")

    [(sensor, (opened, resolved))] = deployment.alerts().items()
    assert (sensor, opened["kind"], opened["status"], opened["labels"]) == (name, "silent", "opened", {"site": "north"})
    assert (resolved["incident"], resolved["reason"]) == (opened["incident"], "recovered")


def test_a_broker_outage_is_no_stop_of_the_input(broker, deploy):
    """It lasts for longer than a stop needs, and the producer is back before one could be counted anew."""
    deployment = deploy("confluent", 1, quiet_after="1s")
    deployment.configure('[defaults]\nsilent_after = "12s"')
    frame = calm(0, 20, sensors=1).with_columns(timestamp=plant.START + MINUTE)
    worker = deployment.start()
    worker.wait_for_log("is in service")
    deployment.produce(plant.messages(frame[:10]))
    deployment.wait_until_done()
    broker.kill()
    try:
        time.sleep(14)
        worker.wait_for_log("waiting for Kafka")
    finally:
        broker.start()
    worker.wait_for_log("Kafka answers again")
    time.sleep(2)
    deployment.produce(plant.messages(frame[10:]))
    deployment.wait_until_done()
    worker.stop()

    assert not deployment.alerts()


HOUR = 3_600_000


@pytest.mark.parametrize(
    ("pause", "period", "patience"),
    [(HOUR // 4 - 60_000, HOUR // 4, 0.5), (14 * HOUR, 24 * HOUR, 28), (10 * HOUR, 200 * HOUR, 0.03)],
    ids=["batches", "nights", "outages"],
)
def test_only_pauses_that_are_a_habit_are_waited_for(pause, period, patience):
    rhythm = Rhythm()
    for start in range(HOUR, HOUR + 5 * period, period):
        rhythm.hear(range(start, start + period - pause, 60_000))
    assert rhythm.patience / 3600 == pytest.approx(patience, rel=0.15)
