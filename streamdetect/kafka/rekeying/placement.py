"""Whether each sensor stays in one input partition, and which that is.

No worker sees all partitions, so they agree through a log. A worker that meets a sensor which rules out some
partitioners appends those that are left. The group's candidates are what all entries have in common. An entry that
would leave none turns re-keying on, for good. The last candidates explain every sensor met before, so no model moves.
"""

import logging
import zlib
from collections.abc import Callable, Iterable
from contextlib import closing

import msgspec
from kafka.partitioner import murmur2

from streamdetect.kafka.clients import Record
from streamdetect.kafka.topics import Topics, read_span

log = logging.getLogger("streamdetect")


def _fnv1a(key: bytes) -> int:
    state = 0x811C9DC5
    for byte in key:
        state = (state ^ byte) * 0x01000193 & 0xFFFFFFFF
    return min(state, 2**32 - state)  # the size of the signed value


# The defaults of Java and kafka-python, of librdkafka, and of Sarama.
PARTITIONERS: dict[str, Callable[[bytes], int]] = {
    "murmur2": lambda key: murmur2(key) & 0x7FFFFFFF,
    "crc32": zlib.crc32,
    "fnv1a": _fnv1a,
}


class Placement:
    def __init__(self, topics: Topics) -> None:
        self._topics = topics
        self._read_to = 0
        self.candidates = list(PARTITIONERS)
        self.rekeyed = False
        self.refresh()

    def refresh(self, end: int | None = None) -> None:
        """Catch up with the log, whose `end` may be known already."""
        topics = self._topics
        end = topics.admin.watermarks(topics.placement, [0], high=True)[0] if end is None else end
        if self.rekeyed or end <= self._read_to:
            return
        with closing(topics.client.reader(topics.placement)) as reader:
            entries = [value for messages in read_span(reader, 0, self._read_to, end) for value in messages.values]
        self._read_to = end
        for entry in entries:
            allowed = msgspec.json.decode(entry or b"[]", type=list[str])
            left = [name for name in self.candidates if name in allowed]
            if not left:
                self.rekeyed = True
                return
            self.candidates = left

    def narrow(self, partitioners: list[str]) -> None:
        with closing(self._topics.client.writer()) as writer:
            writer.write([Record(self._topics.placement, None, msgspec.json.encode(partitioners), 0)])
        self.refresh()

    def admits(self, partition: int, arrivals: Iterable[tuple[str, bytes | None]]) -> bool:
        """Whether sensors that arrived in `partition` with these keys can be modelled there."""
        topics, left = self._topics, self.candidates
        for sensor, key in arrivals:
            name = sensor.encode()
            left = [each for each in left if key == name and PARTITIONERS[each](name) % topics.partitions == partition]
            if not left:
                topics.check_partitions(topics.partitions, topics.admin.partitions(topics.input))
                how = "is keyed by name but out of place" if key == name else f"has the key {key!r:.100}"
                log.warning("sensor %r in partition %d %s, so the input will be re-keyed", sensor, partition, how)
                break
        if left != self.candidates:
            self.narrow(left)
        return not self.rekeyed

    def home(self, sensor: str) -> int:
        return PARTITIONERS[self.candidates[0]](sensor.encode()) % self._topics.partitions
