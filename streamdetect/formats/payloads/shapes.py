"""The fast path: a batch of JSON messages that all have the same fields is decoded straight into columns."""

from collections.abc import Sequence
from functools import lru_cache
from operator import attrgetter
from typing import Any

import msgspec

from streamdetect.formats.payloads.documents import flatten, records
from streamdetect.formats.reasons import Unusable

_PLAIN = str | int | float | bool | None
_MOST_FIELDS = 2_000

# Each key of an object, with the shape of its value if that is an object too.
Shape = tuple[tuple[str, "Shape | None"], ...]


def columns(messages: Sequence[Any], path: str | None) -> dict[str, list[Any]] | None:
    """What `documents.records` would give for each message, by field; None unless all are like the first."""
    try:
        first = msgspec.json.decode(messages[0])
        if type(first) is not dict or records(first, path) != [("", flat := flatten(first))]:
            return None
        if len(flat) > _MOST_FIELDS:
            return None
        decoder, getters = _decoder(_shape(first))
        decoded = list(map(decoder.decode, messages))
    except (msgspec.DecodeError, Unusable, RecursionError, TypeError, ValueError):
        return None
    # Where two paths are spelled alike, as in {"a.b": 1, "a": {"b": 2}}, key order decides, which a Struct forgets.
    return {name: list(map(get, decoded)) for name, get in getters} if len(getters) == len(flat) else None


def _shape(document: dict[str, Any]) -> Shape:
    return tuple((key, _shape(value) if type(value) is dict else None) for key, value in document.items())


@lru_cache(maxsize=64)
def _decoder(shape: Shape) -> tuple[msgspec.json.Decoder[Any], list[tuple[str, "attrgetter[Any]"]]]:
    struct, paths = _struct(shape)
    return msgspec.json.Decoder(struct), [(name, attrgetter(attribute)) for name, attribute in paths]


def _struct(shape: Shape) -> tuple[Any, list[tuple[str, str]]]:
    """A Struct that takes exactly this shape, and each field's dotted path with its attribute's."""
    fields, paths = [], []
    for number, (key, inner) in enumerate(shape):
        kind, below = (_PLAIN, None) if inner is None else _struct(inner)
        fields.append((f"f{number}", kind))
        paths += [(key, f"f{number}")] if below is None else [(f"{key}.{a}", f"f{number}.{b}") for a, b in below]
    rename = {f"f{number}": key for number, (key, _) in enumerate(shape)}
    return msgspec.defstruct("Message", fields, rename=rename, forbid_unknown_fields=True, gc=False), paths
