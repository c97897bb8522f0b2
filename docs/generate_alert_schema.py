"""Writes alert.schema.json from the `Alert` type."""

import json
from pathlib import Path

import msgspec

from streamdetect.alerts import Alert

FILE = Path(__file__).with_name("alert.schema.json")


def schema() -> str:
    described = {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(Alert)}
    fields = described["$defs"]["Alert"]["properties"]
    for name in ("time", "started", "ended"):
        fields[name] = {"type": "string", "format": "date-time"}
    return json.dumps(described, indent=2) + "\n"


if __name__ == "__main__":
    FILE.write_text(schema())
