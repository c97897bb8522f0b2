"""A machine that switches on and off at random. Run as a module with a release's package on the path, it saves what
that release learned of it into the file given."""

import sys

import numpy as np

from tests.detector.feeding import MINUTE, detector, feed

SAVED_AT, END = 5_000, 10_000  # minutes


def rows(first, end):
    rng = np.random.default_rng(0)
    running = np.searchsorted(np.cumsum(rng.uniform(20, 180, END // 20)), np.arange(END)) % 2
    current, pressure = 2 + 40 * running + rng.normal(0, 0.5, END), 1 + 5 * running + rng.normal(0, 0.1, END)
    return [("press", at * MINUTE, {"current": current[at], "pressure": pressure[at]}) for at in range(first, end)]


if __name__ == "__main__":
    feed(watcher := detector(), rows(0, SAVED_AT))
    watcher.save(sys.argv[1])
