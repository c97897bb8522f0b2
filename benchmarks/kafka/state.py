"""Restore time, snapshot time and memory with 100,000 one-channel sensors."""

import os
import time
from contextlib import closing

from benchmarks.kafka import rig
from benchmarks.workload import fleet
from streamdetect import Detector

SENSORS = 100_000


def measure(address, folder):
    frame, detector = fleet(SENSORS, rig.HISTORY + 1), Detector()
    for history in frame[:-SENSORS].iter_slices(10 * SENSORS):
        detector.update_many(history)
    with closing(rig.seeded(address, folder, "confluent", Detector())) as empty:
        worker = rig.in_service(empty)
        idle_cpu, idle_memory = rig.cpu_seconds(worker), rig.megabytes(worker, "VmRSS")

    with closing(rig.seeded(address, folder, "confluent", detector)) as deployment:
        size = sum(len(message.value()) for message in deployment.read(f"{deployment.name}.state"))
        print(f"state of {SENSORS:,} sensors in {rig.PARTITIONS} partitions: {size / 2**20:,.0f} MB of snapshots")
        worker = rig.in_service(deployment)
        cpu, wall = rig.cpu_seconds(worker) - idle_cpu, worker.metric("restore_seconds")
        print(f"  restore: {wall:.1f} s from assignment, {cpu:.1f} CPU-seconds more than an empty start")

        rig.produce(deployment, frame[-SENSORS:])
        deployment.wait_until_done()
        memory, cpu, wall = rig.megabytes(worker, "VmRSS"), rig.cpu_seconds(worker), time.perf_counter()
        worker.process.terminate()
        usage = os.wait4(worker.process.pid, 0)[2]
        cpu, wall = usage.ru_utime + usage.ru_stime - cpu, time.perf_counter() - wall
        print(f"  snapshot of all, and exit: {wall:.1f} s, {cpu:.1f} CPU-seconds")
    each = (memory - idle_memory) * 1024 / SENSORS
    print(f"  memory: {memory:,.0f} MB, of which {idle_memory:,.0f} MB with no sensors; {each:.1f} KB a sensor")
