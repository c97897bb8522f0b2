"""What the Kafka benchmarks share: a warm-started group, its messages, and a worker's use of the machine."""

import multiprocessing
import os
import re
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import polars as pl

from streamdetect import load_settings
from streamdetect.kafka.state.transfer import seed
from streamdetect.kafka.topics import connect
from tests.kafka.deployment import Deployment, wait_for

PARTITIONS = 32
HISTORY = 130  # readings of each sensor, so that what is measured comes after the warm-up
SPAWN = multiprocessing.get_context("spawn")


def seeded(address, folder, client, detector, rules="", **kafka):
    """A group with these models. Its session outlasts a pause, so that a worker can be held while a backlog builds."""
    usual = {"session_timeout": "5m", "transaction_timeout": None, "rekey_delay": None, "snapshot_interval": "1d"}
    partitions = 0 if "input_topic" in kafka else PARTITIONS
    deployment = Deployment(address, folder, client, partitions, **usual | kafka)
    deployment.input = deployment.kafka["input_topic"]
    deployment.configure(rules)
    settings = load_settings(deployment.config)
    with connect(settings) as topics:
        seed(topics, settings, detector, "murmur2")
    return deployment


def in_service(deployment):
    worker = deployment.start()
    wait_for(lambda: worker.metric("restores_total") == PARTITIONS, "the worker")
    return worker


def messages(frame):
    """Keys and values, the values as JSON of about 75 bytes with an ISO time."""
    frame = frame.with_columns(pl.from_epoch("timestamp").dt.to_string("%Y-%m-%dT%H:%M:%SZ"))
    return zip(frame["sensor"], frame.write_ndjson().encode().splitlines(), strict=True)


def produce(deployment, frame):
    batching = {"queue.buffering.max.messages": 0, "batch.num.messages": 1_000, "linger.ms": 100}
    deployment.produce(messages(frame), **batching)


def cpu_seconds(worker):
    fields = Path(f"/proc/{worker.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def megabytes(worker, kind):
    return int(re.search(rf"{kind}:\s+(\d+)", Path(f"/proc/{worker.process.pid}/status").read_text())[1]) / 1024


def in_own_process(function, *arguments):
    with ProcessPoolExecutor(1, SPAWN) as process:
        return process.submit(function, *arguments).result()
