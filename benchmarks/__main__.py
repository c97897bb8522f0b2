"""Runs the named benchmarks, or all of them, each in a process of its own. Run one as a module to pass it options."""

import argparse
import subprocess
import sys

NAMES = ("detector", "density", "replay", "formats", "insight", "console", "kafka", "notify")

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("names", nargs="*", metavar="name", help=", ".join(NAMES))
names = parser.parse_args().names or NAMES
if unknown := [name for name in names if name not in NAMES]:
    parser.error(f"there is no benchmark {unknown[0]!r}; choose from {', '.join(NAMES)}")

failed = []
for name in names:
    print(f"\n== {name}", flush=True)
    if subprocess.call([sys.executable, "-m", f"benchmarks.{name}"]):
        failed.append(name)
sys.exit(f"failed: {', '.join(failed)}" if failed else 0)
