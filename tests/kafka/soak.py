"""`make soak`: random faults, half of them on each client, and then the same check as in the tests."""

import argparse
import random
import tempfile
import time
from collections import defaultdict

from tests.kafka.broker import running_broker
from tests.kafka.chaos import FAULTS, Chaos
from tests.kafka.deployment import CLIENTS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--seed", type=int, default=random.randrange(1_000_000))
    parser.add_argument("--client", choices=CLIENTS, action="append")
    parser.add_argument("--only", choices=FAULTS, action="append", help="draw from these faults only")
    parser.add_argument("--unkeyed", action="store_true", help="send the load without keys")
    parser.add_argument(
        "--without", choices=["fencing", "restore"], default="", help="take it out: the check must fail"
    )
    parser.add_argument("--brokers", type=int, default=3, help="more than one need Java")
    options = parser.parse_args()
    clients, draw, folder = options.client or CLIENTS, random.Random(options.seed), tempfile.mkdtemp(prefix="soak-")
    faults = options.only or [each for each in FAULTS if options.brokers > 1 or each != "kill_a_leader"]
    print(f"seed {options.seed}; the workers' logs are in {folder}", flush=True)
    seconds = defaultdict(list)
    with running_broker(size=options.brokers) as broker:
        for index, client in enumerate(clients):
            with Chaos(broker, folder, client, options.seed, not options.unkeyed, options.without) as chaos:
                for number in range(index, options.faults, len(clients)):
                    fault = draw.choice(faults)
                    print(time.strftime("%X"), client, number // len(clients) + 1, fault.replace("_", " "), flush=True)
                    began = time.monotonic()
                    chaos.strike(fault)
                    chaos.settle()
                    seconds[fault].append(time.monotonic() - began)
                print(f"{client}: all {chaos.verify():,} alerts arrived exactly once", flush=True)
    for fault, each in seconds.items():
        print(f"{fault}: {len(each)} times, {sum(each) / len(each):.0f} s each until the group had caught up")


if __name__ == "__main__":
    main()
