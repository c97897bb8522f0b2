"""A batch of readings, as columns: what every format produces and the detector consumes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

MAX_CHANNELS = 1_000
MAX_NAME_LENGTH = 1_000
# Times are microseconds since 1970, UTC. These bounds are the years 1900 and 2200.
EARLIEST, LATEST = -2_208_988_800_000_000, 7_258_118_400_000_000


@dataclass(frozen=True, slots=True)
class Readings:
    """Reading `i` is from `sensors[sensor[i]]` at `time[i]`, and holds the cells `start[i]:start[i + 1]`.

    Cell `j` gives the channel `channels[channel[j]]` the value `value[j]`; NaN means missing. Cells, not a table,
    because a fleet can have thousands of channel names of which each sensor uses a few. A name may stand in
    `sensors` more than once, and names need not be used.
    """

    sensors: Sequence[str]
    sensor: NDArray[np.int32]
    time: NDArray[np.int64]
    start: NDArray[np.int64]
    channels: Sequence[str]
    channel: NDArray[np.int32]
    value: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.time)

    @classmethod
    def from_table(
        cls, sensors: Sequence[str], sensor: ArrayLike, time: ArrayLike, channels: Sequence[str], table: ArrayLike
    ) -> Self:
        """Readings from a (rows, channels) table of values."""
        times = np.asarray(time, np.int64)
        rows, width = len(times), len(channels)
        return cls(
            sensors,
            np.asarray(sensor, np.int32),
            times,
            np.arange(rows + 1, dtype=np.int64) * width,
            channels,
            np.tile(np.arange(width, dtype=np.int32), rows),
            np.asarray(table, np.float64).reshape(rows * width),
        )
