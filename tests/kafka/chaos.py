"""Faults struck at a deployment under steady load, and the proof that none of them showed in its output."""

import random
import signal
import threading
import time
from collections import Counter
from contextlib import closing
from datetime import timedelta

from streamdetect import Detector, load_settings
from streamdetect.kafka.clients import choose_client
from streamdetect.kafka.sensors import send_command
from streamdetect.kafka.topics import Topics
from tests.kafka import plant
from tests.kafka.deployment import PATIENCE, Deployment, by_sensor, wait_for

SENSORS, STEPS_A_TICK, TICK_SECONDS = 60, 4, 0.1
FAULTS = []
COORDINATORS = ["__consumer_offsets", "__transaction_state"]


def fault(method):
    FAULTS.append(method.__name__)
    return method


class Load(threading.Thread):
    """Sends readings and a little rubbish, and shows the same readings to a detector that nothing disturbs."""

    def __init__(self, deployment, keyed, shared):
        super().__init__(daemon=True)
        self._topic, self._keyed, self._producer = deployment.input, keyed, deployment.producer()
        self._shared = shared
        self.detector = Detector(load_settings(deployment.config))
        self.alerts, self.rubbish, self.step = [], [], 0
        self.paused, self.ended = threading.Lock(), threading.Event()
        self.send(130)

    def run(self):
        while not self.ended.wait(TICK_SECONDS):
            with self.paused:
                self.send(STEPS_A_TICK)

    def send(self, steps):
        frame = plant.endless(self.step, self.step + steps, SENSORS, self._shared)
        self.step += steps
        self.rubbish.append(b"rubbish %d" % self.step)
        for key, value in [*plant.messages(frame), (str(self.step), self.rubbish[-1])]:
            self._producer.produce(self._topic, value, key if self._keyed else None)
        self.alerts += self.detector.update_many(frame)
        assert self._producer.flush(PATIENCE) == 0


