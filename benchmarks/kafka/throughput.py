"""Messages per CPU-second of the worker, on a backlog; then a storm in which every sensor alerts at once."""

import signal
import time
from contextlib import ExitStack, closing

import polars as pl

from benchmarks.kafka import peers, rig
from benchmarks.workload import fleet
from streamdetect import Detector
from tests.kafka.deployment import wait_for

READINGS_EACH = 100
PEERS = {"confluent": (peers.confluent_loop, 2.5), "kafka-python": (peers.python_loop, 1.4)}


def measure(address, folder, sensors):
    frame = fleet(sensors, rig.HISTORY + READINGS_EACH + 1)
    history, backlog = frame[: rig.HISTORY * sensors], frame[rig.HISTORY * sensors : -sensors]
    storm = frame[-sensors:].with_columns(pl.col("value") + 1_000)
    detector = Detector()
    detector.update_many(history)
    print(f"run, exactly-once: {len(backlog):,} messages, {sensors:,} sensors, {rig.PARTITIONS} partitions")
    for client, (peer, target) in PEERS.items():
        with ExitStack() as stack:
            deployment = stack.enter_context(closing(rig.seeded(address, folder, client, detector)))
            worker = rig.in_service(deployment)
            ours, _ = _work_off(deployment, worker, backlog)
            river, bare = (
                rig.in_own_process(peer, address, deployment.input, len(backlog), each) for each in (history, None)
            )
            before = worker.metric('alerts_total{status="opened"}')
            cpu, wall = _work_off(deployment, worker, storm)
            alerts = worker.metric('alerts_total{status="opened"}') - before
        rates = (f"{len(backlog) / seconds / 1000:,.0f}k" for seconds in (ours, river, bare))
        print("  {}: {} a CPU-second; River peer {}; bare consume loop {}".format(client, *rates))
        print(f"    {river / ours:.2f}x the peer (target {target}x), {bare / ours:.0%} of the bare loop")
        print(f"    storm: {alerts:,.0f} alerts committed in {wall:.2f} s, {cpu / alerts * 1e6:.0f} µs of CPU each")


def _work_off(deployment, worker, frame):
    """The worker's CPU and wall seconds for a backlog that built up while it was held."""
    done = worker.metric("messages_total") + len(frame)
    worker.process.send_signal(signal.SIGSTOP)
    rig.produce(deployment, frame)
    cpu, wall = rig.cpu_seconds(worker), time.perf_counter()
    worker.process.send_signal(signal.SIGCONT)
    deployment.wait_until_done()
    spent = rig.cpu_seconds(worker) - cpu, time.perf_counter() - wall
    wait_for(lambda: worker.metric("messages_total") == done, "every message to be counted")
    return spent
