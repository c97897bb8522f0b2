"""Throughput, latency and restores of the Kafka worker, in about six minutes."""

import argparse
import sys
import tempfile
import time

from benchmarks.kafka import latency, payloads, state, throughput
from streamdetect.formats.payloads.skeletons import compile_scanner
from tests.kafka.broker import NoBroker, running_broker

PARTS = {
    "throughput": throughput.measure,
    "payloads": payloads.measure,
    "latency": latency.measure,
    "state": state.measure,
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--only", choices=PARTS, action="append")
parser.add_argument("--sensors", type=int, default=10_000, help="`state` has ten times as many")
options = parser.parse_args()
compile_scanner(lines=False)  # or the first worker's figure would include it
try:
    with running_broker() as broker, tempfile.TemporaryDirectory() as folder:
        for part in options.only or PARTS:
            began = time.monotonic()
            PARTS[part](broker.address, folder, options.sensors)
            print(f"({part} took {time.monotonic() - began:.0f} s)", flush=True)
except NoBroker as reason:
    sys.exit(f"Kafka is not measured: {reason}")
