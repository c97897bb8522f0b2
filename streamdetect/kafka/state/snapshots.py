"""A partition's models in the state topic: chunks and a manifest under fixed keys, so compaction keeps the newest."""

import zlib
from collections.abc import Iterable
from typing import Any, Self

import msgspec

from streamdetect.errors import StateError
from streamdetect.kafka.clients import Messages, Offset, Reader, Record
from streamdetect.kafka.state.incidents import Aliases
from streamdetect.readings import EARLIEST
from streamdetect.service.rhythm import Rhythm
from streamdetect.service.stop import Stop

VERSION = 2
CHUNK_BYTES = 512 << 10  # half of what a broker accepts by default
_MANIFEST = b"manifest"


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    """The models, which hold their own settings, are those left by the topic `source` up to `offset`."""

    version: int = VERSION
    source: str
    offset: int
    partitions: int
    start: int
    """Where in the state topic to begin reading. No two snapshots of a partition have the same."""
    taken: float
    chunks: int
    checksum: int
    decoding: dict[str, Any] = msgspec.field(name="intake")
    """The settings by which messages became readings."""
    aliases: Aliases = {}
    rhythm: Rhythm = msgspec.field(default_factory=Rhythm)
    last_time: int = EARLIEST
    """The event time of the last reading."""
    stop: Stop | None = None
    commands: int = 0


class OffsetMetadata(msgspec.Struct, frozen=True):
    """Stored with each committed offset. Tools that reset offsets drop it, which is how a reset is noticed."""

    snapshot: int
    """The `start` of the snapshot that this offset continues."""
    alerts: int
    """A checksum of the alerts published since, which a replay must reproduce."""
    patience: float | None = None
    """Seconds without a message after which a sensor of the partition is missed."""
    commands: int = 0
    """The offset of the next command. Those since the snapshot's own named none of the partition's sensors."""

    @classmethod
    def of(cls, offset: Offset | None) -> Self | None:
        try:  # confluent-kafka can find stray bytes after what 0.1.0 committed with kafka-python
            return msgspec.json.decode(offset.metadata.partition("}")[0] + "}", type=cls) if offset else None
        except msgspec.DecodeError:
            return None

    @classmethod
    def committed(cls, reader: Reader, topic: str, partition: int) -> Self | None:
        """None too while a transaction keeps it open."""
        try:
            return cls.of(reader.committed(topic, partition))
        except TimeoutError:
            return None

    def at(self, position: int) -> Offset:
        return Offset(position, msgspec.json.encode(self).decode())


def write(
    topic: str, partition: int, models: bytes, stale_chunks: int, room: int = CHUNK_BYTES, **fields: Any
) -> tuple[Manifest, list[Record]]:
    """The records of one snapshot, with tombstones for the chunks that an earlier, larger one leaves behind."""
    size = min(room, CHUNK_BYTES)
    chunks: list[bytes | None] = [models[at : at + size] for at in range(0, len(models), size)]
    manifest = Manifest(chunks=len(chunks), checksum=zlib.crc32(models), **fields)
    chunks += [None] * (stale_chunks - len(chunks))
    records = [Record(topic, _chunk_key(number), chunk, partition) for number, chunk in enumerate(chunks)]
    return manifest, [*records, Record(topic, _MANIFEST, msgspec.json.encode(manifest), partition)]


def read(log: Iterable[Messages]) -> tuple[Manifest, bytes] | None:
    """The newest snapshot in a partition of the state topic, or None if there is no whole one."""
    newest: dict[bytes | None, bytes | None] = {}
    for messages in log:
        newest.update(zip(messages.keys, messages.values, strict=True))
    try:
        fields = msgspec.json.decode(newest.get(_MANIFEST) or b"", type=dict[str, Any])
        if isinstance(version := fields.get("version"), int) and version > VERSION:
            raise StateError(f"a snapshot has format {version}, from a newer streamdetect; upgrade this one")
        manifest = msgspec.convert(fields, Manifest, str_keys=True)
    except msgspec.DecodeError:
        return None
    models = b"".join(newest.get(_chunk_key(number)) or b"" for number in range(manifest.chunks))
    return (manifest, models) if zlib.crc32(models) == manifest.checksum else None


def _chunk_key(number: int) -> bytes:
    return b"chunk-%d" % number
