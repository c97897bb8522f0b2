"""Messages per CPU-second of the worker, on a backlog; then a storm in which every sensor alerts at once."""

from contextlib import closing

import polars as pl

from benchmarks.kafka import peers, rig
from benchmarks.payloads import write_json
from benchmarks.workload import fleet
from streamdetect import Detector

READINGS_EACH, SCORED_EACH = 100, 40
PEERS = {"confluent": (peers.confluent_loop, 3), "kafka-python": (peers.python_loop, 1.5)}


def measure(address, folder, sensors):
    frame = fleet(sensors, rig.HISTORY + READINGS_EACH + 1)
    history, backlog = frame[: rig.HISTORY * sensors], write_json(frame[rig.HISTORY * sensors : -sensors])
    storm = write_json(frame[-sensors:].with_columns(pl.col("value") + 1_000))
    detector, spent = Detector(), {}
    detector.update_many(history)
    print(f"run, exactly-once: {len(backlog):,} messages, {sensors:,} sensors, {rig.PARTITIONS} partitions")
    for client, (peer, target) in PEERS.items():
        with closing(rig.seeded(address, folder, client, detector)) as deployment:
            worker = rig.in_service(deployment)
            spent[client] = ours = rig.work_off(deployment, worker, backlog)[0]
            river, bare = (
                rig.in_own_process(peer, address, deployment.input, len(backlog), each) for each in (history, None)
            )
            before = worker.metric('alerts_total{status="opened"}')
            cpu, wall = rig.work_off(deployment, worker, storm)
            alerts = worker.metric('alerts_total{status="opened"}') - before
        rates = (f"{len(backlog) / seconds / 1000:,.0f}k" for seconds in (ours, river, bare))
        print("  {}: {} a CPU-second; River peer {}; bare consume loop {}".format(client, *rates))
        print(f"    {river / ours:.2f}x the peer (target: {target}x), {bare / ours:.0%} of the bare loop")
        print(f"    storm: {alerts:,.0f} alerts committed in {wall:.2f} s, {cpu / alerts * 1e6:.0f} µs of CPU each")

    share = backlog[: SCORED_EACH * sensors]
    with closing(rig.seeded(address, folder, "confluent", detector, scores_topic="scores")) as deployment:
        each = rig.work_off(deployment, rig.in_service(deployment), share)[0] / len(share)
        written = sum(deployment.ends("scores").values())  # with a few markers of transactions
    print(
        f"  confluent, with scores_topic: {1 / each / 1000:,.0f}k a CPU-second, {written / len(share):.1f} scores each"
    )
    print(f"    {each * len(backlog) / spent['confluent']:.1f}x the time without it")
