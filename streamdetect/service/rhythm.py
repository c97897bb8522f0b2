"""When an input's messages arrive, in milliseconds: on Kafka, by a partition's record timestamps."""

from collections.abc import Sequence

import msgspec
import numpy as np

_HABIT, _SHARE_OF_A_HABIT, _MARGIN = 3, 0.25, 2
_SHORTEST_PAUSE = 2_000


class Rhythm(msgspec.Struct):
    """Producers that send in batches, or only by day, pause for longer than their sensors' cadence says."""

    last: int = 0
    pauses: dict[int, list[tuple[int, int]]] = {}
    """The start and the length of the latest pauses, by the order of their length."""

    def hear(self, stamps: Sequence[int]) -> None:
        if stamps[-1] - self.last > _SHORTEST_PAUSE:
            times = np.maximum.accumulate([self.last or stamps[0], *stamps])
            lengths = np.diff(times)
            long = lengths > _SHORTEST_PAUSE
            for start, length in zip(times[:-1][long].tolist(), lengths[long].tolist(), strict=True):
                order = length.bit_length() // 2
                self.pauses[order] = [*self.pauses.get(order, ()), (start, length)][-_HABIT:]
        self.last = stamps[-1]

    @property
    def patience(self) -> float:
        """Seconds without a message that are no cause for alarm. Outages are too rare to count."""
        habits = (
            min(length for _, length in latest)
            for latest in self.pauses.values()
            if len(latest) == _HABIT
            and sum(length for _, length in latest) >= _SHARE_OF_A_HABIT * (self.last - latest[0][0])
        )
        return _MARGIN * max(habits, default=0) / 1000
