"""Readings per CPU-second of the worker on each kind of message, beside River with the usual decoder for that kind."""

import json
from contextlib import closing
from pathlib import Path

from benchmarks.kafka import peers, rig
from benchmarks.payloads import PAYLOADS, SCHEMA
from benchmarks.timing import show
from benchmarks.workload import fleet

READINGS_EACH = 100


def measure(address, folder, sensors):
    frame = fleet(sensors, rig.HISTORY + READINGS_EACH)
    history, backlog = frame[: rig.HISTORY * sensors], frame[rig.HISTORY * sensors :]
    (schema := Path(folder) / "reading.avsc").write_text(json.dumps(SCHEMA))
    for name, payload in list(PAYLOADS.items())[1:]:
        rules = f"[input]\navro_schema = {json.dumps(str(schema))}\n" if name == "Avro" else ""
        # Telegraf's keys are not its sensors' names, and such a group learns from its topic, not from a seed.
        with closing(rig.deployed(address, folder, "confluent", rules, trust_keys=True)) as deployment:
            worker = rig.in_service(deployment)
            rig.work_off(deployment, worker, learned := payload.write(history))
            starts = deployment.ends(deployment.input)
            ours, _ = rig.work_off(deployment, worker, messages := payload.write(backlog))
            assert worker.metric("readings_total") == len(frame)
            theirs = rig.in_own_process(
                peers.payload_loop, address, deployment.input, starts, len(messages), name, learned
            )
        against = f"{theirs / ours:.2f}x the usual decoder and GaussianScorer at {len(backlog) / theirs / 1000:,.0f}k"
        show(f"run: {name}", f"{len(backlog) / ours / 1000:,.0f}k a CPU-second", against, "2x")
