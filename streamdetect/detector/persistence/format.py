"""The file: a signature, a format version, then one checksummed Zstandard frame of MessagePack.

From format 2 on, each table in the frame lists the path, type, shape and offset of its fields. Saving is therefore a
plain copy of memory, and reading needs no knowledge of the records that were saved.
"""

import struct
from collections import Counter
from collections.abc import Callable
from compression import zstd
from typing import Any

import msgspec
import numpy as np

from streamdetect.core.compiling.records import Record, Records
from streamdetect.core.state import BLOCK_PARTS, Channel, Sensor, Stream
from streamdetect.detector.persistence import format_1
from streamdetect.detector.persistence.columns import (
    Columns,
    Field,
    SavedState,
    Size,
    columns_of,
    damaged,
    fields_of,
    split_blocks,
)
from streamdetect.detector.persistence.schema import saved_fields
from streamdetect.detector.persistence.snapshot import Snapshot
from streamdetect.detector.pool import as_bytes
from streamdetect.errors import StateError

# Each changes the state of one format into that of the next, starting from format 1.
MIGRATIONS: tuple[Callable[[SavedState], None], ...] = (format_1.migrate,)
FORMAT_VERSION = len(MIGRATIONS) + 1

_COMPRESSION: dict[int, int] = {
    zstd.CompressionParameter.compression_level: 1,
    zstd.CompressionParameter.checksum_flag: 1,
}
_HEADER = struct.Struct("<12sI")
_SIGNATURE = b"streamdetect"
_SIZES = np.dtype([(part, "<i8") for part in BLOCK_PARTS])


class _Table(msgspec.Struct):
    fields: list[Field]
    row_size: Size
    rows: memoryview

    def columns(self) -> Columns:
        return columns_of(self.rows, self.row_size, self.fields)


class _Contents(msgspec.Struct):
    settings: dict[str, Any]
    defaults: dict[str, Any]
    names: list[str]
    channel_names: list[str]
    evicted: int
    rejected: dict[str, int]
    stream: _Table
    sensors: _Table
    channels: _Table
    sizes: _Table  # of the parts of each sensor's block in `arena`
    arena: memoryview
    newcomers: list[tuple[str, int, int, dict[str, float]]]


def encode(snapshot: Snapshot, rejected: Counter[str]) -> bytes:
    contents = _Contents(
        snapshot.settings.detection(),
        snapshot.settings.defaults.model_dump(mode="json", exclude={"channels"}),
        snapshot.names,
        snapshot.channel_names,
        snapshot.evicted,
        dict(sorted(rejected.items())),
        _table(Stream, snapshot.stream),
        _table(Sensor, snapshot.sensors),
        _table(Channel, snapshot.channels),
        _Table(list(fields_of(_SIZES)), _SIZES.itemsize, snapshot.sizes.ravel().data),
        snapshot.arena.data,
        [(name, each.time, each.arrival, each.values) for name, each in snapshot.newcomers.by_name.items()],
    )
    frame = zstd.compress(msgspec.msgpack.encode(contents), options=_COMPRESSION)
    return _HEADER.pack(_SIGNATURE, FORMAT_VERSION) + frame


def _table[R: Record](kind: type[R], records: Records[R]) -> _Table:
    return _Table(saved_fields(kind), records.itemsize, as_bytes(records).reshape(-1).data)


def decode(data: bytes) -> SavedState:
    """State of any format so far, migrated to the newest."""
    if len(data) < _HEADER.size or not data.startswith(_SIGNATURE):
        raise StateError("this is not saved streamdetect state")
    version = _HEADER.unpack_from(data)[1]
    if version > FORMAT_VERSION:
        raise StateError(
            f"the state has format version {version}, and this release reads up to {FORMAT_VERSION}; "
            "upgrade streamdetect"
        )
    try:
        # Streamed, so that a damaged length field cannot ask for a huge buffer.
        stream = zstd.ZstdDecompressor()
        payload = stream.decompress(memoryview(data)[_HEADER.size :])
        if not stream.eof or stream.unused_data or version < 1:
            raise damaged("it is cut short or has bytes that do not belong")
        saved = format_1.read(payload) if version == 1 else _read(payload)
    except (zstd.ZstdError, msgspec.DecodeError, UnicodeDecodeError) as error:
        raise damaged(error) from None
    for migrate in MIGRATIONS[version - 1 :]:
        migrate(saved)
    return saved


def _read(payload: bytes) -> SavedState:
    found = msgspec.msgpack.decode(payload, type=_Contents)
    return SavedState(
        found.settings,
        found.defaults,
        found.names,
        found.channel_names,
        found.evicted,
        found.rejected,
        found.stream.columns(),
        found.sensors.columns(),
        found.channels.columns(),
        split_blocks(found.arena, found.sizes.columns()),
        found.newcomers,
    )
