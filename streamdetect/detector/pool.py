"""An array that grows."""

import mmap
from contextlib import suppress
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

_LARGE = 2**20  # bytes


def as_bytes(rows: NDArray[Any]) -> NDArray[np.uint8]:
    """Records as rows of bytes, which NumPy copies many times faster than nested fields."""
    return rows.view(np.uint8).reshape(len(rows), rows.itemsize)


def as_records[Array: NDArray[Any]](rows: NDArray[np.uint8], like: Array) -> Array:
    """The inverse of `as_bytes`."""
    return cast(Array, rows.reshape(-1).view(like.dtype))


def _zeros(count: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    """A large array gets pages of its own. The allocator would keep the outgrown ones, a third as much again."""
    if count * dtype.itemsize < _LARGE:
        return np.zeros(count, dtype)
    pages = mmap.mmap(-1, count * dtype.itemsize, access=mmap.ACCESS_COPY)
    with suppress(AttributeError, OSError):  # not every system has huge pages
        pages.madvise(mmap.MADV_HUGEPAGE)
    return np.frombuffer(pages, dtype)


class Pool[Array: NDArray[Any]]:
    """The first `size` of `rows` are in use. The rest are zeros, which cost no memory until they are touched."""

    def __init__(self, rows: Array) -> None:
        self.rows, self.size = rows, len(rows)

    @property
    def used(self) -> Array:
        return cast(Array, self.rows[: self.size])

    def claim(self, count: int) -> int:
        """Take `count` rows of zeros, and return where they start. `rows` may be a new array afterwards."""
        start, self.size = self.size, self.size + count
        if self.size > len(self.rows):
            grown = _zeros(max(self.size, 2 * len(self.rows)), self.rows.dtype)
            as_bytes(grown)[:start] = as_bytes(self.rows)[:start]
            self.rows = cast(Array, grown)
        return start

    def extend(self, rows: NDArray[Any]) -> int:
        start = self.claim(len(rows))
        as_bytes(self.rows)[start : self.size] = as_bytes(rows)
        return start
