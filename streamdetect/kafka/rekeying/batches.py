"""A message of the re-keyed topic: many readings, as columns. An empty one says that the input has gone quiet."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from streamdetect.formats.messages import encode
from streamdetect.formats.reasons import meaning
from streamdetect.formats.rows import concatenate, renumber, take
from streamdetect.kafka.input.dead_letters import DeadLetter
from streamdetect.kafka.input.decoding import InputBatch
from streamdetect.kafka.state.snapshots import CHUNK_BYTES
from streamdetect.readings import Readings

QUIET = b""
_TYPES = ("<i4", "<i8", "<i8", "<i4", "<f8", "<i4", "<i8")
_DECODER = msgspec.msgpack.Decoder(tuple[list[str], list[str], list[bytes]])


@dataclass(frozen=True, slots=True)
class RekeyedBatch:
    """Row `i` of `readings` came from `offset[i]` of the input's `partition[i]`."""

    readings: Readings
    partition: NDArray[np.int32]
    offset: NDArray[np.int64]

    @classmethod
    def join(cls, batches: Sequence[InputBatch]) -> Self:
        sensors: dict[str, int] = {}
        channels: dict[str, int] = {}
        parts = []
        for part in (batch.readings for batch in batches):
            sensor, channel = (
                renumber(part.sensors, part.sensor, sensors),
                renumber(part.channels, part.channel, channels),
            )
            parts.append(replace(part, sensor=sensor, channel=channel))
        readings = replace(concatenate(parts), sensors=list(sensors), channels=list(channels))
        partitions = [np.full(len(batch.origin), batch.partition, np.int32) for batch in batches]
        offsets = [np.array(batch.messages.offsets(), np.int64)[batch.origin] for batch in batches]
        return cls(readings, np.concatenate(partitions), np.concatenate(offsets))

    def take(self, rows: NDArray[np.intp]) -> RekeyedBatch:
        """These rows, in this order, with only the names that they use."""
        chosen = take(self.readings, rows)
        (sensors, sensor), (channels, channel) = (
            _used(chosen.sensors, chosen.sensor),
            _used(chosen.channels, chosen.channel),
        )
        readings = replace(chosen, sensors=sensors, sensor=sensor, channels=channels, channel=channel)
        return RekeyedBatch(readings, self.partition[rows], self.offset[rows])

    def origin_of(self, row: int) -> tuple[int, int]:
        return int(self.partition[row]), int(self.offset[row])

    def dead_letter(self, row: int, reason: str) -> DeadLetter:
        """The message is no longer at hand, so the letter holds the reading in the default form."""
        reading = self.take(np.array([row])).readings
        origin = self.origin_of(row)
        return DeadLetter(reason, meaning(reason), *origin, reading.sensors[0].encode(), encode(reading)[0])

    def pack(self, room: int) -> Iterator[bytes | DeadLetter]:
        """As few messages as fit in `room` bytes each."""
        each = self.readings
        arrays = each.sensor, each.time, each.start, each.channel, each.value, self.partition, self.offset
        columns = [np.asarray(array, kind).tobytes() for array, kind in zip(arrays, _TYPES, strict=True)]
        packed = msgspec.msgpack.encode((each.sensors, each.channels, columns))
        if len(packed) <= min(room, CHUNK_BYTES):
            yield packed
        elif len(each) == 1:
            yield self.dead_letter(0, "too_wide")
        else:
            for half in np.array_split(np.arange(len(each)), 2):
                yield from self.take(half).pack(room)

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        sensors, channels, columns = _DECODER.decode(packed)
        arrays = (np.frombuffer(column, kind).copy() for column, kind in zip(columns, _TYPES, strict=True))
        sensor, time, start, channel, value, partition, offset = arrays
        return cls(Readings(sensors, sensor, time, start, channels, channel, value), partition, offset)


def _used(names: Sequence[str], codes: NDArray[np.int32]) -> tuple[list[str], NDArray[np.int32]]:
    used, renumbered = np.unique(codes, return_inverse=True)
    return list(map(names.__getitem__, used.tolist())), renumbered.astype(np.int32)
