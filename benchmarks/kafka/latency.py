"""Time from publishing an anomalous reading to a `read_committed` reader seeing its alert, under steady load."""

import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing

import numpy as np
import polars as pl
from confluent_kafka import Producer, TopicPartition

from benchmarks.kafka import peers, rig
from benchmarks.payloads import write_json
from benchmarks.workload import fleet
from streamdetect import Detector
from tests.kafka.deployment import Deployment

READINGS_EACH_A_SECOND, SECONDS, WARM_UP_SECONDS = 2, 13, 3
PROBE_EVERY, PROBE = 401, 987654321.0  # a prime, so that each probe is on another sensor


def measure(address, folder, sensors):
    frame = fleet(sensors, rig.HISTORY + READINGS_EACH_A_SECOND * SECONDS)
    detector = Detector()
    detector.update_many(frame[: rig.HISTORY * sensors])
    probed = pl.when(pl.int_range(pl.len()) % PROBE_EVERY == 0).then(PROBE).otherwise("value")
    load = frame[rig.HISTORY * sensors :].with_columns(value=probed)

    with closing(rig.seeded(address, folder, "confluent", detector, "[defaults]\nvalid_range = [-1e6, 1e6]")) as ours:
        rig.in_service(ours)
        product = _delays(ours, load)

    bare, ready = Deployment(address, folder, partitions=rig.PARTITIONS), rig.SPAWN.Event()
    bare.create(bare.output, rig.PARTITIONS)
    relay = rig.SPAWN.Process(target=peers.relay, args=(address, bare.input, bare.output, b"%d" % PROBE, ready))
    relay.start()
    try:
        ready.wait(60)
        relayed = _delays(bare, load)
    finally:
        relay.kill()

    (median, tail), (relay_median, relay_tail) = (np.percentile(each, [50, 99]) * 1000 for each in (product, relayed))
    print(f"publish to alert at {len(load) // SECONDS:,} readings a second, {len(product)} alerts")
    print(f"  median {median:.0f} ms, 99th percentile {tail:.0f} ms; relay {relay_median:.0f} and {relay_tail:.0f} ms")
    print(f"    {tail / relay_tail:.2f}x the relay (target: within 3x)")


def _delays(deployment, load):
    wanted, seen, mark = load.filter(value=PROBE).height, {}, b"%d" % PROBE
    with deployment.consumer(**{"fetch.wait.max.ms": 100}) as consumer, ProcessPoolExecutor(1, rig.SPAWN) as process:
        consumer.assign([TopicPartition(deployment.output, number, 0) for number in range(rig.PARTITIONS)])
        sending = process.submit(_send, deployment.connection, deployment.input, load)
        deadline = time.monotonic() + SECONDS + 60
        while len(seen) < wanted and time.monotonic() < deadline:
            if (message := consumer.poll(0.1)) and mark in message.value():
                seen.setdefault(message.key().decode(), time.time())
        return [seen[sensor] - sent for sensor, sent in sending.result().items()]


def _send(connection, topic, load):
    """Publish at the rate, and return when each probe after the warm-up was sent."""
    # The load is batched, or one broker on a shared machine would be the bottleneck; the probes are not held up by it.
    usual, sent = connection | {"partitioner": "murmur2_random", "socket.nagle.disable": True}, {}
    bulk, probes = (Producer(usual | {"linger.ms": linger}) for linger in (100, 0))
    messages, rate = write_json(load), len(load) / SECONDS
    began = time.monotonic()
    for number, (key, value) in enumerate(messages):
        if number % 50 == 0:
            bulk.poll(0)
            time.sleep(max(0, began + number / rate - time.monotonic()))
        probe = number % PROBE_EVERY == 0
        if probe and number > rate * WARM_UP_SECONDS:
            sent[key] = time.time()
        (probes if probe else bulk).produce(topic, value, key)
    bulk.flush()
    probes.flush()
    return sent
