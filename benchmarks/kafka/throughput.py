"""Messages per CPU-second of the worker, on a backlog; then a storm in which every sensor alerts at once."""

from contextlib import ExitStack, closing

import polars as pl

from benchmarks.kafka import peers, rig
from benchmarks.payloads import write_json
from benchmarks.workload import fleet
from streamdetect import Detector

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
            ours, _ = rig.work_off(deployment, worker, write_json(backlog))
            river, bare = (
                rig.in_own_process(peer, address, deployment.input, len(backlog), each) for each in (history, None)
            )
            before = worker.metric('alerts_total{status="opened"}')
            cpu, wall = rig.work_off(deployment, worker, write_json(storm))
            alerts = worker.metric('alerts_total{status="opened"}') - before
        rates = (f"{len(backlog) / seconds / 1000:,.0f}k" for seconds in (ours, river, bare))
        print("  {}: {} a CPU-second; River peer {}; bare consume loop {}".format(client, *rates))
        print(f"    {river / ours:.2f}x the peer (target {target}x), {bare / ours:.0%} of the bare loop")
        print(f"    storm: {alerts:,.0f} alerts committed in {wall:.2f} s, {cpu / alerts * 1e6:.0f} µs of CPU each")
