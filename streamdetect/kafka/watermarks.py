"""Where the topics end. Fetched off the main loop so that a slow broker does not hold up alerts."""

import time
from dataclasses import dataclass
from typing import Self

from streamdetect.kafka.topics import Topics


@dataclass(frozen=True, slots=True)
class Watermarks:
    """The input's partition count, and high watermarks: the input's, those of what tasks read, the two logs'."""

    began: float
    partitions: int
    input_ends: dict[int, int]
    source_ends: dict[int, int]
    placement_end: int
    commands_end: int

    @classmethod
    def fetch(cls, topics: Topics, source: str) -> Self:
        began, admin, every = time.monotonic(), topics.admin, range(topics.partitions)
        partitions = topics.require(topics.input, "input_topic")
        input_ends = admin.watermarks(topics.input, every, high=True) if partitions == topics.partitions else {}
        source_ends = input_ends if source == topics.input else admin.watermarks(source, every, high=True)
        logs = (admin.watermarks(topic, [0], high=True)[0] for topic in (topics.placement, topics.commands))
        return cls(began, partitions, input_ends, source_ends, *logs)
