"""A fleet's readings in each kind of message, and how a user would read each kind without streamdetect."""

import io
import json
from collections.abc import Callable, Iterable
from typing import NamedTuple

import fastavro
import polars as pl
from line_protocol_parser import parse_line

ISO = pl.from_epoch("timestamp").dt.strftime("%Y-%m-%dT%H:%M:%SZ")
FIELDS = {"sensor": "string", "timestamp": "long", "value": "double"}
SCHEMA = {"type": "record", "name": "Reading", "fields": [{"name": key, "type": kind} for key, kind in FIELDS.items()]}
_PARSED = fastavro.parse_schema(SCHEMA)
_SHAPES, _BATCH = 20, 50


class Payload(NamedTuple):
    write: Callable[[pl.DataFrame], list[tuple[str, bytes]]]  # keys and values
    read: Callable[[bytes], Iterable[tuple[object, float]]]  # sensors and values, with the usual decoder


def _compact(document) -> bytes:
    return json.dumps(document, separators=(",", ":")).encode()


def write_json(frame):
    """About 75 bytes each, with an ISO time."""
    return list(zip(frame["sensor"], frame.with_columns(ISO).write_ndjson().encode().splitlines(), strict=True))


def _write_mixed(frame):
    """Each sensor is one of several models, and each model adds a text of its own."""
    return [(key, b'%b,"model%d":"a"}' % (text[:-1], int(key[-6:]) % _SHAPES)) for key, text in write_json(frame)]


def _read_json(message):
    reading = json.loads(message)
    return ((reading["sensor"], reading["value"]),)


def _write_telegraf(frame):
    """Each agent sends its own sensors' metrics together, under its own key."""
    metrics = [
        {"fields": {"value": value}, "name": "plant", "tags": {"id": sensor}, "timestamp": time}
        for sensor, time, value in frame.iter_rows()
    ]
    batches = (metrics[first : first + _BATCH] for first in range(0, len(metrics), _BATCH))
    return [(batch[0]["tags"]["id"], _compact({"metrics": batch})) for batch in batches]


def _read_telegraf(message):
    return [((each["name"], each["tags"]["id"]), each["fields"]["value"]) for each in json.loads(message)["metrics"]]


def _write_lines(frame):
    return [(key, f"plant,id={key} value={value} {time}000000000\n".encode()) for key, time, value in frame.iter_rows()]


def _read_line(message):
    point = parse_line(message)
    return (((point["measurement"], point["tags"]["id"]), point["fields"]["value"]),)


def _write_avro(frame):
    def framed(row):
        fastavro.schemaless_writer(body := io.BytesIO(), _PARSED, row)
        return row["sensor"], b"\0\0\0\0\1" + body.getvalue()

    return list(map(framed, frame.iter_rows(named=True)))


def _read_avro(message):
    reading = fastavro.schemaless_reader(io.BytesIO(message[5:]), _PARSED)
    return ((reading["sensor"], reading["value"]),)


PAYLOADS = {
    "default JSON": Payload(write_json, _read_json),
    "JSON of mixed shapes": Payload(_write_mixed, _read_json),
    "batched Telegraf JSON": Payload(_write_telegraf, _read_telegraf),
    "line protocol": Payload(_write_lines, _read_line),
    "Avro": Payload(_write_avro, _read_avro),
}
