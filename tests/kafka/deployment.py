"""A group of real worker processes on a real broker, watched from outside with a plain `read_committed` consumer."""

import json
import os
import re
import signal
import subprocess
import sys
import time
import uuid
from collections import defaultdict
from contextlib import closing, suppress
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource, NewTopic, OffsetSpec

CLIENTS = ["confluent", "kafka-python"]
ROOT = Path(__file__).parents[2]
PATIENCE = int(os.environ.get("TEST_PATIENCE", 120))


def wait_for(condition, what, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while True:
        with suppress(KafkaException):
            if outcome := condition():
                return outcome
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)


def by_sensor(alerts):
    """Each sensor's alerts in order, as JSON. The order between sensors is not promised."""
    grouped = defaultdict(list)
    for alert in alerts:
        fields = alert if isinstance(alert, dict) else alert.to_dict()
        grouped[fields["sensor"]].append(fields)
    return dict(grouped)


class Worker:
    def __init__(self, folder, arguments, environment):
        self.log_path = folder / f"worker-{time.monotonic_ns()}.log"
        with self.log_path.open("wb") as log:
            self.process = subprocess.Popen(
                [sys.executable, *arguments], stdout=log, stderr=log, cwd=ROOT, env=os.environ | environment
            )

    @property
    def log(self):
        return self.log_path.read_text()

    def wait_for_log(self, text, times=1):
        wait_for(lambda: self.log.count(text) >= times or self.process.poll() is not None, f"{text!r} in the log")
        assert self.log.count(text) >= times, self.log

    def get(self, path):
        """The status and the body of an endpoint."""
        self.wait_for_log("serving")
        port = re.search(r"serving .* port (\d+)", self.log)[1]
        try:
            with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}{path}", timeout=PATIENCE) as answer:
                return answer.status, answer.read().decode()
        except HTTPError as refusal:
            return refusal.code, ""

    def metric(self, name):
        assert self.process.poll() is None, self.log
        found = re.search(rf"^(?:streamdetect_)?{re.escape(name)} (\S+)$", self.get("/metrics")[1], re.MULTILINE)
        return float(found[1]) if found else 0

    def stop(self):
        self.process.terminate()
        assert self.process.wait(PATIENCE) == 0, self.log

    def kill(self):
        self.process.send_signal(signal.SIGKILL)
        self.process.wait()


