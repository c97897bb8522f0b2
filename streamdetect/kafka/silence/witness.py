"""For how long the other partitions went on, in event time, between two messages of one partition.

It reads their logs, so the answer does not depend on how far their workers have come.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamdetect.formats.messages import RegistryUnavailable
from streamdetect.kafka.clients import Disconnected, Messages, Reader
from streamdetect.kafka.topics import Topics, read_span, within
from streamdetect.readings import LATEST

Times = Callable[[int, Messages], NDArray[np.int64]]
"""The event times in these messages of a partition."""

_READ_WHOLE, _SAMPLES, _SAMPLE_MESSAGES = 2_000, 16, 50
_PATIENCE_SECONDS = 10.0  # for a producer's open transaction, which hides what follows it
_ROUTER_MILLISECONDS = 2_000  # the router writes the partitions one after another


class Gap(NamedTuple):
    """From one message to the next: record timestamps, and event times. A gap that goes on has no end."""

    partition: int
    sent_from: int
    since: int
    sent_to: int | None = None
    until: int = LATEST


class Passed(NamedTuple):
    """Event time in which readings came, about one `step` apart."""

    length: int
    step: int


class Witness:
    def __init__(self, topics: Topics, source: str) -> None:
        self._topics, self._source = topics, source
        self._slack = _ROUTER_MILLISECONDS if source == topics.rekeyed else 0
        self._reader: Reader | None = None

    def close(self) -> None:
        if self._reader:
            self._reader.close()

    def passed(self, gap: Gap, times: Times, limit: int, needed: int) -> Passed | None:
        """None unless more than `needed` passed. A stop of the whole input counts for half of `limit` at most."""
        ticks = self._ticks(gap, times)
        # Each time is lowered to the least that follows it, so a clock that is ahead adds one step at most.
        ticks = np.unique(np.minimum.accumulate(ticks[::-1]))
        if len(steps := np.diff(ticks, prepend=gap.since)) < 2:
            return None
        usual = int(np.sort(steps)[(len(steps) - 1) // 2])
        steps = np.minimum(steps, max(limit // 2, 2 * usual))
        return Passed(int(steps.sum()), usual) if steps[:-1].sum() >= needed else None

    def _ticks(self, gap: Gap, times: Times) -> NDArray[np.int64]:
        """Event times within the gap, in order of arrival: all of them, or one from each sample."""
        partition, start, end = self._busiest(gap)
        whole, found = end - start <= _READ_WHOLE, [np.zeros(0, np.int64)]
        samples = np.linspace(start, end - _SAMPLE_MESSAGES, _SAMPLES).astype(int).tolist()
        with suppress(RegistryUnavailable):
            check = within(_PATIENCE_SECONDS, self._source)
            for first, last in [(start, end)] if whole else [(at, at + _SAMPLE_MESSAGES) for at in samples]:
                runs = self._read(partition, first, last, check)
                each = np.concatenate([found[0], *(times(partition, run) for run in runs)])
                inside = each[(each > gap.since) & (each < gap.until)]
                found.append(inside if whole else np.sort(inside)[len(inside) // 2 :][:1])
        return np.concatenate(found)

    def _busiest(self, gap: Gap) -> tuple[int, int, int]:
        """The other partition that got most messages during the gap, and their offsets."""
        admin, others = self._topics.admin, set(range(self._topics.partitions)) - {gap.partition}
        sent_to = int(time.time() * 1000) if gap.sent_to is None else gap.sent_to
        last = admin.watermarks(self._source, others, high=True)
        starts, ends = (
            {number: last[number] if at < 0 else at for number, at in admin.offsets_at(self._source, others, t).items()}
            for t in (max(0, gap.sent_from - self._slack), max(0, sent_to + 1 + self._slack))
        )
        partition = max(sorted(others), key=lambda number: ends[number] - starts[number])
        return partition, starts[partition], ends[partition]

    def _read(self, partition: int, start: int, end: int, check: Callable[[], None]) -> Iterator[Messages]:
        self._reader = self._reader or self._topics.client.reader(self._source, fetch_wait_ms=10)
        with suppress(Disconnected):
            yield from read_span(self._reader, partition, start, end, check)
