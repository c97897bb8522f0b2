"""What the Kafka benchmarks share: a warm-started group, its messages, and a worker's use of the machine."""

import multiprocessing
import os
import re
import signal
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from streamdetect import load_settings
from streamdetect.kafka.state.transfer import seed
from streamdetect.kafka.topics import connect
from tests.kafka.deployment import Deployment, wait_for

PARTITIONS = 32
HISTORY = 130  # readings of each sensor, so that what is measured comes after the warm-up
SPAWN = multiprocessing.get_context("spawn")


def deployed(address, folder, client, rules="", **kafka):
    """A group whose session outlasts a pause, so that a worker can be held while a backlog builds."""
    usual = {"session_timeout": "5m", "transaction_timeout": None, "rekey_delay": None, "snapshot_interval": "1d"}
    partitions = 0 if "input_topic" in kafka else PARTITIONS
    deployment = Deployment(address, folder, client, partitions, **usual | kafka)
    deployment.input = deployment.kafka["input_topic"]
    deployment.configure(rules)
    return deployment


def seeded(address, folder, client, detector, rules="", **kafka):
    """A group with these models."""
    deployment = deployed(address, folder, client, rules, **kafka)
    settings = load_settings(deployment.config)
    with connect(settings) as topics:
        seed(topics, settings, detector, "murmur2")
    return deployment


def in_service(deployment):
    worker = deployment.start()
    wait_for(lambda: worker.metric("restores_total") == PARTITIONS, "the worker")
    return worker


def produce(deployment, messages):
    batching = {"queue.buffering.max.messages": 0, "batch.num.messages": 1_000, "linger.ms": 100}
    deployment.produce(messages, **batching)


def work_off(deployment, worker, messages):
    """The worker's CPU and wall seconds for a backlog that built up while it was held."""
    done = worker.metric("messages_total") + len(messages)
    worker.process.send_signal(signal.SIGSTOP)
    produce(deployment, messages)
    cpu, wall = cpu_seconds(worker), time.perf_counter()
    worker.process.send_signal(signal.SIGCONT)
    deployment.wait_until_done()
    spent = cpu_seconds(worker) - cpu, time.perf_counter() - wall
    wait_for(lambda: worker.metric("messages_total") == done, "every message to be counted")
    return spent


def cpu_seconds(worker):
    fields = Path(f"/proc/{worker.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def megabytes(worker, kind):
    return int(re.search(rf"{kind}:\s+(\d+)", Path(f"/proc/{worker.process.pid}/status").read_text())[1]) / 1024


def in_own_process(function, *arguments):
    with ProcessPoolExecutor(1, SPAWN) as process:
        return process.submit(function, *arguments).result()
