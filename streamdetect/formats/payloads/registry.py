"""Schemas from a registry with Confluent's API."""

import base64
import json
import re
from collections.abc import Iterator
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen

from streamdetect.formats.reasons import RegistryUnavailable
from streamdetect.settings.input import InputSettings

_TIMEOUT = 10
# The registry's own codes for no such subject, version and schema. Any other 404 comes from something in between.
_NOT_FOUND = re.compile(rb'"error_code"\s*:\s*4040[123]\b')


def entries(settings: InputSettings, path: str, seen: set[str]) -> Iterator[dict[str, Any]]:
    """The schema at `path`, after all that it refers to. Raises LookupError if the registry lacks one of them."""
    seen.add(path)
    entry = _get(settings, path)
    for reference in entry.get("references") or ():
        other = f"subjects/{quote(reference['subject'], safe='')}/versions/{int(reference['version'])}?deleted=true"
        if other not in seen:
            yield from entries(settings, other, seen)
    yield entry


def _get(settings: InputSettings, path: str) -> dict[str, Any]:
    registry = settings.schema_registry
    request = Request(f"{registry}/{path}", headers={"Accept": "application/vnd.schemaregistry.v1+json"})
    if auth := settings.schema_registry_auth:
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
