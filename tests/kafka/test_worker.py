"""A worker from the outside: what it publishes, what it says, and when it refuses."""

import json
import signal
import socket
import threading
from http.server import HTTPServer

import polars as pl
import pytest

from streamdetect import Detector, load_settings
from tests.formats.test_avro import Registry
from tests.kafka import plant
from tests.kafka.broker import PASSWORD, USER
from tests.kafka.deployment import by_sensor, wait_for

FRAME = plant.readings(0, 400)


def test_sasl_over_tls_with_the_password_in_a_file_and_nowhere_else(broker, deploy, client, tmp_path):
    (tmp_path / "password").write_text(f"{PASSWORD}\n")
    login = {"sasl_mechanism": "SCRAM-SHA-512", "sasl_username": USER, "sasl_password_file": str(tmp_path / "password")}
    deployment = deploy(client, bootstrap_servers=broker.secure_address, tls_ca_file=str(broker.certificate), **login)
    deployment.configure('[input]\nschema_registry_auth = "reader:registry-secret"')
    deployment.produce(plant.messages(FRAME))
    logging = {"STREAMDETECT_OPERATIONS__LOG_LEVEL": "debug", "STREAMDETECT_OPERATIONS__LOG_FORMAT": "json"}

    log = deployment.command("run", "--until-end", environment=logging).stderr

    assert deployment.alerts() == plant.unbroken(FRAME)
    assert any(client in json.loads(line)["message"] for line in log.splitlines())
    alerts = sum(map(len, deployment.alerts().values()))
    assert f"stopped after {len(FRAME)} readings and {alerts} alerts" in log
    kept = log.encode() + b"".join(message.value() for message in deployment.read(f"{deployment.name}.state"))
    assert PASSWORD.encode() not in kept
    assert b"registry-secret" not in kept


def test_unusable_messages_become_dead_letters_and_the_rest_goes_on(deploy, client):
    deployment = deploy(client, 1)
    deployment.alter(deployment.input, {"max.message.bytes": "3000000"})
    deployment.configure("[input]\nmax_message_bytes = 1_000_000")
    reading = {"sensor": "pump-0", "level": 20}
    bad = {
        "unreadable": b"\xff not JSON",
        "tombstone": None,
        "too_large": json.dumps(reading | {"padding": "x" * 2_500_000}).encode(),
        "no_values": b'{"sensor": "pump-0", "state": "on"}',
        "bad_time": json.dumps(reading | {"timestamp": "soon"}).encode(),
        "far_future": json.dumps(reading | {"timestamp": "2150-01-01T00:00:00Z"}).encode(),
        "late": json.dumps(reading | {"timestamp": plant.START}).encode(),
    }
    good = plant.messages(FRAME)
    deployment.produce(
        [*good[:1000], *((None, each) for each in bad.values()), *good[1000:]], **{"message.max.bytes": 3e6}
    )

    deployment.command("run", "--until-end")

    assert deployment.alerts() == plant.unbroken(FRAME)
    letters = sorted(deployment.dead_letters(), key=lambda letter: letter["offset"])
    assert [(each["reason"], each["topic"], each["partition"], each["offset"]) for each in letters] == [
        (reason, deployment.input, "0", str(1000 + number)) for number, reason in enumerate(bad)
    ]
    for letter in letters:
        sent = bad[letter["reason"]] or b""
        assert letter["value"] == sent or (letter["truncated"] and sent.startswith(letter["value"]))


def test_a_reading_that_later_ones_show_to_be_from_the_future_becomes_a_dead_letter(deploy):
    deployment = deploy(partitions=1)
    stamps = [f"2026-01-05T{hour:02}:00:00.000000Z" for hour in (0, 1, 2, 3, 23, 5, 6)]
    sent = [{"sensor": "meter", "timestamp": stamp, "level": 20.0 + row} for row, stamp in enumerate(stamps)]
    for part in (sent[:3], sent[3:]):
        deployment.produce((b"meter", json.dumps(each).encode()) for each in part)
        deployment.command("run", "--until-end")
    [letter] = deployment.dead_letters()
    assert (letter["reason"], letter["offset"], json.loads(letter["value"])) == ("future", "-1", sent[4])


def test_a_wrong_driver_is_logged_and_the_worker_goes_on(deploy):
    deployment = deploy()
    deployment.configure('[sensors."*"]\ndrivers = ["nothing"]')
    worker = deployment.start()
    deployment.produce(plant.messages(FRAME))
    worker.wait_for_log("has the driver 'nothing', but the sensor has sent no such channel")
    deployment.wait_until_done()


