"""Record types, declared as classes so that mypy checks the names and types of their fields.

>>> class Bin(Record):
...     visits: Annotated[Int32, Below(100)]
...     levels: Annotated[Floats, 2]
>>> bins = zeros(Bin, 3)
>>> bins[1].visits += 1
>>> bins["visits"].tolist()
[0, 1, 0]

A field is an `int`, `float` or `bool`, a narrower number such as `Int32`, another record, or an array with its length.
The core checks no index, so a saved field that an index, a loop or a date depends on declares its range, with `Below`
or `Within`. Loading checks it.
"""

from annotationlib import get_annotations
from collections.abc import Iterator
from dataclasses import dataclass
from operator import itemgetter
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    ClassVar,
    TypeAliasType,
    cast,
    overload,
)

import numpy as np
from numpy.typing import NDArray

type Int8 = Annotated[int, np.int8]
type Int32 = Annotated[int, np.int32]
type UInt32 = Annotated[int, np.uint32]
type Float32 = Annotated[float, np.float32]

type Floats = NDArray[np.float64]
type Floats32 = NDArray[np.float32]
type Reals = NDArray[np.floating[Any]]  # of either precision; not for fields
type Ints = NDArray[np.int64]
type Ints32 = NDArray[np.int32]
type Ints8 = NDArray[np.int8]
type Bytes = NDArray[np.uint8]

_NUMBERS: dict[Any, Any] = {int: "i8", float: "f8", bool: "?"}
_NUMBERS |= {Floats: "f8", Floats32: "f4", Ints: "i8", Ints32: "i4", Ints8: "i1", Bytes: "u1"}
_RESERVED = {"view", "dtype", "marks", "spare"}  # the first by Numba


@dataclass(frozen=True)
class Below:
    """The field is from 0 to under `end`: a number, or the name of the sensor's `width` or of a field of its config."""

    end: int | str


@dataclass(frozen=True)
class Within:
    """The field is from `low` to `high`, or is `unset`. It is not NaN."""

    low: float
    high: float
    unset: float | None = None


class Unsaved:
    """The field is worked out afresh when state is loaded."""


class Record(object if TYPE_CHECKING else np.void):  # type: ignore[misc]
    """The fields read as attributes, compiled or not."""

    dtype: ClassVar[np.dtype[Any]]
    marks: ClassVar[dict[str, tuple[Any, ...]]]
    """What each field's annotation holds besides its type."""

    def __init_subclass__(cls) -> None:
        types, cls.marks = {}, {}
        for name, hint in get_annotations(cls).items():
            if name in _RESERVED:
                raise TypeError(f"{cls.__name__} cannot have a field called {name!r}")
            kind, *marks = _unfolded(hint)
            types[name], cls.marks[name] = _type_of(kind, marks), tuple(marks)
            setattr(cls, name, _attribute(name))
        # Packed, with the widest fields first, which aligns them; NumPy's own `align` does not survive a scalar type.
        widest_first = sorted(types.items(), key=lambda field: -min(field[1].base.itemsize, 8))
        spare = -sum(kind.itemsize for kind in types.values()) % 8
        fields: Any = widest_first + [("spare", "u1", spare)] * (spare > 0)
        cls.dtype = np.dtype((cls, fields))


def _unfolded(hint: Any) -> tuple[Any, ...]:
    """The type, and then its marks, through any aliases."""
    if isinstance(hint, TypeAliasType) and hint not in _NUMBERS:
        return _unfolded(hint.__value__)
    if hasattr(hint, "__metadata__"):
        return *_unfolded(hint.__origin__), *hint.__metadata__
    return (hint,)


def _type_of(kind: Any, marks: list[Any]) -> np.dtype[Any]:
    narrower = [mark for mark in marks if isinstance(mark, type) and issubclass(mark, np.number)]
    shape = tuple(mark for mark in marks if isinstance(mark, int))
    element: np.dtype[Any] = np.dtype(narrower[0] if narrower else _NUMBERS.get(kind) or kind.dtype)
    return np.dtype((element, shape)) if shape else element


def _attribute(name: str) -> property:
    return property(itemgetter(name), lambda record, value: record.__setitem__(name, value))


class Records[R: Record](np.ndarray[Any, np.dtype[Any]]):
    """For annotations only: a plain NumPy array of these records."""

    if TYPE_CHECKING:

        @overload  # type: ignore[override]
        def __getitem__(self, key: int | np.integer[Any]) -> R: ...
        @overload
        def __getitem__(self, key: str) -> NDArray[Any]: ...
        @overload
        def __getitem__(self, key: slice | NDArray[Any]) -> Records[R]: ...
        def __getitem__(self, key: Any) -> Any: ...
        def __iter__(self) -> Iterator[R]: ...


def zeros[R: Record](kind: type[R], count: int) -> Records[R]:
    return cast("Records[R]", np.zeros(count, kind.dtype))
