"""A file of documents: JSON Lines, line protocol, or one JSON document."""

import io
import re
from collections.abc import Iterator
from dataclasses import replace

import msgspec
import polars as pl

from streamdetect.errors import InputError
from streamdetect.formats import fields
from streamdetect.formats.payloads import documents, line_protocol
from streamdetect.formats.payloads.collector import Context
from streamdetect.formats.payloads.reader import PayloadReader
from streamdetect.formats.reasons import Unusable, listed, quoted
from streamdetect.formats.rows import Rows
from streamdetect.formats.tables.layout import find_layout
from streamdetect.settings.input import InputSettings

MAX_JSON_DOCUMENT = 2**30

_NOT_DATA = (b"#", b"//", b"```")
_SAMPLE, _SAMPLE_FIELDS = 5_000, 200


def first_document(block: bytes) -> bytes | None:
    """The first line that holds anything, if it starts a document."""
    lines = (line.strip() for line in io.BytesIO(block))
    line = next((line for line in lines if line and not line.startswith(_NOT_DATA)), b"")
    return line if re.match(rb"\{|\[\s*([\[{\]]|$)", line) or line_protocol.is_line(line.decode()) else None


def read_documents(
    blocks: Iterator[bytes], first: bytes, settings: InputSettings, sensor: str, label: str | None, notes: list[str]
) -> Iterator[Rows]:
    """Each document is read as a message is. `sensor` is the name to use if no field has one."""
    settings = settings.model_copy(update={"max_message_bytes": MAX_JSON_DOCUMENT})
    reader, context, settled = PayloadReader(settings, label), Context(default_sensor=sensor), False
    for numbers, messages in _messages(blocks, first):
        rows = reader.read(messages, context)
        if len(rows.origin) and not settled:
            roles, settled = reader.roles(messages[rows.origin[0]]), True
            named = [part for part in roles.sensor if part[0] != "$"] or list(filter(None, [roles.maybe_sensor]))
            if not named and (named := _unusual_sensor(reader, messages, settings, label)):
                reader = PayloadReader(settings.model_copy(update={"sensor": tuple(named)}), label)
                rows = reader.read(messages, context)
            who = f"the sensor is in {listed(named)}" if named else f"the one sensor is {quoted(sensor)}"
            channels = listed([name for name, field in roles.channels.items() if field not in named])
            notes.append(f"the time is in {listed(roles.time)}; {who}; the numbers among {channels} are channels")
        yield replace(rows, rejected=[(numbers[place], reason, detail) for place, reason, detail in rows.rejected])


def _unusual_sensor(
    reader: PayloadReader, messages: list[bytes], settings: InputSettings, label: str | None
) -> list[str]:
    """The fields that would name the sensor if the first records were a table."""
    sample: list[dict[str, object]] = []
    for message in messages[:_SAMPLE]:
        try:
            sample += [flat for _, flat in reader.records(message)[: _SAMPLE - len(sample)]]
        except Unusable:
            continue
    keys = [key for key in list(sample[0] if sample else ())[:_SAMPLE_FIELDS] if key.isprintable()]
    columns = {key: [fields.tidy(str(flat.get(key, ""))) for flat in sample] for key in keys}
    try:
        return find_layout(pl.DataFrame(columns), settings, [], label=label).sensor
    except InputError:
        return []


def _messages(blocks: Iterator[bytes], first: bytes) -> Iterator[tuple[list[int] | range, list[bytes]]]:
    """Batches of messages, with the number of each one's line or item."""
    if first.startswith(b"[") or (first.startswith(b"{") and not first.rstrip(b",").endswith(b"}")):
        whole = bytearray()
        for block in blocks:
            whole += re.sub(rb"(?m)^(//|```).*", b"", block)
            if len(whole) > MAX_JSON_DOCUMENT:
                raise InputError(f"a JSON document may have {MAX_JSON_DOCUMENT:,} bytes; save it as JSON Lines")
        if items := _items(bytes(whole), first):
            for start in range(0, len(items), 50_000):
                yield range(start + 1, len(items) + 1), items[start : start + 50_000]
            return
        blocks = iter([bytes(whole)])
    line = 1
    for block in blocks:
        lines = block.removesuffix(b"\n").split(b"\n")
        if block.count(b"}\n{") == len(lines) - 1 and block[:1] == b"{":
            yield range(line, line + len(lines)), lines
        else:
            stripped = enumerate((text.strip().removesuffix(b",") for text in lines), line)
            kept = {number: text for number, text in stripped if text and not text.startswith(_NOT_DATA)}
            yield list(kept), list(kept.values())
        line += len(lines)


def _items(whole: bytes, first: bytes) -> list[bytes]:
    """The items of an array, or the one document; nothing if it is lines after all, of arrays or starting cut short."""
    try:
        return list(map(bytes, msgspec.json.decode(whole, type=list[msgspec.Raw])))
    except (msgspec.DecodeError, RecursionError):
        try:
            documents.parse_json(whole)
        except Unusable:
            if first in (b"[", b"{") or b"\n" not in whole.strip():
                raise
            return []
        return [whole]
