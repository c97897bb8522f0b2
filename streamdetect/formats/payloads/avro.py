"""Confluent's wire format: a schema's id, before the datum or in a header, and the datum in Avro or JSON."""

import io
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from operator import add, itemgetter
from typing import Any
from uuid import UUID

import fastavro
from fastavro.read import LOGICAL_READERS
from fastavro.types import Schema

from streamdetect.errors import ConfigError
from streamdetect.formats.payloads import connect, registry
from streamdetect.formats.payloads.avro_columns import read_columns
from streamdetect.formats.payloads.columns import Columns, Places, coded, groups, picked
from streamdetect.formats.payloads.documents import is_flat, may_hold_decimals, parse_json
from streamdetect.formats.reasons import Unusable, quoted
from streamdetect.settings.input import InputSettings

# Stands before each datum of a batch. No message can imitate it, so it shows where the last one ended.
_MARK = os.urandom(6).hex()
_FEWEST = 64  # fewer messages are read sooner one by one than by column

for _name in connect.TIME_TYPES:
    LOGICAL_READERS[f"int-{_name}"] = LOGICAL_READERS[f"long-{_name}"] = partial(connect.as_time, _name)


class AvroReader:
    def __init__(self, settings: InputSettings) -> None:
        self._settings = settings
        self._schema_at = lru_cache(maxsize=1_000)(self._registered)
        self._local: Schema | None = None
        if path := settings.avro_schema:
            try:
                self._local = _batch_schema([path.read_bytes()])
            except Exception as error:  # fastavro raises many kinds for a wrong schema
                raise ConfigError(f"input.avro_schema: {path} is no readable Avro schema: {error}") from None

    def read(
        self, messages: Sequence[bytes], ids: Sequence[bytes | None]
    ) -> Iterator[tuple[Places, Columns | list[Any]]]:
        """For each schema, its messages' places, and their columns or else each one's document or `Unusable`.

        `ids` came in headers, if any did. Messages with no id are left out.
        """
        for skip in (0, 5) if any(ids) else (5,):
            # An id in a header leaves the whole message to the datum.
            names: Sequence[Any] = list(map(itemgetter(slice(5)), messages)) if skip else ids
            if skip and any(ids):
                names = [None if header else name for header, name in zip(ids, names, strict=True)]
            for rows in groups(coded(names).codes):
                if (name := names[rows[0]]) and not (skip and name[0]):
                    yield rows, self._read(self._schema(name), picked(messages, rows), skip)

    def _read(self, schema: Any, messages: Sequence[bytes], skip: int) -> Columns | list[Any]:
        if isinstance(schema, Unusable):
            return [schema] * len(messages)
        if schema and len(messages) >= _FEWEST and (first := _datums(schema, [messages[0][skip:]])):
            with suppress(Unusable, AttributeError):
                datum = schema["fields"][0]["type"]["values"]
                columns = read_columns(datum, messages, skip) if is_flat(first[0], self._settings.records) else {}
                if columns and not may_hold_decimals(columns):
                    return columns
        bodies = [message[skip:] for message in messages]
        return (schema and _datums(schema, bodies)) or [_alone(schema, body) for body in bodies]

    def _schema(self, name: bytes) -> Schema | Unusable | None:
        if (name[0], len(name)) not in ((0, 5), (1, 17)):
            return Unusable("unreadable", "the schema's id is not in Confluent's wire format")
        if self._local:
            return self._local
        path = f"guids/{UUID(bytes=name[1:])}" if name[0] else f"ids/{int.from_bytes(name)}"
        # An unknown id is asked for in each batch, as it may since have been registered.
        with suppress(LookupError):
            if name[0] or name[1] < 0x80:  # a registry's ids are signed, and it gives no clear answer about others
                return self._schema_at(f"schemas/{path}")
        return Unusable("unknown_schema", f"the registry has no schema {path.partition('/')[2]}")

    def _registered(self, path: str) -> Schema | Unusable | None:
        """None for a JSON Schema, whose messages are plain JSON. A schema never changes, so a fault is kept too."""
        entries = list(registry.entries(self._settings, path, set()))
        if (kind := entries[-1].get("schemaType", "AVRO")) != "AVRO":
            return None if kind == "JSON" else Unusable("unreadable", f"its schema is {quoted(kind)}, not Avro")
        try:
            return _batch_schema([entry["schema"] for entry in entries])
        except Exception as error:
            return Unusable("unknown_schema", f"the registry's schema is not valid Avro: {quoted(error)}")


def _batch_schema(texts: list[str | bytes]) -> Schema:
    """For a batch of the last schema's datums. Only a record keeps the names it refers to, so it is wrapped in one."""
    *references, datum = (json.loads(text, object_hook=_with_logical_type) for text in texts)
    named: dict[str, Any] = {}
    for reference in references:
        fastavro.parse_schema(reference, named)
    batch = {"name": "datums", "type": {"type": "map", "values": datum}}
    return fastavro.parse_schema({"type": "record", "name": "_Batch", "fields": [batch]}, named)


def _with_logical_type(node: dict[str, Any]) -> dict[str, Any]:
    return node | {"logicalType": name} if (name := node.get("connect.name")) in connect.TIME_TYPES else node


@lru_cache(maxsize=8)
def _keys(power: int) -> tuple[list[str], list[bytes]]:
    keys = [f"{_MARK}{number:x}" for number in range(2**power)]
    return keys, [bytes([2 * len(key)]) + key.encode() for key in keys]


def _datums(schema: Schema, bodies: list[bytes]) -> list[Any]:
    """Read as one Avro map, since each call of fastavro is costly. Nothing, unless all fit the schema exactly."""
    (keys, encoded), stream = _keys(len(bodies).bit_length()), io.BytesIO()
    fastavro.schemaless_writer(stream, "long", len(bodies))
    stream.write(b"".join(map(add, encoded, bodies, strict=False)) + b"\0")
    stream.seek(0)
    with suppress(Exception):  # fastavro raises many kinds for wrong bytes
        batch: Any = fastavro.schemaless_reader(stream, schema)
        if list(batch["datums"]) == keys[: len(bodies)] and not stream.read(1):
            return list(batch["datums"].values())
    return []


def _alone(schema: Schema | None, body: bytes) -> Any:
    try:
        return _datums(schema, [body])[0] if schema else parse_json(body)
    except IndexError:
        return Unusable("unreadable", "the message does not fit its Avro schema")
    except Unusable as fault:
        return fault
