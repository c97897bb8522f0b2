"""Record what a release keeps in Kafka: `python -m tests.kafka.saved.record CHECKOUT`. Recordings are never rewritten.

Both groups end with incidents open. `clean` is keyed and was stopped. `crashed` is re-keyed, and was killed with
input to replay and with re-keyed readings that no detector had seen.
"""

import gzip
import sys
import tempfile
import tomllib
from pathlib import Path

import msgspec
import polars as pl
from confluent_kafka import TopicPartition

from tests.kafka import deployment as deployments
from tests.kafka import plant
from tests.kafka.broker import running_broker


def readings(first, last):
    """pump-0 is far too high from minute 190 to 260, and pump-1 from 215. pump-2 has a spike at 226."""
    minute, sensor = (pl.col("timestamp") - plant.START) // 60, pl.col("sensor")
    broken = (minute < 260) & (((sensor == "pump-0") & (minute >= 190)) | ((sensor == "pump-1") & (minute >= 215)))
    return plant.readings(first, last, sensors=5).with_columns(pl.col("level") + 5000 * broken)


def clean(deployment):
    deployment.produce(plant.messages(readings(0, 245)))
    deployment.command("run", "--until-end")


def crashed(deployment):
    def send(first, last):
        deployment.produce(plant.messages(readings(first, last), key=lambda _: "gateway"))

    send(0, 200)
    deployment.command("run", "--until-end")
    worker, rekeyed = deployment.start(), f"{deployment.name}.rekeyed"
    send(200, 245)
    deployment.wait_until_done()
    deployment.wait_until_done(topic=rekeyed)
    worker.kill()
    # One more worker, whose router runs while its tasks read nothing.
    deaf = "import streamdetect.kafka.feed as f, streamdetect.cli as c; f.Feed.deliver = lambda *_: None; c.main()"
    send(245, 255)
    worker = deployments.Worker(deployment.folder, ["-c", deaf, "run", "--config", str(deployment.config)], {})
    deployment.workers.append(worker)
    deployment.wait_until_done()
    worker.kill()


def contents(deployment):
    name, topics, offsets = deployment.name, {}, []
    for suffix in ("-in", "-out", ".state", ".placement", ".rekeyed"):
        if ends := deployment.ends(name + suffix):
            records = [
                (each.partition(), each.offset(), each.key(), each.value()) for each in deployment.read(name + suffix)
            ]
            topics[suffix] = len(ends), records
            with deployment.consumer() as consumer:
                found = consumer.committed([TopicPartition(name + suffix, number) for number in ends])
            offsets += [
                (suffix, each.partition, each.offset, each.metadata or "") for each in found if each.offset >= 0
            ]
    return {"name": name, "topics": topics, "offsets": offsets}


def main():
    deployments.ROOT = Path(sys.argv[1])
    version = tomllib.loads((deployments.ROOT / "pyproject.toml").read_text())["project"]["version"]
    with running_broker() as broker, tempfile.TemporaryDirectory() as folder:
        for story in (clean, crashed):
            deployment = deployments.Deployment(
                broker.address, folder, partitions=2, quiet_after="1h", snapshot_interval="1d"
            )
            story(deployment)
            with gzip.open(Path(__file__).with_name(f"{version}-{story.__name__}.msgpack.gz"), "xb") as file:
                file.write(msgspec.msgpack.encode(contents(deployment)))


if __name__ == "__main__":
    main()
