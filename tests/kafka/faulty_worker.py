"""The real command line, with faults that strike at the worst moment instead of a random one.

A test asks for one by writing its name into the file `$FAULTS/<pid>`. `$WITHOUT` takes a safeguard out instead.
"""

import os
import signal
import time
from pathlib import Path

from streamdetect.cli import main
from streamdetect.kafka.clients import Member, confluent, kafka_python
from streamdetect.kafka.state.recovery import Recovery
from streamdetect.kafka.transactions import Transactions

REQUEST = Path(os.environ["FAULTS"], str(os.getpid()))


def asked(fault):
    return REQUEST.exists() and REQUEST.read_text() == fault


def strikes(fault):
    if not asked(fault):
        return False
    REQUEST.unlink()
    print(f"fault: {fault}", flush=True)
    return True


def wrap(owner, name):
    def replace(wrapper):
        original = getattr(owner, name)
        setattr(owner, name, lambda *arguments: wrapper(original, *arguments))

    return replace


in_hand = []


@wrap(Transactions, "commit")
def note_what_is_in_hand(commit, self, owners):
    owners = list(owners)
    in_hand[:] = [record for owner in owners for record in owner.outbox.records if record.topic.endswith("-out")]
    return commit(self, owners)


@wrap(Member, "fence")
def hang_with_alerts_in_hand(fence, self):
    if in_hand and strikes("stall"):  # the heartbeats go on, and the client itself leaves the group
        while not strikes("wake"):
            time.sleep(0.05)
    proof = unfenced(self) if os.environ.get("WITHOUT") == "fencing" else fence(self)
    if in_hand and strikes("freeze"):  # past the worker's own check, so only the broker can stop it
        os.kill(os.getpid(), signal.SIGSTOP)
    return proof


def unfenced(member):
    """The metadata of a consumer that is in no generation, which a broker accepts from anyone."""
    group = os.environ["GROUP"]
    if isinstance(member, kafka_python.Member):
        return kafka_python.kafka.ConsumerGroupMetadata(group)
    return confluent.rd.Consumer({"group.id": group, "log_level": 0}).consumer_group_metadata()


def die_within_a_snapshot(write, self, records):
    records = list(records)
    chunks = [index for index, record in enumerate(records) if record.topic.endswith(".state")]
    if chunks and strikes("die in snapshot"):
        write(self, records[: chunks[-1]])  # all but the manifest
        os.kill(os.getpid(), signal.SIGKILL)
    write(self, records)


for adapter in (confluent, kafka_python):
    wrap(adapter.Writer, "write")(die_within_a_snapshot)


@wrap(Recovery, "_replay")
def linger_in_replay(replay, self, task, start, end, check):
    if asked("linger in restore"):
        print("fault: linger in restore", flush=True)
    while asked("linger in restore"):
        check()
        time.sleep(0.05)
    if os.environ.get("WITHOUT") == "restore":
        task.detector = type(task.detector)(task.detector.settings)
    else:
        replay(self, task, start, end, check)


if __name__ == "__main__":
    main()
