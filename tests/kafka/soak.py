"""`make soak`: random faults, half of them on each client, and then the same check as in the tests."""

import argparse
import random
import tempfile
import time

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
    options = parser.parse_args()
    clients, draw, folder = options.client or CLIENTS, random.Random(options.seed), tempfile.mkdtemp(prefix="soak-")
    print(f"seed {options.seed}; the workers' logs are in {folder}", flush=True)
    with running_broker() as broker:
        for index, client in enumerate(clients):
            with Chaos(broker, folder, client, options.seed, not options.unkeyed, options.without) as chaos:
                for number in range(index, options.faults, len(clients)):
                    fault = draw.choice(options.only or FAULTS)
                    print(time.strftime("%X"), client, number // len(clients) + 1, fault.replace("_", " "), flush=True)
                    chaos.strike(fault)
                print(f"{client}: all {chaos.verify():,} alerts arrived exactly once", flush=True)


if __name__ == "__main__":
    main()
