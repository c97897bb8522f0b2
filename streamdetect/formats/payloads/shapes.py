"""The fast path: JSON messages that have the same fields are decoded together, straight into columns.

It gives what `documents.records` would give for each, and leaves to it any message that is at all unusual.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from operator import attrgetter, itemgetter
from typing import Any

import msgspec
import numpy as np

from streamdetect.formats.payloads.columns import Alike, Coded, Columns, Places, groups, picked, plain, sizes
from streamdetect.formats.payloads.documents import MOST_SHARED, NESTED, array_in, flatten, records
from streamdetect.formats.reasons import Unusable
from streamdetect.formats.rows import starts

_PLAIN = str | int | float | bool | None
_MOST_FIELDS = 2_000
_FEWEST = 8  # fewer messages of a shape are not worth a decoder
_UNFIT = (Unusable, RecursionError, AttributeError, TypeError, ValueError, LookupError)

# Each key of an object, with the shape of its value if that is an object too, or else its type.
Shape = tuple[tuple[str, Any], ...]


def tables(messages: Sequence[bytes], path: str | None) -> Iterator[Alike]:
    if whole := _tables(messages, np.arange(len(messages)), path):
        yield from whole
    elif len(messages) > _FEWEST and b"{" in messages[0] + messages[-1]:
        for rows in groups(_fingerprints(messages)):
            yield from _tables(picked(messages, rows), rows, path) if _FEWEST <= len(rows) < len(messages) else ()


def is_flat(document: Any, path: str | None) -> bool:
    """Whether it is one record, with a field for each of its paths."""
    return records(document, path) == [("", flatten(document))]


def may_hold_decimals(paths: Iterable[str]) -> bool:
    """Only its value shows whether an object with a `scale` is one number."""
    return any(path.endswith(".scale") for path in paths)


def of_documents(documents: list[Any], path: str | None) -> Columns:
    """For flat documents that are already decoded. Nothing, unless all are like the first."""
    with suppress(*_UNFIT):
        if records(first := documents[0], path)[0][1] is first and set(map(len, documents)) == {len(first)}:
            columns = {key: list(map(itemgetter(key), documents)) for key in first}
            return dict(columns) if NESTED.isdisjoint(map(type, chain(*columns.values()))) else {}
    return {}


def _tables(messages: Sequence[bytes], origins: Places, path: str | None) -> list[Alike]:
    """Nothing, unless all the messages are like the first. The items of their arrays may differ."""
    with suppress(*_UNFIT):
        first = msgspec.json.decode(messages[0])
        if not (array := array_in(first, path)):
            return [Alike("", _decoded(messages, first), origins, origins)] if is_flat(first, path) else []
        # Most often the items too are all alike, and are decoded with their messages.
        item: Any = _form(first[array][0])
        try:
            outer = _decoded(messages, first | {array: None}, {array: list[item.struct]})
        except msgspec.ValidationError:
            outer, item = _decoded(messages, first | {array: None}, {array: list[msgspec.Raw]}), None
        arrays: Any = outer.pop(array)
        items, counts = list(chain.from_iterable(arrays)), sizes(arrays)
        shared = 96 * len(outer) + max(map(len, messages)) if outer else 0  # at least what `records` would count
        if counts.min() and counts.max() * shared < MOST_SHARED:
            owners, found = np.repeat(np.arange(len(counts)), counts), []
            for rows in [np.arange(len(items))] if item else groups(_fingerprints(items)):
                own = picked(items, rows)
                inner = item.columns(own) if item else _decoded(own, msgspec.json.decode(own[0]))
                columns: Columns = {name: Coded(plain(cells), owners[rows]) for name, cells in outer.items()}
                columns |= {f"{array}.{name}": cells for name, cells in inner.items()}
                found.append(Alike(f"{array}.", columns, origins[owners[rows]], rows))
            return found
    return []


class _Form:
    """A Struct that takes exactly one shape."""

    def __init__(self, shape: Shape) -> None:
        self.struct, paths = _struct(shape)
        self.decode = msgspec.json.Decoder(self.struct).decode
        self.getters = {name: attrgetter(attribute) for name, attribute in paths}
        # Where two paths are spelled alike, as in {"a.b": 1, "a": {"b": 2}}, key order decides, which a Struct forgets.
        if len(self.getters) < len(paths) or may_hold_decimals(self.getters):
            raise ValueError

    def columns(self, structs: Sequence[Any]) -> Columns:
        return {name: list(map(get, structs)) for name, get in self.getters.items()}


_known_form = lru_cache(maxsize=256)(_Form)


def _form(document: dict[str, Any], kinds: dict[str, Any] | None = None) -> _Form:
    if len(flatten(document)) > _MOST_FIELDS:
        raise ValueError
    return _known_form(tuple((dict(_shape(document)) | (kinds or {})).items()))


def _decoded(messages: Sequence[bytes], first: dict[str, Any], kinds: dict[str, Any] | None = None) -> Columns:
    """Raises ValueError unless each message has the shape of the `first`, but for the fields of other `kinds`."""
    form = _form(first, kinds)
    return form.columns(list(map(form.decode, messages)))


def _fingerprints(messages: Sequence[bytes]) -> Places:
    """Mostly equal for messages with the same keys, and mostly different otherwise: a sum over the keys' last bytes."""
    text = b"".join([bytes(8), *messages, b" "])
    letters, words = np.frombuffer(text, np.uint8), np.ndarray(len(text) - 7, "<u8", text, strides=(1,))
    quotes = np.flatnonzero(letters == ord('"'))
    keys = np.flatnonzero(letters[quotes[1:] + 1] == ord(":"))
    ends = quotes[keys + 1]
    lengths = (ends - quotes[keys]).astype(np.uint64)
    tails = (words[ends - 8] >> (64 - 8 * np.minimum(lengths, 8))) * 0x9E3779B97F4A7C15 + lengths
    totals = np.append(np.uint64(0), np.cumsum(tails ^ (tails >> 29)))
    return np.diff(totals[ends.searchsorted(8 + starts(sizes(messages)))]).view(np.int64)


def _shape(document: dict[str, Any]) -> Shape:
    return tuple((key, _shape(value) if type(value) is dict else _PLAIN) for key, value in document.items())


def _struct(shape: Shape) -> tuple[Any, list[tuple[str, str]]]:
    """A Struct that takes exactly this shape, and each field's dotted path with its attribute's."""
    fields, paths = [], []
    for number, (key, inner) in enumerate(shape):
        kind, below = _struct(inner) if type(inner) is tuple else (inner, None)
        fields.append((f"f{number}", kind))
        paths += [(key, f"f{number}")] if below is None else [(f"{key}.{a}", f"f{number}.{b}") for a, b in below]
    rename = {f"f{number}": key for number, (key, _) in enumerate(shape)}
    return msgspec.defstruct("Message", fields, rename=rename, forbid_unknown_fields=True, gc=False), paths
