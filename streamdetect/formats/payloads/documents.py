"""A document of any shape becomes flat records: each a dict from dotted path to plain value."""

import json
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from operator import itemgetter
from typing import Any

import msgspec

from streamdetect.formats.payloads import connect
from streamdetect.formats.reasons import MAX_DEPTH, Unusable
from streamdetect.readings import MAX_NAME_LENGTH

# A longer array is a waveform or a log, not a few named values.
MAX_ITEMS = 16

# Each record gets a copy of the fields around it. This bounds the copies, in bytes.
MOST_SHARED = 2**29

_USUAL_ARRAYS = frozenset(
    ("readings", "metrics", "measurements", "records", "samples", "values", "data", "channels", "feeds", "payload")
)
NESTED = frozenset((dict, list))

# The path, with its dot, under which the record's own fields stand among the envelope's; then all the fields.
Record = tuple[str, dict[str, Any]]


def parse_json(text: bytes) -> Any:
    try:
        try:
            return msgspec.json.decode(text)
        except msgspec.DecodeError, UnicodeError:
            return json.loads(text)  # slower, but it takes the NaN and Infinity that many producers write
    except RecursionError:
        raise Unusable("too_deep") from None
    except ValueError as error:
        raise Unusable("unreadable", f"not valid JSON: {error}") from None


def records(document: Any, path: str | None, depth: int = 0) -> list[Record]:
    """The readings in a document: itself, its items, or what stands at `path`."""
    if type(document) is list:
        if depth > MAX_DEPTH:
            raise Unusable("too_deep")
        return [record for item in document for record in records(item, path, depth + 1)]
    if type(document) is not dict:
        return [("", {"value": document})]
    if NESTED.isdisjoint(map(type, document.values())):
        return [("", document)]
    if len(document) == 2 and "schema" in document and "payload" in document:  # Kafka Connect's envelope
        document = {"payload": connect.unwrapped(document)}
        path = path if path and path.split(".")[0] == "payload" else f"payload.{path}" if path else "payload"
    elif path and path.startswith("payload.") and "payload" not in document:  # the same, with schemas turned off
        document = {"payload": document}
    path = path or _usual_array(document)
    inner, envelope = _split(document, path.split(".")) if path else (None, document)
    shared = flatten(envelope)
    if envelope is document:
        return [("", shared)]
    prefix = f"{path}."
    items = inner if type(inner) is list else [inner]
    if len(items) * sum(64 + len(str(value)) for value in shared.values()) > MOST_SHARED:
        raise Unusable("too_large", f"the message repeats {len(shared):,} outer fields for {len(items):,} records")
    found = []
    for item in items:
        found.append((prefix, flat := shared.copy()))
        _flatten_into(flat, item.items() if type(item) is dict else [("value", item)], prefix, 1)
    return found


def is_flat(document: Any, path: str | None) -> bool:
    """Whether it is one record, with a field for each of its paths."""
    return records(document, path) == [("", flatten(document))]


def may_hold_decimals(paths: Iterable[str]) -> bool:
    """Only its value shows whether an object with a `scale` is one number."""
    return any(path.endswith(".scale") for path in paths)


def as_columns(documents: list[Any], path: str | None) -> dict[str, Any]:
    """Nothing, unless all are flat and have the fields of the first."""
    with suppress(Unusable, TypeError, LookupError):
        if records(first := documents[0], path)[0][1] is first and set(map(len, documents)) == {len(first)}:
            columns = {key: list(map(itemgetter(key), documents)) for key in first}
            return columns if NESTED.isdisjoint(map(type, chain(*columns.values()))) else {}
    return {}


def flatten(document: dict[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    _flatten_into(flat, document.items(), "", 1)
    return flat


def _flatten_into(flat: dict[str, Any], items: Iterable[tuple[Any, Any]], prefix: str, depth: int) -> None:
    if depth > MAX_DEPTH:
        raise Unusable("too_deep")
    if len(prefix) > MAX_NAME_LENGTH:
        raise Unusable("long_name")
    for key, value in items:
        if type(value) is dict and "scale" in value:
            value = connect.if_scaled_decimal(value)
        if type(value) is dict:
            _flatten_into(flat, value.items(), f"{prefix}{key}.", depth + 1)
        elif type(value) is not list:
            flat[f"{prefix}{key}"] = value
        elif len(value) <= MAX_ITEMS:
            _flatten_into(flat, enumerate(value), f"{prefix}{key}.", depth + 1)


def _usual_array(document: dict[str, Any]) -> str | None:
    arrays = (key for key in _USUAL_ARRAYS.intersection(document) if type(document[key]) is list)
    return min((key for key in arrays if document[key] and type(document[key][0]) is dict), default=None)


def _split(document: Any, path: list[str]) -> tuple[Any, Any]:
    """What stands at `path` and a copy of the document without it, or else None and the very same document."""
    if type(document) is not dict or path[0] not in document:
        return None, document
    rest = dict(document)
    inner = rest.pop(path[0])
    if len(path) == 1:
        return inner, rest
    found, rest[path[0]] = _split(inner, path[1:])
    return (None, document) if rest[path[0]] is inner else (found, rest)
