"""Changing saved state under a valid checksum."""

from compression import zstd

import msgspec
import numpy as np


def unpacked(data):
    return msgspec.msgpack.decode(zstd.decompress(data[16:]))


def repacked(data, contents):
    return data[:16] + zstd.compress(msgspec.msgpack.encode(contents), 1)


def writable(table, path):
    """A field of a table, by the schema that is saved with it."""
    _, kind, shape, offset = next(field for field in table["fields"] if field[0] == path)
    table["rows"] = bytearray(table["rows"])
    layout = {"names": ["it"], "formats": [(kind, tuple(shape))], "offsets": [offset], "itemsize": table["row_size"]}
    return np.frombuffer(table["rows"], layout)["it"]
