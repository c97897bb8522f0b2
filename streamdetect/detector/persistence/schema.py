"""The saved fields of today's records, and the way from named columns back to those records."""

from collections.abc import Collection
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamdetect.core.compiling.records import Record, Records, Unsaved, zeros
from streamdetect.detector.persistence.columns import Columns, Field, fields_of
from streamdetect.errors import StateError


def marks_of(kind: type[Record]) -> dict[str, tuple[Any, ...]]:
    """By path, what each field declares. A nested record's marks hold for all its fields."""
    marks: dict[str, tuple[Any, ...]] = {}
    for name, declared in kind.marks.items():
        if issubclass(inner := kind.dtype[name].type, Record):
            marks |= {f"{name}.{path}": declared + more for path, more in marks_of(inner).items()}
        else:
            marks[name] = declared
    return marks


def saved_fields(kind: type[Record]) -> list[Field]:
    marks = marks_of(kind)
    return [field for field in fields_of(kind.dtype) if Unsaved not in marks[field.path]]


def column(records: NDArray[Any], path: str) -> NDArray[Any]:
    return reduce(lambda fields, name: fields[name], path.split("."), records)


def clear_unsaved[R: Record](kind: type[R], records: Records[R]) -> None:
    for path, marks in marks_of(kind).items():
        if Unsaved in marks:
            column(records, path).fill(0)


def to_records[R: Record](kind: type[R], columns: Columns, count: int) -> Records[R]:
    """Every saved field must have a column of its shape, and every column a field."""
    what, fields = kind.__name__.lower(), saved_fields(kind)
    require_same(f"{what} field", columns, [field.path for field in fields])
    for field in fields:
        found, shape = columns[field.path], (count, *field.shape)
        if found.shape != shape or _family(found.dtype) != _family(np.dtype(field.type)):
            raise StateError(
                f"the state's {what} field {field.path!r} is {found.dtype} of shape {found.shape}, "
                f"and this release needs {np.dtype(field.type)} of shape {shape}"
            )
    records = zeros(kind, count)
    for field in fields:
        column(records, field.path)[...] = columns[field.path]
    return records


def require_same(what: str, found: Collection[str], needed: Collection[str]) -> None:
    if missing := [name for name in needed if name not in found]:
        raise StateError(f"the state lacks the {what} {', '.join(map(repr, missing))}")
    if unknown := [name for name in found if name not in needed]:
        raise StateError(f"the state has the {what} {', '.join(map(repr, unknown))}, which this release does not know")


def _family(dtype: np.dtype[Any]) -> str:
    """A migration may compute in any width."""
    return dtype.kind.replace("u", "i")
