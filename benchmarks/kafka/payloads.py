"""Readings per CPU-second of the worker on each kind of message, beside River with the usual decoder for that kind."""

import json
from contextlib import closing
from pathlib import Path

from benchmarks.kafka import peers, rig
from benchmarks.payloads import PAYLOADS, SCHEMA
from benchmarks.timing import show
from benchmarks.workload import fleet
from streamdetect import Detector

READINGS_EACH = 100
# Telegraf's keys are not its sensors' names, and such a group learns from its topic, not from a seed.
UNSEEDED = ("batched Telegraf JSON", "line protocol")


def measure(address, folder, sensors):
    frame, detector = fleet(sensors, rig.HISTORY + READINGS_EACH), Detector()
    history, backlog = frame[: rig.HISTORY * sensors], frame[rig.HISTORY * sensors :]
    detector.update_many(history)
    (schema := Path(folder) / "reading.avsc").write_text(json.dumps(SCHEMA))
    for name, payload in list(PAYLOADS.items())[1:]:
        rules = f"[input]\navro_schema = {json.dumps(str(schema))}\n" if name == "Avro" else ""
        with closing(
            rig.deployed(address, folder, "confluent", rules, trust_keys=True)
            if name in UNSEEDED
            else rig.seeded(address, folder, "confluent", detector, rules)
        ) as deployment:
            worker = rig.in_service(deployment)
            if name in UNSEEDED:
                rig.work_off(deployment, worker, payload.write(history))
            starts, before = deployment.ends(deployment.input), worker.metric("readings_total")
            ours, _ = rig.work_off(deployment, worker, messages := payload.write(backlog))
            assert worker.metric("readings_total") - before == len(backlog)
            theirs = rig.in_own_process(
                peers.payload_loop, address, deployment.input, starts, len(messages), name, history
            )
        against = f"{theirs / ours:.2f}x the usual decoder and GaussianScorer at {len(backlog) / theirs / 1000:,.0f}k"
        show(f"run: {name}", f"{len(backlog) / ours / 1000:,.0f}k a CPU-second", against, "2x")
