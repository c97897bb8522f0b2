"""Restore time, snapshot time and memory with many one-channel sensors."""

import time
from contextlib import closing

import polars as pl

from benchmarks.kafka import rig
from benchmarks.payloads import write_json
from benchmarks.workload import START, fleet
from streamdetect import Detector

# Young models are mostly zeros, and would flatter every figure: these have seen two weeks, hour by hour.
HISTORY = 14 * 24
REPLAYED = 10  # the most that the default snapshot interval leaves of a reading a minute


def measure(address, folder, sensors):
    sensors *= 10
    frame = fleet(sensors, HISTORY + REPLAYED).with_columns((pl.col("timestamp") - START) * 60 + START)
    detector, recent = Detector(), frame[HISTORY * sensors :]
    for history in frame[: HISTORY * sensors].iter_slices(10 * sensors):
        detector.update_many(history)
    with closing(rig.seeded(address, folder, "confluent", Detector())) as empty:
        idle = rig.megabytes(rig.in_service(empty), "VmRSS")

    with closing(rig.seeded(address, folder, "confluent", detector, session_timeout="6s")) as deployment:
        size = sum(len(message.value()) for message in deployment.read(f"{deployment.name}.state"))
        print(f"state of {sensors:,} sensors in {rig.PARTITIONS} partitions")
        print(f"  snapshots: {size / 2**20:,.0f} MB, {size / 1024 / sensors:.1f} KB a sensor")
        worker = rig.in_service(deployment)
        print(f"  restore after a clean stop: {worker.metric('restore_seconds'):.1f} s from assignment")
        rig.produce(deployment, write_json(recent))
        deployment.wait_until_done()
        worker.kill()

        worker = rig.in_service(deployment)
        print(f"  restore after a crash, replaying {len(recent):,} messages: {worker.metric('restore_seconds'):.1f} s")
        memory, began = rig.megabytes(worker, "VmRSS"), time.perf_counter()
        worker.stop()
        print(f"  snapshot of all, and exit: {time.perf_counter() - began:.1f} s")
    each = (memory - idle) * 1024 / sensors
    print(f"  memory: {memory:,.0f} MB, of which {idle:,.0f} MB with no sensors; {each:.1f} KB a sensor")
