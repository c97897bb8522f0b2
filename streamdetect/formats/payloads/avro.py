"""Confluent's wire format: a zero byte, a schema's id in four bytes, then the datum."""

import base64
import io
import json
import re
from functools import lru_cache
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen

import fastavro
from fastavro.types import Schema

from streamdetect.errors import ConfigError
from streamdetect.formats.payloads.documents import parse_json
from streamdetect.formats.reasons import RegistryUnavailable, Unusable, quoted
from streamdetect.settings.input import InputSettings

_TIMEOUT = 10
# The registry's own codes for no such subject, version and schema. Any other 404 comes from something in between.
_NOT_FOUND = re.compile(rb'"error_code"\s*:\s*4040[123]\b')


class AvroReader:
    def __init__(self, settings: InputSettings) -> None:
        self._settings = settings
        self._schema_for = lru_cache(maxsize=1_000)(self._registered)
        self._unknown: set[int] = set()
        self._local: Schema | None = None
        if path := settings.avro_schema:
            try:
                self._local = fastavro.parse_schema(json.loads(path.read_bytes()))
            except Exception as error:  # fastavro raises many kinds for a wrong schema
                raise ConfigError(f"input.avro_schema: {path} is no readable Avro schema: {error}") from None

    def read(self, message: bytes) -> Any:
        if len(message) < 5:
            raise Unusable("unreadable", "the message is too short for Confluent's wire format")
        schema = self._local or self._schema(int.from_bytes(message[1:5]))
        if schema is None:
            return parse_json(message[5:])
        body = io.BytesIO(message[5:])
        try:
            datum = fastavro.schemaless_reader(body, schema)
        except Exception as error:  # and many kinds for wrong bytes
            raise Unusable("unreadable", f"the message does not fit its Avro schema ({type(error).__name__})") from None
        if body.read(1):
            raise Unusable("unreadable", "the message is longer than its Avro schema describes")
        return datum

    def new_batch(self) -> None:
        """An id that was unknown is asked for once a batch, as it may since have been registered."""
        self._unknown.clear()

    def _schema(self, number: int) -> Schema | None:
        if number not in self._unknown:
            try:
                return self._schema_for(number)
            except LookupError:
                self._unknown.add(number)
        raise Unusable("unknown_schema", f"the registry has no schema {number}")

    def _registered(self, number: int) -> Schema | None:
        """The Avro schema with this id, or None for a JSON Schema, whose messages are plain JSON after the id."""
        entry = self._get(f"schemas/ids/{number}")
        kind = entry.get("schemaType", "AVRO")
        if kind not in ("AVRO", "JSON"):
            raise Unusable("unreadable", f"schema {number} is {quoted(kind)}, not Avro")
        return self._parse(entry, {}, set()) if kind == "AVRO" else None

    def _parse(self, entry: dict[str, Any], named: dict[str, Any], fetched: set[str]) -> Schema:
        for reference in entry.get("references") or ():
            path = f"subjects/{quote(reference['subject'], safe='')}/versions/{int(reference['version'])}"
            if path not in fetched:
                fetched.add(path)
                self._parse(self._get(f"{path}?deleted=true"), named, fetched)
        try:
            return fastavro.parse_schema(json.loads(entry["schema"]), named)
        except Exception as error:
            raise Unusable("unknown_schema", f"the registry's schema is not valid Avro: {quoted(error)}") from None

    def _get(self, path: str) -> dict[str, Any]:
        registry = self._settings.schema_registry
        request = Request(f"{registry}/{path}", headers={"Accept": "application/vnd.schemaregistry.v1+json"})
        if auth := self._settings.schema_registry_auth:
            token = base64.b64encode(auth.get_secret_value().encode()).decode()
            request.add_unredirected_header("Authorization", f"Basic {token}")
        try:
            try:
                with urlopen(request, timeout=_TIMEOUT) as response:
                    entry = json.load(response)
            except HTTPError as refusal:
                with refusal:
                    if refusal.code == 404 and _NOT_FOUND.search(refusal.read()):
                        raise LookupError(path) from None
                raise
            if not isinstance(entry, dict) or "schema" not in entry:
                raise ValueError("its answer holds no schema")
        except (OSError, HTTPException, ValueError) as error:
            raise RegistryUnavailable(f"the schema registry at {registry} is unavailable: {error}") from None
        return entry