def test_operators_see_health_metrics_rejections_and_reloads(deploy):
    deployment = deploy()
    worker = deployment.start()
    wait_for(lambda: worker.get("/ready")[0] == 200, "readiness")
    assert (worker.get("/live")[0], worker.get("/other")[0]) == (200, 404)
    assert "on 127.0.0.1 port" in worker.log

    deployment.produce([(None, '{"level": 1}')] * 30)
    worker.wait_for_log("nearly everything is rejected")
    assert "set sensor under [input]" in worker.log
    assert worker.metric('rejected_total{reason="no_sensor"}') > 0

    deployment.produce(plant.messages(FRAME))
    wait_for(lambda: worker.metric("messages_total") == len(FRAME) + 30, "the metrics")
    wait_for(lambda: (worker.metric("sensors"), worker.metric("lag")) == (12, 0), "the gauges")
    opened = sum(alert["status"] == "opened" for run in plant.unbroken(FRAME).values() for alert in run)
    assert worker.metric('alerts_total{status="opened"}') == opened
    assert "pump" not in worker.get("/metrics")[1]

    deployment.configure("[defaults]\nepsilom = 1e-3")
    worker.wait_for_log("the old settings stay in force")
    deployment.configure('[defaults]\nepsilon = 1e-7\n[sensors."pump-3"]\ncounter = true')
    worker.wait_for_log("1 sensors, which learn anew: 'pump-3'")
    wait_for(lambda: worker.metric("warming_sensors") == 1, "only that sensor to be learning")
    worker.process.send_signal(signal.SIGHUP)
    worker.wait_for_log("reloaded", 2)
    worker.stop()


@pytest.mark.parametrize("keyed", [True, False], ids=["keyed", "unkeyed"])
def test_a_quiet_input_has_its_held_readings_judged_once(deploy, keyed):
    deployment = deploy(partitions=2, quiet_after="1s")
    deployment.configure('[defaults]\nlateness = "1s"')
    last = pl.DataFrame({"sensor": ["pump-0"], "timestamp": [plant.START + 60 * 130], "level": [9000.0]})
    frame = pl.concat([plant.readings(0, 130, sensors=1), last])
    detector = Detector(load_settings(deployment.config))
    assert not detector.update_many(frame)
    expected = by_sensor(detector.flush().alerts)
    deployment.produce(plant.messages(frame, key=lambda row: row["sensor"] if keyed else None))

    worker = deployment.start()
    assert wait_for(lambda: deployment.alerts(), "the last reading's alert") == expected
    worker.kill()
    deployment.command("run", "--until-end")

    assert deployment.alerts() == expected


def test_a_flood_of_names_is_capped_and_spares_established_sensors(deploy):
    deployment = deploy(partitions=1)
    deployment.configure("[limits]\nmax_sensors = 20")
    names = FRAME.filter(pl.col("timestamp") > plant.START + 600).with_row_index()
    flood = names.select(sensor=pl.format("once-{}", "index"), timestamp="timestamp", level="level")
    deployment.produce(plant.messages(pl.concat([FRAME, flood]).sort("timestamp", maintain_order=True)))

    worker = deployment.start()
    deployment.wait_until_done()

    wait_for(lambda: worker.metric("evicted_sensors_total"), "evictions to be counted")
    assert worker.metric("sensors") == 20
    assert deployment.alerts() == plant.unbroken(FRAME)
    assert {letter["reason"] for letter in deployment.dead_letters()} == {"too_many_sensors"}


def test_a_schema_registry_that_is_out_is_waited_for(deploy):
    deployment = deploy()
    deployment.produce((key, b"\0\0\0\0\3" + value.encode()) for key, value in plant.messages(FRAME))
    with HTTPServer(("127.0.0.1", 0), Registry) as registry:
        registry.outage, registry.asked = (500, {}), []
        threading.Thread(target=registry.serve_forever, args=[0.01], daemon=True).start()
        deployment.configure(f'[input]\nschema_registry = "http://127.0.0.1:{registry.server_port}"')
        worker = deployment.start()
        worker.wait_for_log("waiting for the schema registry", 2)
        registry.outage = None
        deployment.wait_until_done()
        registry.shutdown()

    assert deployment.alerts() == plant.unbroken(FRAME)
    assert not deployment.dead_letters()


def test_a_missing_topic_is_one_line_and_is_not_created(deploy, client):
    deployment = deploy(client, partitions=0)
    [line] = deployment.command("run", status=1).stderr.splitlines()
    assert f"{deployment.input!r} does not exist" in line
    assert not deployment.ends(deployment.input)


def test_a_missing_broker_is_one_line(deploy):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        [line] = deploy(partitions=0, bootstrap_servers=address).command("run", status=1).stderr.splitlines()
    assert f"cannot reach Kafka at {address}" in line
    assert "refused" in line


def test_compacted_input_is_refused(deploy, client):
    deployment = deploy(client)
    deployment.alter(deployment.input, {"cleanup.policy": "compact,delete"})
    assert "is compacted" in deployment.command("run", status=1).stderr
