"""What the console reads. Each feed has a thread and a connection of its own, so that none holds up another."""

import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from threading import Event

from streamdetect.errors import StreamdetectError
from streamdetect.kafka.clients import Client, Disconnected, Messages
from streamdetect.kafka.topics import Topics

log = logging.getLogger("streamdetect")
CHECK_SECONDS = 2.0
_STALLED_SECONDS = 60


class Feed(ABC):
    def __init__(self, what: str) -> None:
        self._what = what
        self.trouble: str | None = f"The console is still reading {what}."
        """Why what it gave cannot be relied on."""

    def run(self, client: Client, stopping: Event) -> None:
        while not stopping.is_set():
            try:
                with closing(Topics(client)) as topics:
                    self.read(topics, stopping)
            except (Disconnected, TimeoutError) as error:
                self._fail("The console has lost Kafka, and keeps trying. What it shows may be out of date.", error)
            except StreamdetectError as error:
                self._fail(f"The console cannot read {self._what}: {error}.", error)
            stopping.wait(CHECK_SECONDS)

    @abstractmethod
    def read(self, topics: Topics, stopping: Event) -> None:
        """Until `stopping`. After an error it is called again, and goes on where it was."""

    def _fail(self, trouble: str, error: Exception) -> None:
        if trouble != self.trouble:
            log.warning("cannot read %s, and keeps trying: %s", self._what, error)
        self.trouble = trouble


class TopicFeed(Feed):
    """Every message of a topic. With `newest`, it skips ahead when it is more than so many behind."""

    def __init__(self, topic: str, what: str, take: Callable[[Sequence[Messages]], None], newest: int | None = None):
        super().__init__(what)
        self._topic, self._take, self._newest = topic, take, newest
        self._positions: dict[int, int] = {}

    def read(self, topics: Topics, stopping: Event) -> None:
        with closing(topics.client.reader(self._topic)) as reader:
            followed, goal, goal_set = set[int](), None, 0.0
            while not stopping.is_set():
                if not (every := range(topics.admin.partitions(self._topic))):
                    raise StreamdetectError(f"no worker has created the topic {self._topic!r} yet")
                firsts, ends = (topics.admin.watermarks(self._topic, every, high=high) for high in (False, True))
                for partition, end in ends.items():
                    oldest = max(firsts[partition], end - self._newest // len(every) if self._newest else 0)
                    known = self._positions.get(partition, 0)
                    if partition in followed and not oldest <= known <= end:
                        reader.drop(partition)
                        followed.remove(partition)
                    if partition not in followed:
                        reader.follow(partition, known if oldest <= known <= end else oldest)
                        followed.add(partition)
                if goal is None:
                    goal, goal_set = ends, time.monotonic()
                elif time.monotonic() > goal_set + _STALLED_SECONDS:
                    self.trouble = f"The console is behind in reading {self._what}."
                until = time.monotonic() + CHECK_SECONDS
                while time.monotonic() < until and not stopping.is_set():
                    self._take(list(reader.poll(0.1).values()))
                    self._positions = {partition: reader.position(partition) for partition in followed}
                    if goal and all(self._positions[partition] >= end for partition, end in goal.items()):
                        goal = self.trouble = None


class LagFeed(Feed):
    """How many messages the workers have yet to judge."""

    def __init__(self) -> None:
        super().__init__("the workers' progress")
        self.lag: int | None = None
        self.last_input: float | None = None
        self._moved: dict[tuple[str, int], tuple[int, float]] = {}  # each offset, and when it was last in order
        self._input_ends: dict[int, int] = {}

    def read(self, topics: Topics, stopping: Event) -> None:
        topics.require(topics.input, "input_topic")
        with closing(topics.client.reader(topics.input)) as reader:
            while not stopping.is_set():
                lag, now = 0, time.monotonic()
                for topic in (topics.input, topics.rekeyed):
                    every = range(topics.admin.partitions(topic))
                    firsts, ends = (
                        topics.admin.watermarks(topic, every, high=h) if every else {} for h in (False, True)
                    )
                    for partition, end in ends.items():
                        position = self._moved.get((topic, partition), (firsts[partition],))[0]
                        with suppress(TimeoutError):  # a transaction is open
                            saved = reader.committed(topic, partition)
                            position = max(saved.position if saved else 0, firsts[partition])
                        lag += max(end - position, 0)
                        if position >= end or position != self._moved.get((topic, partition), (-1,))[0]:
                            self._moved[topic, partition] = position, now
                    if topic == topics.input:
                        self.last_input = now if self._input_ends and ends != self._input_ends else self.last_input
                        self._input_ends = ends
                stalled = sum(now - since > _STALLED_SECONDS for _, since in self._moved.values())
                self.lag = lag
                if not topics.admin.has_members(topics.client.settings.group_id):
                    self.trouble = "No worker is running, so no sensor is watched."
                elif stalled:
                    self.trouble = f"Readings have waited a minute for a worker. Partitions affected: {stalled}."
                else:
                    self.trouble = None
                stopping.wait(CHECK_SECONDS)
