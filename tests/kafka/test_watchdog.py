"""Detection that never returns, as a fault in the compiled core would make it."""

import os
import signal
import subprocess
import sys

import pytest

from tests.kafka import plant
from tests.kafka.deployment import ROOT, wait_for

BLOCKED = """
from streamdetect.service.signals import stop_requested
import ctypes, os, threading
stopping = stop_requested()
threading.Thread(target=lambda: (stopping.wait(), print("stopping", flush=True))).start()
print(os.readlink("/proc/self") if os.getpid() == 1 else os.getpid(), flush=True)
lock = ctypes.create_string_buffer(64)
for _ in range(2):  # the second never returns, whatever signals come
    ctypes.CDLL(None).pthread_mutex_lock(lock)
"""


def test_a_stalled_worker_names_the_place_fails_its_checks_and_exits(deploy):
    deployment = deploy("confluent", 1)
    deployment.produce(plant.messages(plant.readings(0, 10)))
    worker = deployment.start(module="tests.kafka.stalling_worker", environment={"STALL_AT": "pump-new"})
    deployment.wait_until_done()
    wait_for(lambda: worker.get("/ready")[0] == 200, "readiness")
    deployment.produce([("pump-0", "rubbish"), ("pump-new", f'{{"timestamp": {plant.START + 600}, "level": 1}}')])
    assert_stalled(worker, deployment, 121, "pump-new")

    deployment.configure(client="kafka-python")
    replaying = deployment.start(module="tests.kafka.stalling_worker", environment={"STALL_AT": "pump-7"})
    assert_stalled(replaying, deployment, 7, "pump-7")
    assert "in service" not in replaying.log


def assert_stalled(worker, deployment, offset, sensor):
    worker.wait_for_log("no progress")
    assert (worker.get("/live")[0], worker.get("/ready")[0]) == (503, 503)
    assert f"partition 0 of {deployment.input!r}, at offset {offset}, sensor {sensor!r}" in worker.log
    assert worker.process.wait(10) == 1


@pytest.mark.parametrize("prefix", ["", "unshare --map-root-user --pid --fork --kill-child"], ids=["plain", "pid 1"])
def test_a_second_signal_ends_a_process_within_compiled_code(prefix):
    if subprocess.run(f"{prefix} true", shell=True, capture_output=True).returncode:
        pytest.skip("this machine allows no PID namespace")
    command = [*prefix.split(), sys.executable, "-c", BLOCKED]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=ROOT) as process:
        try:
            pid = int(process.stdout.readline())
            os.kill(pid, signal.SIGTERM)
            assert process.stdout.readline() == "stopping\n"
            os.kill(pid, signal.SIGINT)
            assert process.wait(10) == 128 + signal.SIGINT
        finally:
            process.kill()


def test_a_main_loop_that_waits_for_ever_says_where_and_ends_the_process():
    script = """
import threading
from streamdetect.service import health, watchdog
watchdog.CHECK_SECONDS = 0.01
watchdog.start_watchdog(health.Health(0.1))
def close_the_client():
    threading.Event().wait()
close_the_client()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120)
    assert done.returncode == 1 and "no progress" in done.stderr and "close_the_client" in done.stderr
