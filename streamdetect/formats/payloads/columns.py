"""Records with the same fields, held by column, so that little is done for each record."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamdetect.formats.reasons import Unusable

Places = NDArray[np.int64]


@dataclass(frozen=True, slots=True)
class Coded:
    """A column that repeats a few values, such as sensors' names. Work on it is done once for each value."""

    values: Sequence[Any]
    codes: Places

    def __iter__(self) -> Iterator[Any]:
        return map(self.values.__getitem__, self.codes.tolist())


Column = Sequence[Any] | NDArray[Any] | Coded
Columns = dict[str, Column]


class Alike(NamedTuple):
    """Records with the same fields, or the same fault."""

    prefix: str
    columns: Columns | Unusable
    origins: Places  # each record's message
    positions: Places  # rising within a message


def coded(cells: Sequence[Hashable]) -> Coded:
    """Cells that are equal share a code, even 1 and True."""
    if cells and cells[0] == cells[-1] and cells.count(cells[0]) == len(cells):
        return Coded(cells[:1], np.zeros(len(cells), np.int64))
    codes: dict[Hashable, int] = defaultdict(count().__next__)
    found = np.fromiter(map(codes.__getitem__, cells), np.int64, len(cells))
    return Coded(list(codes), found)


def plain(column: Column) -> Sequence[Any]:
    """The cells as Python's own values. Instants are in UTC."""
    if not isinstance(column, np.ndarray):
        return list(column) if isinstance(column, Coded) else column
    cells: list[Any] = column.tolist()
    return [moment.replace(tzinfo=UTC) for moment in cells] if column.dtype.kind == "M" else cells


def groups(keys: NDArray[Any]) -> list[Places]:
    """The places of each different key."""
    if (keys == keys[:1]).all():
        return [np.arange(len(keys))] if len(keys) else []
    order = np.argsort(keys, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)


def picked(items: Sequence[Any], places: Places) -> Sequence[Any]:
    """For distinct places, in order."""
    return items if len(places) == len(items) else list(map(items.__getitem__, places.tolist()))


def sizes(items: Sequence[Any]) -> Places:
    return np.fromiter(map(len, items), np.int64, len(items))