class Deployment:
    """Its own topics, group and configuration file. Timeouts are short, so that faults are quick."""

    def __init__(self, address, folder, client="confluent", partitions=3, **kafka):
        self.name = f"t{uuid.uuid4().hex[:10]}"
        self.input, self.output, self.partitions = f"{self.name}-in", f"{self.name}-out", partitions
        self.folder, self.config, self.workers = Path(folder), Path(folder) / f"{self.name}.toml", []
        self.connection = {"bootstrap.servers": address, "log_level": 0, "reconnect.backoff.max.ms": 300}
        self.admin = AdminClient(self.connection)
        self.kafka = {
            "bootstrap_servers": address,
            "group_id": self.name,
            "input_topic": self.input,
            "alert_topic": self.output,
            "client": client,
            "session_timeout": "2s",
            "transaction_timeout": "4s",
            "rekey_delay": "300ms",
            **kafka,
        }
        self.configure()
        if partitions:
            self.create(self.input, partitions)

    def close(self):
        for worker in self.workers:
            worker.kill()

    def configure(self, rules="", **kafka):
        self.kafka |= kafka
        lines = "".join(f"{key} = {json.dumps(value)}\n" for key, value in self.kafka.items() if value is not None)
        draft = self.config.with_suffix(".draft")
        draft.write_text(f"[operations]\nport = 0\n[kafka]\n{lines}{rules}")
        draft.replace(self.config)

    def start(self, *options, module="streamdetect", environment=None):
        arguments = ["-m", module, "run", "--config", str(self.config), *options]
        self.workers.append(Worker(self.folder, arguments, environment or {}))
        return self.workers[-1]

    def command(self, *arguments, status=0, environment=None):
        line = [sys.executable, "-m", "streamdetect", *map(str, arguments), "--config", str(self.config)]
        env = os.environ | (environment or {})
        done = subprocess.run(line, capture_output=True, text=True, timeout=PATIENCE, cwd=ROOT, env=env)
        assert done.returncode == status, done.stderr
        return done

    def create(self, topic, partitions, config=None):
        self.admin.create_topics([NewTopic(topic, partitions, config=config or {})])[topic].result()
        wait_for(lambda: len(self.ends(topic)) == partitions, "the new topic")

    def alter(self, topic, config):
        entries = [ConfigEntry(*entry, incremental_operation=AlterConfigOpType.SET) for entry in config.items()]
        resource = ConfigResource("topic", topic, incremental_configs=entries)
        self.admin.incremental_alter_configs([resource])[resource].result()

    def producer(self, **config):
        return Producer(self.connection | {"enable.idempotence": True, "partitioner": "murmur2_random"} | config)

    def produce(self, messages, **config):
        """`(key, value)` pairs."""
        producer = self.producer(**config)
        for key, value in messages:
            producer.produce(self.input, value, key)
        assert producer.flush(PATIENCE) == 0

    def ends(self, topic):
        found = self.admin.list_topics(timeout=5).topics.get(topic)
        wanted = {TopicPartition(topic, number): OffsetSpec.latest() for number in (found.partitions if found else ())}
        futures = self.admin.list_offsets(wanted, request_timeout=5) if wanted else {}
        return {place.partition: future.result().offset for place, future in futures.items()}

    def consumer(self, **config):
        usual = {"group.id": self.kafka["group_id"], "enable.auto.commit": False, "fetch.wait.max.ms": 20}
        return closing(Consumer(self.connection | usual | {"isolation.level": "read_committed"} | config))

    def commit_offset(self, partition, offset, within=None):
        """As an operator's tool would, or inside a producer's transaction."""
        offsets = [TopicPartition(self.input, partition, offset)]
        with self.consumer() as consumer:
            if within:
                within.send_offsets_to_transaction(offsets, consumer.consumer_group_metadata())
            else:
                consumer.commit(offsets=offsets, asynchronous=False)

    def wait_until_done(self, ends=None, topic=None):
        """Until the group has committed up to `ends`, by default all that is in the topic now."""
        topic = topic or self.input
        ends = ends or wait_for(lambda: self.ends(topic), "the topic")
        with self.consumer() as consumer:

            def done():
                failed = [each.log for each in self.workers if (each.process.poll() or 0) > 0]
                assert not failed, failed[0]
                offsets = consumer.committed([TopicPartition(topic, number) for number in ends], 5)
                return all(max(each.offset, 0) >= ends[each.partition] for each in offsets)

            wait_for(done, "the workers to catch up")

    def read(self, topic):
        """All committed messages, once the transactions that are open now have ended."""
        ends, messages = self.ends(topic), []
        with self.consumer(**{"enable.partition.eof": True, "auto.offset.reset": "earliest"}) as consumer:
            consumer.assign([TopicPartition(topic, number, 0) for number in ends])

            def done():
                for message in consumer.consume(10_000, 0.05):
                    if not message.error():
                        messages.append(message)
                    at_end = message.error() and message.error().code() == KafkaError._PARTITION_EOF
                    if at_end and message.offset() >= ends.get(message.partition(), 0):
                        ends.pop(message.partition(), None)
                return not ends

            wait_for(done, f"the end of {topic}")
        return messages

    def alerts(self):
        messages = self.read(self.output)
        alerts = [json.loads(message.value()) for message in messages]
        assert [message.key().decode() for message in messages] == [alert["sensor"] for alert in alerts]
        return by_sensor(alerts)

    def dead_letters(self):
        return [
            {"key": each.key(), "value": each.value(), **{name: text.decode() for name, text in each.headers()}}
            for each in self.read(f"{self.kafka['group_id']}.dead-letters")
        ]