class Chaos:
    def __init__(self, broker, folder, client, seed=0, keyed=True, without="", peers=""):
        """`peers` are tables that put sensors in groups."""
        self.broker, self.random, self.keyed = broker, random.Random(seed), keyed
        timing = {"snapshot_interval": "2s", "max_poll_interval": "4s", "quiet_after": "1h"}
        self.deployment = Deployment(broker.address, folder, client, 4, **timing)
        self.environment = {"FAULTS": str(folder), "WITHOUT": without, "GROUP": self.deployment.name}
        self.workers, self.changes = [], 0
        self.peers = peers
        self.deployment.configure(peers)
        self.load = Load(self.deployment, keyed, bool(peers))

    def __enter__(self):
        self.load.start()
        self.add()
        return self

    def __exit__(self, *_):
        self.load.ended.set()
        self.deployment.close()

    def strike(self, name):
        self.settle()
        getattr(self, name)()

    def verify(self):
        """Every alert and dead letter of the unbroken run is there once, in order, and nothing else is."""
        self.settle()
        self.load.ended.set()
        self.load.join()
        self.catch_up()
        for worker in self.workers:
            worker.stop()
        expected, published = by_sensor(self.load.alerts), self.deployment.alerts()
        wanted, got = (Counter(alert["id"] for run in each.values() for alert in run) for each in (expected, published))
        assert wanted.total() > SENSORS
        newest = max(alert.time for alert in self.load.alerts).timestamp()
        assert newest > plant.time_of(self.load.step - 100), "the alerts dried up, so the last faults proved nothing"
        assert wanted == got, (
            f"of {wanted.total()} alerts, {(wanted - got).total()} missing and {(got - wanted).total()} extra"
        )
        assert published == expected
        assert sorted(letter["value"] for letter in self.deployment.dead_letters()) == sorted(self.load.rubbish)
        assert not any("other alerts" in worker.log or "Traceback" in worker.log for worker in self.deployment.workers)
        return wanted.total()

    def add(self):
        self.workers.append(self.deployment.start(module="tests.kafka.faulty_worker", environment=self.environment))
        return self.workers[-1]

    def pick(self):
        return self.workers.pop(self.random.randrange(len(self.workers)))

    def ask(self, worker, request):
        (self.deployment.folder / str(worker.process.pid)).write_text(request)

    def provoke(self, worker, request):
        before = worker.log.count(f"fault: {request}")
        self.ask(worker, request)
        worker.wait_for_log(f"fault: {request}", before + 1)

    def catch_up(self):
        self.deployment.wait_until_done()
        if self.peers or not self.keyed:
            self.deployment.wait_until_done(topic=f"{self.deployment.name}.rekeyed")

    def settle(self):
        """Until every worker has partitions, and the group is working."""

        def shared():
            shares = [worker.metric("partitions") for worker in self.workers]
            return all(shares) and sum(shares) == self.deployment.partitions

        wait_for(shared, "the partitions to be shared out")
        self.catch_up()

    def with_a_spare(self):
        if len(self.workers) == 1:
            self.add()
            self.settle()
        return self.pick()

    @fault
    def kill(self):
        time.sleep(self.random.random())
        self.pick().kill()
        self.add()

    @fault
    def kill_within_a_snapshot(self):
        self.provoke(self.pick(), "die in snapshot")
        self.add()

    @fault
    def freeze_past_the_session_timeout(self):
        worker = self.with_a_spare()
        self.provoke(worker, "freeze")
        self.settle()
        worker.process.send_signal(signal.SIGCONT)
        worker.wait_for_log("Kafka answers again", worker.log.count("Kafka answers again") + 1)
        self.workers.append(worker)

    @fault
    def freeze_at_a_random_moment(self):
        worker = self.with_a_spare()
        time.sleep(self.random.random())
        worker.process.send_signal(signal.SIGSTOP)
        time.sleep(self.random.uniform(1, 5))
        worker.process.send_signal(signal.SIGCONT)
        self.workers.append(worker)

    @fault
    def stall_past_the_poll_interval(self):
        worker = self.with_a_spare()
        self.provoke(worker, "stall")
        self.settle()
        before = worker.log.count("Kafka answers again")
        self.provoke(worker, "wake")
        worker.wait_for_log("Kafka answers again", before + 1)
        self.workers.append(worker)

    @fault
    def scale_out_and_in(self):
        """1 to 3 to 1. The third joins while the second is restoring."""
        while len(self.workers) > 1:
            self.pick().stop()
        second = self.add()
        self.provoke(second, "linger in restore")
        third = self.add()
        wait_for(lambda: third.metric("partitions"), "the third worker")
        self.ask(second, "")
        self.settle()
        self.pick().stop()
        self.pick().stop()

    @fault
    def kill_the_broker(self):
        self.broker.kill()
        time.sleep(self.random.uniform(0, 3))
        self.broker.start()

    @fault
    def kill_a_leader(self):
        """The broker that leads some partition of the group's. The group must go on without it."""
        deployment = self.deployment
        wait_for(self.replicated, "all replicas to be in sync")
        topic = self.random.choice([deployment.input, deployment.output, f"{deployment.name}.state", *COORDINATORS])
        partitions = wait_for(lambda: deployment.admin.list_topics(topic, 5), "metadata").topics[topic].partitions
        leader = self.broker.brokers[self.random.choice(list(partitions.values())).leader - 1]
        leader.kill()
        time.sleep(1)  # for new input
        self.settle()
        leader.start()

    def replicated(self):
        topics = self.deployment.admin.list_topics(timeout=5).topics.values()
        return all(len(each.isrs) == len(self.broker.brokers) for topic in topics for each in topic.partitions.values())

    @fault
    def restore_after_compaction(self):
        deployment, state = self.deployment, f"{self.deployment.name}.state"
        deployment.alter(state, {"segment.ms": "500", "min.cleanable.dirty.ratio": "0.001"})
        firsts = deployment.ends(state)

        def compacted():
            offsets = [(each.partition(), each.offset()) for each in deployment.read(state)]
            return all(offset >= firsts[partition] for partition, offset in offsets)

        wait_for(compacted, "the older snapshots to be compacted away")
        while self.workers:
            self.pick().kill()
        self.add()

    @fault
    def reload_then_crash(self):
        with self.load.paused:
            self.catch_up()
            before = [worker.log.count("reloaded") for worker in self.workers]
            self.change_the_settings()
            for worker, count in zip(self.workers, before, strict=True):
                worker.process.send_signal(signal.SIGHUP)
                worker.wait_for_log("reloaded", count + 1)
        self.kill()

    @fault
    def crash_then_change_the_settings(self):
        """The replay must use the snapshot's settings, not the file's."""
        with self.load.paused:
            self.catch_up()
            while self.workers:
                self.pick().kill()
            self.change_the_settings()
        self.add()

    @fault
    def command_then_crash(self):
        """Either command would show in the alerts if it were lost or applied twice."""
        settings, name = load_settings(self.deployment.config), f"pump-{self.random.randrange(SENSORS)}"
        detector, hours = self.load.detector, timedelta(hours=150)
        with self.load.paused, closing(Topics(choose_client(settings.kafka))) as topics:
            self.catch_up()
            send_command(topics, settings, "relearn", name, known=detector.names(), patience=0)
            send_command(topics, settings, "mute", "pump-2?", hours, known=detector.names(), patience=0)
            self.kill()
            self.load.alerts += detector.relearn(name)
            self.load.alerts += [alert for last in range(10) for alert in detector.mute(f"pump-2{last}", hours)]
            wait_for(lambda: send_command(topics, settings, "mute", "pump-0", known=["pump-0"]).applied, "the commands")
        self.strike("kill")

    def change_the_settings(self):
        """Each change shows in the alerts: `direction` halves them, and `counter` restarts some sensors."""
        self.changes += 1
        self.deployment.configure(
            f'[defaults]\ndirection = "{"up" if self.changes % 2 else "both"}"\nhold_off = {10 + self.changes % 7}\n'
            f'[sensors."pump-3?"]\ncounter = {"true" if self.changes % 4 == 1 else "false"}\n'
            f'[sensors."pump-1*"]\nwindow = {8 + self.changes % 3}\n{self.peers}'
        )
        self.load.detector.reconfigure(load_settings(self.deployment.config))
