"""A file of documents: JSON Lines, line protocol, or one JSON document."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain

import msgspec
import numpy as np
import polars as pl

from streamdetect.errors import InputError
from streamdetect.formats import fields
from streamdetect.formats.payloads import documents, line_protocol
from streamdetect.formats.payloads.collector import Context
from streamdetect.formats.payloads.reader import PayloadReader
from streamdetect.formats.reasons import Caution, Unusable, listed, one_sensor
from streamdetect.formats.rows import Rows
from streamdetect.formats.tables.bookkeeping import ignoring
from streamdetect.formats.tables.layout import find_layout
from streamdetect.formats.tables.reader import read_table
from streamdetect.formats.tables.stamps import TimeReader, joined
from streamdetect.formats.tables.table import Table
from streamdetect.formats.unfolding import as_table, text_frame
from streamdetect.settings.input import InputSettings

MAX_JSON_DOCUMENT = 2**30

_NOT_DATA = (b"#", b"//", b"```")
_PARTIAL = re.compile(rb'"(?:p|isP)artial"\s*:\s*true')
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
    batches = (batch for batch in messages_in(blocks, first) if batch[1])
    if (opening := next(batches, None)) is None:
        return
    reader, context, messages = PayloadReader(settings, label), Context(default_sensor=sensor), opening[1]
    surveyed = _surveyed(reader, messages, settings, label, notes)
    reader = PayloadReader(surveyed, label)
    # One document may stamp and count itself, which looks like a reading beside the series that it holds.
    nothing = len(reader.read(messages[:_SAMPLE], context).origin) <= (len(messages) == 1)
    if nothing and not settings.records and len(_unfolded(messages[:1], settings)):
        everything = [message for _, messages in chain([opening], batches) for message in messages]
        if _PARTIAL.search(everything[-1]):
            notes.append(Caution('it is marked "partial": the server left rows out, so ask it for less at a time'))
        yield from read_table(Table(iter([_unfolded(everything, settings)])), settings, sensor, label, notes)
        return
    if len(reader.read(messages[:_SAMPLE], Context()).origin):  # where some name their sensor, all should
        context = Context()
    roles, channels = None, dict[str, None]()
    for numbers, messages in chain([opening], batches):
        rows = reader.read(messages, context)
        if len(rows.origin):
            roles = roles or reader.roles(messages[rows.origin[0]])
            used = np.flatnonzero(np.bincount(rows.readings.channel))
            channels |= dict.fromkeys(rows.readings.channels[code] for code in used.tolist())
        yield replace(rows, rejected=[(numbers[place], reason, detail) for place, reason, detail in rows.rejected])
    if roles:
        named = [part for part in roles.sensor if part[0] != "$"] or list(filter(None, [roles.maybe_sensor]))
        who = f"the sensor is in {listed(named)}" if named else one_sensor(sensor)
        notes.append(f"the time is in {listed(roles.time)}; {who}; the channels are {listed(sorted(channels))}")
        others = [name for name, key in roles.channels.items() if key not in (*named, *(roles.pair or ()))]
        if not roles.pair and (unused := [name for name in others if name not in channels]):
            notes.append(Caution(f"left out for holding no numbers: {listed(unused)}"))


def _unfolded(messages: list[bytes], settings: InputSettings) -> pl.DataFrame:
    try:
        return as_table(list(map(documents.parse_json, messages)), settings.columns)
    except Unusable:
        if len(messages) > 1:
            raise
        return pl.DataFrame()


def _surveyed(
    reader: PayloadReader, messages: list[bytes], settings: InputSettings, label: str | None, notes: list[str]
) -> InputSettings:
    """The settings, with what the first records show when they are looked at as a table, which no message can."""
    sample: list[documents.Record] = []
    for message in messages[:_SAMPLE]:
        with suppress(Unusable):
            sample += reader.records(message)[: _SAMPLE - len(sample)]
    try:
        prefix, flat = sample[0]
        roles = reader.roles_of(prefix, tuple(flat))
        own = [key for key in list(flat)[:_SAMPLE_FIELDS] if key.startswith(prefix) and key.isprintable()]
        frame = text_frame([flat for _, flat in sample], own).rename(lambda key: key.removeprefix(prefix))
        layout = find_layout(frame, settings, [], label=label)
    except IndexError, InputError, Unusable:
        return settings
    found: dict[str, object] = {} if roles.time else {"time": tuple(layout.time)}
    # The default form is read just as it is on Kafka, and Telegraf's leaves nothing open.
    if not fields.is_default_form(flat) and not roles.partial:
        if {prefix + name for name in layout.sensor} > set(roles.sensor):
            found["sensor"] = tuple(layout.sensor)
        if layout.channel and not roles.pair:
            found["channel"] = layout.channel
        if layout.ignored:
            found["exclude"] = (*settings.exclude, *layout.ignored)
            notes.append(ignoring(layout.ignored))
    times, column = TimeReader(layout.settings, notes), joined([frame[name] for name in layout.time])
    times.survey_numbers(column, spreadsheet=False)
    if not times.settled_by(column):
        raise times.doubt()
    spelled = {"date_order": times.settings.date_order, "time_format": times.settings.time_format}
    return settings.model_copy(update=found | spelled)


def messages_in(blocks: Iterator[bytes], first: bytes) -> Iterator[tuple[list[int] | range, list[bytes]]]:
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
    except msgspec.DecodeError, RecursionError:
        try:
            documents.parse_json(whole)
        except Unusable:
            if first in (b"[", b"{") or b"\n" not in whole.strip():
                raise
            return []
        return [whole]
