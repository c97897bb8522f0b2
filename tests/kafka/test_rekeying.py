"""However the input is keyed, the alerts are those of one detector that sees every reading in order."""

import zlib

import pytest

from tests.kafka import plant

FRAME = plant.readings(0, 400)
SCATTER = {"sticky.partitioning.linger.ms": 0}


def rekeyed(deployment):
    return bool(deployment.ends(f"{deployment.name}.rekeyed"))


def test_an_unkeyed_backlog_is_merged_in_order(deploy, client):
    deployment, frame = deploy(client), plant.readings(0, 6_000, every=1_000)
    # One partition gets nearly everything, so that the others run ahead and the router has to hold back.
    producer = deployment.producer()
    for _, value in plant.messages(frame):
        producer.produce(deployment.input, value, partition=max(0, zlib.crc32(value.encode()) % 20 - 17))
    producer.flush()

    deployment.command("run", "--until-end")

    assert deployment.alerts() == plant.unbroken(frame)
    assert not deployment.dead_letters()


@pytest.mark.parametrize("trusted", [False, True])
def test_input_keyed_by_gateway(deploy, trusted):
    deployment = deploy(trust_keys=trusted)
    deployment.produce(plant.messages(FRAME, key=lambda row: f"gateway-{row['sensor'][-1]}"))
    deployment.command("run", "--until-end")
    assert deployment.alerts() == plant.unbroken(FRAME)
    assert rekeyed(deployment) != trusted


def test_another_partitioner_needs_no_rekeying_until_producers_disagree(deploy):
    deployment = deploy()
    deployment.produce(plant.messages(plant.readings(0, 200)), partitioner="consistent")
    worker = deployment.start()
    deployment.wait_until_done()
    worker.kill()
    assert not rekeyed(deployment)

    deployment.produce(plant.messages(plant.readings(200, 400)), partitioner="murmur2")
    deployment.command("run", "--until-end")

    assert rekeyed(deployment)
    assert deployment.alerts() == plant.unbroken(FRAME)


def test_a_late_reading_names_its_origin_and_export_notices_one_on_its_way(deploy, tmp_path):
    deployment = deploy()
    deployment.produce(plant.messages(FRAME, key=lambda _: None), **SCATTER)
    deployment.command("run", "--until-end")
    offset, producer = deployment.ends(deployment.input)[2], deployment.producer()
    producer.produce(deployment.input, plant.messages(FRAME)[0][1], partition=2)
    producer.flush()

    deployment.command("run", "--until-end")

    [letter] = deployment.dead_letters()
    assert (letter["reason"], letter["partition"], letter["offset"]) == ("late", "2", str(offset))
    assert letter["key"] == b"pump-0"

    assert "still to judge" not in deployment.command("export", tmp_path / "state").stderr
    batch = deployment.read(f"{deployment.name}.rekeyed")[0]
    producer.produce(batch.topic(), batch.value(), partition=batch.partition())
    producer.flush()
    assert "still to judge" in deployment.command("export", tmp_path / "state").stderr
