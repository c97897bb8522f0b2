"""Plain reading and writing of topics, for `publish`, `record` and `watch`. None of it touches the group."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing

import numpy as np

from streamdetect.formats.messages import encode
from streamdetect.kafka.clients import Messages, Record
from streamdetect.kafka.topics import Topics
from streamdetect.readings import Readings
from streamdetect.service.signals import stop_requested

_AT_ONCE = 10_000
_TICK_SECONDS = 0.02


def publish(
    topics: Topics, batches: Iterable[Readings], speed: float | None = None, key: Callable[[str], str] = str
) -> Iterator[int]:
    """Send readings in time order to the input topic, at `speed` times real time if given. Yields counts delivered."""
    origin = None
    with closing(topics.writer([topics.input])) as writer:
        for readings in filter(len, batches):
            names = [key(name).encode() for name in readings.sensors]
            keys, values = [names[code] for code in readings.sensor.tolist()], encode(readings)
            origin = origin or (time.monotonic(), int(readings.time[0]))
            due = origin[0] + (readings.time - origin[1]) / 1e6 / (speed or np.inf)
            start = 0
            while start < len(values):
                time.sleep(max(0.0, due[start] - time.monotonic()))
                end = min(start + _AT_ONCE, max(start + 1, int(due.searchsorted(time.monotonic() + _TICK_SECONDS))))
                pairs = zip(keys[start:end], values[start:end], strict=True)
                writer.write(Record(topics.input, key, value) for key, value in pairs)
                yield end - start
                start = end


def follow(topics: Topics, topic: str, *, from_start: bool, until_end: bool) -> Iterator[dict[int, Messages]]:
    """A topic's committed messages by partition, until interrupted or until its present end is passed."""
    every, stopping = range(topics.admin.partitions(topic)), stop_requested()
    firsts, ends = (topics.admin.watermarks(topic, every, high=high) for high in (False, True))
    with closing(topics.client.reader(topic)) as reader:
        for partition, start in (firsts if from_start else ends).items():
            reader.follow(partition, start)
        while not (until_end and all(reader.position(partition) >= end for partition, end in ends.items())):
            if stopping.is_set():
                if until_end:
                    raise KeyboardInterrupt  # what was asked for is not complete
                return
            yield reader.poll(0.1)
