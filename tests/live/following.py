"""`replay --follow` as a process, and readings to feed it."""

import json
import re
import subprocess
import sys

import numpy as np

from tests.kafka.deployment import PATIENCE, ROOT, wait_for

START = 1772366400


def messages(first, stop, sensor="pump", fault=()):
    """A reading a minute, near 50, and near 500 in the rows of the fault."""
    values = 50 + np.random.default_rng(list(sensor.encode())).standard_normal(stop)
    return [
        {"sensor": sensor, "timestamp": START + 60 * row, "level": round(values[row] + 450 * (row in fault), 2)}
        for row in range(first, stop)
    ]


class Follower:
    def __init__(self, folder, *arguments, stdin=subprocess.PIPE):
        number = len(list(folder.glob("*.log")))
        self._out, self._log = folder / f"{number}.out", folder / f"{number}.log"
        with self._out.open("wb") as out, self._log.open("wb") as log:
            command = [sys.executable, "-m", "streamdetect", *map(str, arguments)]
            self.process = subprocess.Popen(command, stdin=stdin, stdout=out, stderr=log, cwd=ROOT)

    @property
    def log(self):
        return self._log.read_text()

    @property
    def alerts(self):
        return [json.loads(line) for line in self._out.read_text().split("\n")[:-1]]

    @property
    def address(self):
        return self.until(lambda: re.search(r"the console is at (\S+)", self.log), "the console")[1]

    def until(self, condition, what):
        found = wait_for(lambda: condition() or self.process.poll() is not None, what)
        assert self.process.poll() is None, self.log
        return found

    def send(self, documents):
        self.process.stdin.write("".join(f"{json.dumps(each)}\n" for each in documents).encode())
        self.process.stdin.flush()

    def end(self, status=0):
        self.process.stdin.close()
        assert self.process.wait(PATIENCE) == status, self.log

    def stop(self):
        self.process.terminate()
        assert self.process.wait(PATIENCE) == 0, self.log

    def close(self):
        self.process.kill()
        self.process.wait()
        if self.process.stdin:
            self.process.stdin.close()
