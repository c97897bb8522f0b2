"""Kafka messages to readings, and back. What a message yields depends on it and the settings alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import msgspec
import numpy as np
from numpy.typing import NDArray

from streamdetect.formats.payloads.collector import Context, Headers
from streamdetect.formats.payloads.reader import PayloadReader
from streamdetect.formats.reasons import RegistryUnavailable, Rejection
from streamdetect.formats.rows import combine, with_distinct_names, without_missing
from streamdetect.formats.zones import Zones, input_settings
from streamdetect.readings import Readings
from streamdetect.settings import Settings

__all__ = ["Decoded", "MessageDecoder", "RegistryUnavailable", "encode"]


@dataclass(frozen=True, slots=True)
class Decoded:
    """A message with several readings can be both in `origin` and, once, in `rejected`."""

    readings: Readings
    origin: NDArray[np.int64]
    rejected: list[Rejection]


class MessageDecoder:
    def __init__(self, settings: Settings, sensor: str = "") -> None:
        """`sensor` is the name for a message that has none, and no key."""
        self._sensor = sensor
        self._reader = PayloadReader(input_settings(settings))
        self._zones = Zones(settings)
        framed = bool(settings.input.schema_registry or settings.input.avro_schema)
        self.needs_headers = framed or any(part.startswith("$header.") for part in settings.input.sensor)

    def decode(
        self,
        values: Sequence[bytes | None],
        keys: Sequence[bytes | None],
        timestamps_ms: Sequence[int | None],
        topic: str,
        headers: Sequence[Headers | None] | None = None,
    ) -> Decoded:
        """The readings in one poll's messages. Raises `RegistryUnavailable`, and nothing else."""
        context = Context(keys, timestamps_ms, topic, headers, self._sensor)
        rows = self._reader.read(values, context)
        readings, origin = rows.readings, rows.origin
        if rows.naive.any():
            times = self._zones.by_arrival(readings, rows.naive, lambda rows: context.sent(origin[rows].tolist()))
            readings = replace(readings, time=times)
        if (origin[1:] == origin[:-1]).any():
            readings = with_distinct_names(readings)
            if not np.diff(np.sort(origin * len(readings.sensors) + readings.sensor)).all():  # a sensor comes twice
                readings, first = combine(readings, origin)
                origin = origin[first]
        rejected: dict[int, Rejection] = {}
        fruitful = set(origin.tolist()) if rows.rejected else set()
        for rejection in rows.rejected:
            # A record of text among records of numbers is no fault of the message.
            if rejection[1] != "no_values" or rejection[0] not in fruitful:
                rejected.setdefault(rejection[0], rejection)
        return Decoded(readings, origin, sorted(rejected.values()))


def encode(readings: Readings) -> list[bytes]:
    """Each reading in the default JSON form, which is understood whatever `[input]` says."""
    readings = without_missing(readings)
    names = [f"{name}_" if name in ("sensor", "timestamp") else name for name in readings.channels]
    cells = list(zip([names[code] for code in readings.channel.tolist()], readings.value.tolist(), strict=True))
    stamps = np.datetime_as_string(readings.time.view("datetime64[us]"), timezone="UTC").tolist()
    rows = zip(readings.sensor.tolist(), stamps, pairwise(readings.start.tolist()), strict=True)
    return [
        msgspec.json.encode({"sensor": readings.sensors[sensor], "timestamp": stamp, **dict(cells[first:last])})
        for sensor, stamp, (first, last) in rows
    ]
