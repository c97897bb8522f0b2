"""Whether each sensor stays in one input partition, and which that is.

No worker sees all partitions, so they agree through a log. A worker that meets a sensor which rules out some
partitioners appends those that are left. The group's candidates are what all entries have in common. An entry that
would leave none turns re-keying on, for ever. The last candidates explain every sensor met before, so no model moves.

The log also holds the peer groups, since their members are placed by the group's name.
"""

import logging
import zlib
from collections.abc import Callable, Iterable
from contextlib import closing
from functools import lru_cache

import msgspec
from kafka.partitioner import murmur2

from streamdetect.errors import StreamdetectError
from streamdetect.kafka.clients import Record
from streamdetect.kafka.clients.interface import REQUEST_SECONDS
from streamdetect.kafka.rekeying.grouping import Grouping
from streamdetect.kafka.topics import Topics, read_span, within

log = logging.getLogger("streamdetect")
REMEMBERED = 1 << 20
RESEED = (
    "stop the workers, save the models with `streamdetect export`, and `streamdetect seed` a new group_id with --after"
)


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


class Sighting(msgspec.Struct, frozen=True, tag="sighting"):
    """Where trusted keys put a peer group. The first in the log counts."""

    group: str
    partition: int


Entry = list[str] | Grouping | Sighting
_ENTRY = msgspec.json.Decoder(Entry)


class Placement:
    def __init__(self, topics: Topics) -> None:
        self._topics = topics
        self._read_to = 0
        self._claimed = False
        self.candidates = list(PARTITIONERS)
        self.rekeyed = False
        self.expired = False
        """Whether retention has deleted the candidates."""
        self.grouping = Grouping()
        self._sighted: dict[str, int] = {}
        self.home = lru_cache(REMEMBERED)(self._home)
        self.refresh()

    @property
    def trusting(self) -> bool:
        return self._topics.client.settings.trust_keys and not self.rekeyed

    @property
    def checks_keys(self) -> bool:
        return not self.rekeyed and self._topics.partitions > 1 and (bool(self.grouping) or not self.trusting)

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
                    self._apply(key, _ENTRY.decode(entry or b"[]"))
        self.home.cache_clear()
        self._read_to = end

    def claim(self) -> None:
        """Tie the group to its input, so that of two deployments which start at once, one is refused."""
        if not self._claimed:
            self.narrow(self.candidates)

    def narrow(self, *entries: list[str]) -> None:
        self._append(*entries)

    def set_grouping(self, grouping: Grouping) -> None:
        if grouping != self.grouping:
            self._append(grouping)

    def _append(self, *entries: Entry) -> None:
        topics = self._topics
        with closing(topics.client.writer()) as writer:
            writer.write(
                Record(topics.placement, topics.input.encode(), msgspec.json.encode(each), 0) for each in entries
            )
        self.refresh()

    def explains(self, partitioner: str, partition: int, key: str) -> bool:
        return PARTITIONERS[partitioner](key.encode()) % self._topics.partitions == partition

    def _apply(self, key: bytes | None, entry: Entry) -> None:
        if key and not self._claimed:
            self._topics.check_input(key.decode(errors="replace"))
            self._claimed = True
        if isinstance(entry, Grouping):
            if entry != self.grouping:
                self.grouping, self._sighted = entry, {}
        elif isinstance(entry, Sighting):
            self._sighted.setdefault(entry.group, entry.partition)
        elif not (left := [name for name in self.candidates if name in entry]):
            self.rekeyed = True
        elif self.expired or not self.rekeyed:
            self.candidates, self.expired = left, False

    def admits(self, partition: int, arrivals: Iterable[tuple[str, bytes | None]]) -> bool:
        """Whether sensors that arrived in `partition` with these keys can be modelled there."""
        if self.trusting:
            self._check_groups(partition, [sensor for sensor, _ in arrivals])
            return not self.rekeyed
        topics, left = self._topics, self.candidates
        for sensor, key in arrivals:
            name = self.grouping.key(sensor)
            left = [each for each in left if key == name.encode() and self.explains(each, partition, name)]
            if not left:
                topics.check_partitions(topics.partitions, topics.admin.partitions(topics.input))
                how = "is keyed by name but out of place" if key == name.encode() else f"has the key {key!r:.100}"
                how += f", and is of the peer group {name!r}" * (name != sensor)
                log.warning("sensor %r in partition %d %s, so the input will be re-keyed", sensor, partition, how)
                break
        if left != self.candidates:
            self.narrow(left)
        return not self.rekeyed

    def _check_groups(self, partition: int, sensors: list[str]) -> None:
        members = {group: sensor for sensor in sensors if (group := self.grouping.key(sensor)) != sensor}
        if new := members.keys() - self._sighted.keys():
            self._append(*(Sighting(group, partition) for group in new))
        for group, sensor in members.items():
            if (home := self._sighted.get(group, partition)) != partition:
                raise StreamdetectError(
                    f"the peer group {group!r} is in partition {home}, but its sensor {sensor!r} is in {partition}. "
                    f"Take the sensor out of the group; or turn off kafka.trust_keys, {RESEED}"
                )

    def _home(self, sensor: str) -> int:
        return PARTITIONERS[self.candidates[0]](self.grouping.key(sensor).encode()) % self._topics.partitions
