"""`streamdetect run` beside its peers, on a real broker. CPU time and memory come from Linux's /proc."""

import sys
import tempfile

from benchmarks.kafka import latency, state, throughput
from tests.kafka.broker import NoBroker, running_broker

PARTS = {"throughput": throughput.measure, "latency": latency.measure, "state": state.measure}


def main(parts=PARTS) -> None:
    try:
        with running_broker() as broker, tempfile.TemporaryDirectory() as folder:
            for part in parts:
                PARTS[part](broker.address, folder)
    except NoBroker as reason:
        print(f"Kafka is not measured: {reason}", file=sys.stderr)
