"""Saved state: a signature, a format version, then one checksummed Zstandard frame of MessagePack.

The frame holds names, counts, the detection settings, and each array's bytes beside a description of its fields.
A change to any record of the core needs a new version here, and a migration from the one before.
"""

import re
import struct
from collections import Counter
from typing import Any

import msgspec
import numpy as np
import zstandard
from pydantic import ValidationError

from streamdetect.core.state import Channel, Sensor, Stream
from streamdetect.detector.persistence.snapshot import Snapshot
from streamdetect.detector.pool import as_bytes
from streamdetect.errors import StateError
from streamdetect.settings import Settings

FORMAT_VERSION = 1

_HEADER = struct.Struct("<12sI")
_SIGNATURE = b"streamdetect"
_TYPES = {"stream": Stream.dtype, "sensors": Sensor.dtype, "channels": Channel.dtype, "arena": np.dtype("<f8")}
_LAYOUTS = {name: str(dtype.descr) for name, dtype in _TYPES.items()}


class _Contents(msgspec.Struct):
    settings: dict[str, Any]
    names: list[str]
    channel_names: list[str]
    evicted: int
    rejected: dict[str, int]
    layouts: dict[str, str]
    arrays: dict[str, memoryview]


def encode(snapshot: Snapshot, rejected: Counter[str]) -> bytes:
    contents = _Contents(
        snapshot.settings.detection(),
        snapshot.names,
        snapshot.channel_names,
        snapshot.evicted,
        dict(sorted(rejected.items())),
        _LAYOUTS,
        {name: as_bytes(getattr(snapshot, name)).reshape(-1).data for name in _TYPES},
    )
    frame = zstandard.ZstdCompressor(level=1, write_checksum=True).compress(msgspec.msgpack.encode(contents))
    return _HEADER.pack(_SIGNATURE, FORMAT_VERSION) + frame


def _unnamed(layouts: dict[str, str]) -> dict[str, str]:
    """Format 1 goes by the places of its fields, whose names have changed."""
    return {name: re.sub(r"\('\w*', ", "(", layout) for name, layout in layouts.items()}


def decode(data: bytes) -> tuple[Snapshot, Counter[str]]:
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
        stream = zstandard.ZstdDecompressor().decompressobj()
        payload = stream.decompress(memoryview(data)[_HEADER.size :])
        if not stream.eof or stream.unused_data or version < 1:
            raise StateError("the state is damaged: it is cut short or has bytes that do not belong")
        contents = msgspec.msgpack.decode(payload, type=_Contents)
        settings = Settings.model_validate(contents.settings) if contents.settings else Settings.model_construct()
    except (zstandard.ZstdError, msgspec.DecodeError, ValidationError) as error:
        raise StateError(f"the state is damaged: {str(error).splitlines()[0]}") from None
    if _unnamed(contents.layouts) != _unnamed(_LAYOUTS) or any(
        name not in contents.arrays or len(contents.arrays[name]) % dtype.itemsize for name, dtype in _TYPES.items()
    ):
        raise StateError(f"the state's arrays are not those of format version {version}")
    arrays: dict[str, Any] = {
        name: np.frombuffer(contents.arrays[name], np.uint8).copy().view(dtype) for name, dtype in _TYPES.items()
    }
    snapshot = Snapshot(settings, contents.names, contents.channel_names, evicted=contents.evicted, **arrays)
    return snapshot, Counter(contents.rejected)
