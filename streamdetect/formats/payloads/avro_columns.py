"""The fast path: Avro records of plain fields are read a field at a time, in all the messages at once.

It gives what fastavro would give for each, and leaves to it any other schema and any batch with a fault.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamdetect.formats.payloads.columns import Coded, Column, Columns, Places, coded, plain, sizes
from streamdetect.formats.payloads.connect import TIME_TYPES
from streamdetect.readings import EARLIEST, LATEST

_FIXED = {"boolean": "u1", "float": "<f4", "double": "<f8"}
# By each logical type that is an instant, the nanoseconds in its unit.
_INSTANTS = {"timestamp-millis": 10**6, "timestamp-micros": 1_000}
_INSTANTS |= {name: unit for name, unit in TIME_TYPES.items() if name.endswith("Timestamp") and unit > 1}


def read_columns(record: Any, messages: Sequence[bytes], skip: int) -> Columns:
    """Each datum starts `skip` bytes into its message. Nothing, unless all fit the schema exactly."""
    lengths, data = sizes(messages), b"".join(messages)
    ends = lengths.cumsum()
    with suppress(ValueError, TypeError, LookupError):
        columns = dict(_fields(record, data, at := ends - lengths + skip))
        return columns if (at == ends).all() else {}
    return {}


def _fields(record: Any, data: bytes, at: Places) -> Iterator[tuple[str, Column]]:
    """Here and below, `at` holds a place in each message, and is moved past what is read."""
    for field in record["fields"]:
        name, kind = field["name"], field["type"]
        if type(kind) is dict and "fields" in kind:
            yield from ((f"{name}.{inner}", column) for inner, column in _fields(kind, data, at))
        else:
            yield name, (_union if type(kind) is list else _values)(kind, data, at)


def _union(kinds: list[Any], data: bytes, at: Places) -> Column:
    branches = _longs(data, at, len(kinds))
    if (branches == branches[0]).all():
        return _values(kinds[branches[0]], data, at)
    cells = np.empty(len(at), object)
    for branch in np.unique(branches).tolist():
        own = at[rows := branches == branch]
        cells[rows], at[rows] = plain(_values(kinds[branch], data, own)), own
    return plain(cells)


def _values(kind: Any, data: bytes, at: Places) -> Column:
    name, logical = (kind["type"], kind.get("logicalType")) if type(kind) is dict else (kind, None)
    if name in ("int", "long"):
        return _instants(_longs(data, at), _INSTANTS[logical] // 1_000) if logical else _longs(data, at)
    if logical:
        raise ValueError
    if name == "null":
        return [None] * len(at)
    if name == "enum":
        return Coded(kind["symbols"], _longs(data, at, len(kind["symbols"])))
    if name == "string":
        lengths = _longs(data, at, len(data))
        texts = coded([data[start:end] for start, end in zip(at.tolist(), (at + lengths).tolist(), strict=True)])
        at += lengths
        return Coded(list(map(bytes.decode, texts.values)), texts.codes)
    width = np.dtype(_FIXED[name]).itemsize
    numbers: NDArray[Any] = np.ndarray(len(data) - width + 1, _FIXED[name], data, strides=(1,))[at]
    at += width
    return numbers != 0 if name == "boolean" else numbers


def _instants(counts: Places, unit: int) -> Column:
    if counts.min() < EARLIEST // unit or counts.max() >= LATEST // unit:
        raise ValueError
    return (counts * unit).view("datetime64[us]")


def _longs(data: bytes, at: Places, below: int | None = None) -> Places:
    """Seven bits a byte, with the sign in the lowest. Given `below`, they count something and must be in range."""
    letters, bits, going = np.frombuffer(data, np.uint8), np.zeros(len(at), np.int64), np.ones(len(at), bool)
    for shift in range(0, 63, 7):
        byte = letters.take(at, mode="clip") * going
        bits |= (byte & 127).astype(np.int64) << shift
        at += going
        if not (going := byte > 127).any():
            numbers = (bits >> 1) ^ -(bits & 1)
            if below is None or 0 <= numbers.min() <= numbers.max() < below:
                return numbers
            break
    raise ValueError
