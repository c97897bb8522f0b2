"""What a competent user would write without streamdetect. Each runs in a process of its own."""

import gc
import json
import time
import uuid
from collections import defaultdict
from itertools import cycle

import confluent_kafka
import kafka
from river.anomaly import GaussianScorer

from benchmarks.payloads import PAYLOADS

THRESHOLD = 1 - 1e-6


def _tune_gc():
    gc.freeze()
    gc.set_threshold(200_000)


def _trained(history, sensors=None):
    models = defaultdict(GaussianScorer)
    for sensor, value in zip(sensors or history["sensor"], history["value"], strict=False):
        models[sensor].learn_one(None, value)
    return models


def _confluent_consumer(address, topic, **config):
    usual = {"bootstrap.servers": address, "group.id": uuid.uuid4().hex, "auto.offset.reset": "earliest"}
    consumer = confluent_kafka.Consumer(usual | {"fetch.queue.backoff.ms": 5, "fetch.wait.max.ms": 100} | config)
    consumer.subscribe([topic])
    return consumer


def confluent_loop(address, topic, count, history):
    """CPU seconds to score `count` messages with River, or with no `history` only to consume them."""
    models = history is not None and _trained(history)
    consumer, producer = _confluent_consumer(address, topic), confluent_kafka.Producer({"bootstrap.servers": address})
    _tune_gc()
    began = time.process_time()
    while count > 0:
        polled = consumer.consume(10_000, 0.1)
        count -= len(polled)
        for message in polled if models else ():
            reading = json.loads(message.value())
            model, value = models[reading["sensor"]], reading["value"]
            if model.score_one(None, value) > THRESHOLD:
                producer.produce(f"{topic}-peer", message.value(), message.key())
            model.learn_one(None, value)
    producer.flush()
    spent = time.process_time() - began
    consumer.close()
    return spent


def payload_loop(address, topic, starts, count, payload, history):
    """CPU seconds to score `count` messages of another kind, from these offsets."""
    write, read = PAYLOADS[payload]
    first_round = write(history[: history["sensor"].n_unique()])
    models = _trained(history, cycle(sensor for _, message in first_round for sensor, _ in read(message)))
    consumer, producer = _confluent_consumer(address, topic), confluent_kafka.Producer({"bootstrap.servers": address})
    consumer.unsubscribe()
    consumer.assign([confluent_kafka.TopicPartition(topic, *start) for start in starts.items()])
    _tune_gc()
    began = time.process_time()
    while count > 0:
        polled = consumer.consume(10_000, 0.1)
        count -= len(polled)
        for message in polled:
            for sensor, value in read(message.value()):
                model = models[sensor]
                if model.score_one(None, value) > THRESHOLD:
                    producer.produce(f"{topic}-peer", f"{sensor} {value}", message.key())
                model.learn_one(None, value)
    producer.flush()
    spent = time.process_time() - began
    consumer.close()
    return spent


def python_loop(address, topic, count, history):
    """The same on kafka-python."""
    models, usual = history is not None and _trained(history), {"bootstrap_servers": address, "metrics_enabled": False}
    consumer = kafka.KafkaConsumer(topic, group_id=uuid.uuid4().hex, auto_offset_reset="earliest", **usual)
    consumer.topics()
    producer = kafka.KafkaProducer(**usual)
    _tune_gc()
    began = time.process_time()
    while count > 0:
        for polled in consumer.poll(1_000, 5_000).values():
            count -= len(polled)
            for message in polled if models else ():
                reading = json.loads(message.value)
                model, value = models[reading["sensor"]], reading["value"]
                if model.score_one(None, value) > THRESHOLD:
                    producer.send(f"{topic}-peer", message.value, message.key)
                model.learn_one(None, value)
    producer.flush()
    spent = time.process_time() - began
    consumer.close()
    return spent


def relay(address, topic, output, mark, ready):
    """Exactly-once with no work to do: copy the messages that hold `mark`, and commit only when there is one."""
    consumer = _confluent_consumer(address, topic, **{"enable.auto.commit": False, "socket.nagle.disable": True})
    tuning = {"retry.backoff.ms": 10, "socket.nagle.disable": True}
    producer = confluent_kafka.Producer({"bootstrap.servers": address, "transactional.id": output} | tuning)
    producer.init_transactions()
    while not consumer.assignment():
        consumer.poll(0.1)
    _tune_gc()
    ready.set()
    while True:
        if marked := [message for message in consumer.consume(10_000, 0.005) if mark in message.value()]:
            producer.begin_transaction()
            for message in marked:
                producer.produce(output, message.value(), message.key())
            offsets = consumer.position(consumer.assignment())
            producer.send_offsets_to_transaction(offsets, consumer.consumer_group_metadata())
            producer.commit_transaction()
