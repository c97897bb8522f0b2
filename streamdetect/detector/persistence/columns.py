"""Saved state as plain data and named columns. Migrations work on this, so it knows nothing of today's records."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from streamdetect.errors import StateError

Columns = dict[str, NDArray[Any]]
"""By dotted path, such as `order.newest`. Each has one row for each record. Those read from a file are read-only."""

Size = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]


class Field(msgspec.Struct, array_like=True):
    path: str
    type: Annotated[str, msgspec.Meta(pattern=r"^(\|[biu]1|<[iu][248]|<f[48])$")]
    shape: tuple[Size, ...]
    offset: Size


class Ragged(NamedTuple):
    """A run of numbers for each sensor, end to end."""

    sizes: NDArray[np.int64]
    values: NDArray[np.float64]


@dataclass(slots=True)
class SavedState:
    settings: dict[str, Any]
    """Those that the user set."""
    defaults: dict[str, Any]
    """All of `[defaults]`, resolved by the release that saved it. Under `settings`, they give the state its shape."""
    names: list[str]
    channel_names: list[str]
    """The first sensor's, then the second's, and so on. The column `width` says how many each has."""
    evicted: int
    rejected: dict[str, int]
    stream: Columns
    sensors: Columns
    channels: Columns
    blocks: dict[str, Ragged]
    """What the settings give a size, such as `queue`."""
    newcomers: Sequence[tuple[str, int, int, dict[str, float]]] = ()
    """Sensors heard only once: the name, the reading's time, its arrival by the stream's clock, and its values."""


def damaged(reason: object) -> StateError:
    return StateError(f"the state is damaged: {str(reason).splitlines()[0]}")


def fields_of(dtype: np.dtype[Any], prefix: str = "", start: int = 0) -> Iterator[Field]:
    """Every number and array in a nested record type, without the padding."""
    for name, (kind, offset, *_) in (dtype.fields or {}).items():
        if kind.fields:
            yield from fields_of(kind, f"{prefix}{name}.", start + offset)
        elif name != "spare":
            yield Field(prefix + name, kind.base.str, kind.shape, start + offset)


def columns_of(rows: Any, row_size: int, fields: list[Field]) -> Columns:
    """Views into a buffer of rows."""
    try:
        layout: Any = {
            "names": [field.path for field in fields],
            "formats": [(field.type, field.shape) for field in fields],
            "offsets": [field.offset for field in fields],
            "itemsize": row_size,
        }
        table = np.frombuffer(rows, np.dtype(layout))
    except (ValueError, TypeError) as error:
        raise damaged(f"its fields do not fit its rows ({error})") from None
    return {field.path: table[field.path] for field in fields}


def record(layout: str, **nested: Any) -> np.dtype[Any]:
    """Packed, from words such as `count:i8 levels:20f4`. A bare name is one of the `nested` records."""
    words = (word.partition(":") for word in layout.split())
    return np.dtype([(name, kind or nested[name]) for name, _, kind in words]).newbyteorder("<")


def add(columns: Columns, layout: str, prefix: str = "") -> None:
    """New columns of zeros, from the words of a `record`."""
    count = len(next(iter(columns.values())))
    for field in fields_of(record(layout), prefix):
        columns[field.path] = np.zeros((count, *field.shape), field.type)


def drop(columns: Columns, *names: str) -> Columns:
    """Take out these fields, or whole nested records, and return them."""
    return {path: columns.pop(path) for name in names for path in _paths(columns, name)}


def rename(columns: Columns, names: Mapping[str, str]) -> None:
    """Move these fields, or whole nested records, to new paths, one after another."""
    for old, new in names.items():
        columns |= {new + path.removeprefix(old): column for path, column in drop(columns, old).items()}


def _paths(columns: Columns, name: str) -> list[str]:
    return [path for path in columns if path.startswith(f"{name}.")] or [name]


def split_blocks(arena: memoryview, sizes: Columns) -> dict[str, Ragged]:
    """From each sensor's parts side by side, to each part of all sensors."""
    if not sizes or any(each.ndim != 1 or each.dtype.kind != "i" for each in sizes.values()):
        raise damaged("the sizes of its blocks are not whole numbers")
    table = np.column_stack(list(sizes.values())).astype(np.int64)
    if ((table < 0) | (table > arena.nbytes)).any() or 8 * table.sum() != arena.nbytes:
        raise damaged("its blocks are not of the size that it gives them")
    values, parts = np.frombuffer(arena, "<f8"), _parts(table)
    return {name: Ragged(table[:, part], values[parts == part]) for part, name in enumerate(sizes)}


def join_blocks(blocks: list[Ragged]) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """The inverse: the sizes as (sensors, parts), and the values."""
    table = np.column_stack([block.sizes for block in blocks]).astype(np.int64)
    parts = _parts(table)
    arena = np.empty(len(parts))
    for part, block in enumerate(blocks):
        arena[parts == part] = block.values
    return table, arena


def _parts(sizes: NDArray[np.int64]) -> NDArray[np.uint8]:
    return np.repeat(np.tile(np.arange(sizes.shape[1], dtype=np.uint8), len(sizes)), sizes.ravel())
