"""The fast path: JSON messages that have the same fields are decoded together, straight into columns.

It gives what `documents.records` would give for each, and leaves to it any message that is at all unusual.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

import msgspec
import numpy as np

from streamdetect.formats.payloads.documents import MOST_SHARED, NESTED, flatten, records
from streamdetect.formats.reasons import Unusable

_PLAIN = str | int | float | bool | None
_MOST_FIELDS = 2_000
_FEWEST = 8  # fewer messages of a shape are not worth a decoder
_UNFIT = (Unusable, RecursionError, AttributeError, TypeError, ValueError, LookupError)

Columns = dict[str, Sequence[Any]]
Places = Sequence[int]
# Each key of an object, with the shape of its value if that is an object too, or else its type.
Shape = tuple[tuple[str, Any], ...]


class Alike(NamedTuple):
    """Records with the same fields, or the same fault."""

    prefix: str
    columns: Columns | Unusable
    origins: Places  # each record's message
    positions: Places  # rising within a message


def tables(messages: Sequence[bytes], path: str | None) -> Iterator[Alike]:
    if whole := _tables(messages, range(len(messages)), path):
        yield from whole
    elif len(messages) > _FEWEST and b"{" in messages[0] + messages[-1]:
        for rows in groups(_fingerprints(messages)):
            yield from _tables(picked(messages, rows), rows, path) if _FEWEST <= len(rows) < len(messages) else ()


def of_documents(documents: list[Any], path: str | None) -> Columns:
    """For flat documents that are already decoded. Nothing, unless all are like the first."""
    with suppress(*_UNFIT):
        if records(first := documents[0], path)[0][1] is first and set(map(len, documents)) == {len(first)}:
            columns: Columns = {key: list(map(itemgetter(key), documents)) for key in first}
            return columns if NESTED.isdisjoint(map(type, chain(*columns.values()))) else {}
    return {}


def groups(keys: Sequence[Hashable]) -> list[Places]:
    """The places of each different key."""
    if keys and keys.count(keys[0]) == len(keys):
        return [range(len(keys))]
    found = defaultdict(list)
    for place, key in enumerate(keys):
        found[key].append(place)
    return list(found.values())


def picked(items: Sequence[Any], places: Places) -> Sequence[Any]:
    """For distinct places, in order."""
    return items if len(places) == len(items) else list(map(items.__getitem__, places))


def _tables(messages: Sequence[bytes], origins: Places, path: str | None) -> list[Alike]:
    """Nothing, unless all the messages are like the first. The items of their arrays may differ."""
    with suppress(*_UNFIT):
        first = msgspec.json.decode(messages[0])
        if (inside := records(first, path)) == [("", flatten(first))]:
            return [Alike("", _columns(messages, first), origins, origins)]
        if not (array := inside[0][0][:-1]) or "schema" in first:
            return []
        outer = _columns(messages, first | {array: None}, array)
        arrays = outer.pop(array)
        items, counts = list(chain.from_iterable(arrays)), list(map(len, arrays))
        shared = 96 * len(outer) + max(map(len, messages)) if outer else 0  # at least what `records` would count
        if min(counts) and max(counts) * shared < MOST_SHARED:
            owners, found = np.repeat(np.arange(len(counts)), counts), []
            for rows in groups(_fingerprints(items)):
                own, among = picked(items, rows), owners[rows].tolist()
                columns: Columns = {name: list(map(cells.__getitem__, among)) for name, cells in outer.items()}
                columns |= _columns(own, msgspec.json.decode(own[0]), prefix=f"{array}.")
                found.append(Alike(f"{array}.", columns, list(map(origins.__getitem__, among)), rows))
            return found
    return []


def _columns(messages: Sequence[bytes], first: dict[str, Any], array: str = "", prefix: str = "") -> Columns:
    """Raises ValueError unless each message has the shape of the `first`, whose `array` is left undecoded."""
    if len(paths := list(flatten(first))) > _MOST_FIELDS:
        raise ValueError
    decoder, getters = _decoder(tuple((dict(_shape(first)) | ({array: list[msgspec.Raw]} if array else {})).items()))
    # Where two paths are spelled alike, as in {"a.b": 1, "a": {"b": 2}}, key order decides, which a Struct forgets.
    if [name for name, _ in getters] != paths or any(f"{prefix}{name}".endswith(".scale") for name in paths):
        raise ValueError
    decoded = list(map(decoder.decode, messages))
    return {prefix + name: list(map(get, decoded)) for name, get in getters}


def _fingerprints(messages: Sequence[bytes]) -> list[int]:
    """Mostly equal for messages with the same keys, and mostly different otherwise: a sum over the keys' last bytes."""
    text = b"".join([bytes(8), *messages, b" "])
    letters, words = np.frombuffer(text, np.uint8), np.ndarray(len(text) - 7, "<u8", text, strides=(1,))
    quotes = np.flatnonzero(letters == ord('"'))
    keys = np.flatnonzero(letters[quotes[1:] + 1] == ord(":"))
    ends = quotes[keys + 1]
    lengths = (ends - quotes[keys]).astype(np.uint64)
    tails = (words[ends - 8] >> (64 - 8 * np.minimum(lengths, 8))) * 0x9E3779B97F4A7C15 + lengths
    totals = np.append(np.uint64(0), np.cumsum(tails ^ (tails >> 29)))
    prints: list[int] = np.diff(totals[ends.searchsorted(np.cumsum([8, *map(len, messages)]))]).tolist()
    return prints


def _shape(document: dict[str, Any]) -> Shape:
    return tuple((key, _shape(value) if type(value) is dict else _PLAIN) for key, value in document.items())


@lru_cache(maxsize=256)
def _decoder(shape: Shape) -> tuple[msgspec.json.Decoder[Any], list[tuple[str, "attrgetter[Any]"]]]:
    struct, paths = _struct(shape)
    return msgspec.json.Decoder(struct), [(name, attrgetter(attribute)) for name, attribute in paths]


def _struct(shape: Shape) -> tuple[Any, list[tuple[str, str]]]:
    """A Struct that takes exactly this shape, and each field's dotted path with its attribute's."""
    fields, paths = [], []
    for number, (key, inner) in enumerate(shape):
        kind, below = _struct(inner) if type(inner) is tuple else (inner, None)
        fields.append((f"f{number}", kind))
        paths += [(key, f"f{number}")] if below is None else [(f"{key}.{a}", f"f{number}.{b}") for a, b in below]
    rename = {f"f{number}": key for number, (key, _) in enumerate(shape)}
    return msgspec.defstruct("Message", fields, rename=rename, forbid_unknown_fields=True, gc=False), paths
