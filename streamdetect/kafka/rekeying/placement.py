"""Whether each sensor stays in one input partition, and which that is.

No worker sees all partitions, so they agree through a log. A worker that meets a sensor which rules out some
partitioners appends those that are left. The group's candidates are what all entries have in common. An entry that
would leave none turns re-keying on, for ever. The last candidates explain every sensor met before, so no model moves.
"""

import logging
import zlib
from collections.abc import Callable, Iterable
from contextlib import closing

import msgspec
from kafka.partitioner import murmur2

from streamdetect.kafka.clients import Record
from streamdetect.kafka.clients.interface import REQUEST_SECONDS
from streamdetect.kafka.topics import Topics, read_span, within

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
        self._claimed = False
        self.candidates = list(PARTITIONERS)
        self.rekeyed = False
        self.expired = False
        """Whether retention has deleted the candidates."""
        self.refresh()

    def refresh(self, end: int | None = None) -> None:
        """Catch up with the log, whose `end` may be known already."""
        if end is not None and end <= self._read_to:
            return
        topics = self._topics
        first, end = topics.span(topics.placement, 0)
        if end <= self._read_to:
            return
        self.expired |= first > 0 and not self._read_to
        check = within(REQUEST_SECONDS, f"the topic {topics.placement!r}")
        with closing(topics.client.reader(topics.placement, fetch_wait_ms=10)) as reader:
            for messages in read_span(reader, 0, max(first, self._read_to), end, check):
                for key, entry in zip(messages.keys, messages.values, strict=True):
                    self._apply(key, msgspec.json.decode(entry or b"[]", type=list[str]))
        self._read_to = end

    def claim(self) -> None:
        """Tie the group to its input, so that of two deployments which start at once, one is refused."""
        if not self._claimed:
            self.narrow(self.candidates)

    def narrow(self, *entries: list[str]) -> None:
        topics = self._topics
        with closing(topics.client.writer()) as writer:
            writer.write(
                Record(topics.placement, topics.input.encode(), msgspec.json.encode(each), 0) for each in entries
            )
        self.refresh()

    def explains(self, partitioner: str, partition: int, sensor: str) -> bool:
        return PARTITIONERS[partitioner](sensor.encode()) % self._topics.partitions == partition

    def _apply(self, key: bytes | None, allowed: list[str]) -> None:
        if key and not self._claimed:
            self._topics.check_input(key.decode(errors="replace"))
            self._claimed = True
        if not (left := [name for name in self.candidates if name in allowed]):
            self.rekeyed = True
        elif self.expired or not self.rekeyed:
            self.candidates, self.expired = left, False

    def admits(self, partition: int, arrivals: Iterable[tuple[str, bytes | None]]) -> bool:
        """Whether sensors that arrived in `partition` with these keys can be modelled there."""
        topics, left = self._topics, self.candidates
        for sensor, key in arrivals:
            name = sensor.encode()
            left = [each for each in left if key == name and self.explains(each, partition, sensor)]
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
