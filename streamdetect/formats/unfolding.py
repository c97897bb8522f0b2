"""The answers of web services and `DataFrame.to_json`: JSON that holds whole series, and is a table at heart.

A series is an array of records, of `[time, value]` pairs or of rows under `columns`; or parallel arrays; or an object
with times for keys.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import polars as pl

from streamdetect.errors import InputError
from streamdetect.formats import fields
from streamdetect.formats.payloads.documents import flatten
from streamdetect.formats.reasons import MAX_DEPTH, MAX_FIELDS
from streamdetect.formats.times import NUMERIC, spelling

_MOST_CELLS = 2**27
_NAMING = ("name", "target", "label", "metric", "tags", "labels", *fields.SENSOR)

Record = dict[str, Any]


def as_table(documents: list[Any]) -> pl.DataFrame:
    """Every series in the documents, with each cell as text."""
    records = list(_records(documents, 0))
    names = list(dict.fromkeys(name for record in records for name in record))
    if len(names) > MAX_FIELDS or len(names) * len(records) > _MOST_CELLS:
        raise InputError(f"its {len(records):,} records have {len(names):,} different fields; save it as JSON Lines")
    return text_frame(records, names)


def text_frame(records: list[Record], names: list[str]) -> pl.DataFrame:
    cells = {name: [record.get(name) for record in records] for name in names}
    texts = {fields.tidy(name): [None if c is None else fields.tidy(str(c)) for c in cells[name]] for name in names}
    return pl.DataFrame(texts, dict.fromkeys(texts, pl.String))


def _records(node: Any, depth: int) -> Iterator[Record]:
    """The records of the series in or below this node."""
    if depth > MAX_DEPTH:
        return
    if type(node) is list:
        for item in node:
            yield from _records(item, depth + 1)
    elif type(node) is dict:
        name = _name(node)
        for record in _own(node, depth):
            yield {"series": name} | record if name else record


def _own(node: Record, depth: int) -> list[Record]:
    if _is_keyed_by_time(node) and all(type(each) is dict for each in node.values()):
        return _series(node)
    if below := list(_records(list(node.values()), depth)):
        return below
    arrays = {key: value for key, value in node.items() if type(value) is list and value}
    rows = arrays.get("values") or arrays.get("data") or []
    if "columns" in arrays and rows and all(type(row) is list for row in rows):
        records = [dict(zip(map(str, arrays["columns"]), row, strict=False)) for row in rows]
        times = arrays.get("index", ())
        return [{"time": time} | record for time, record in zip(times, records, strict=False)] or records
    columns = {key: value for key, value in arrays.items() if type(value[0]) not in (dict, list)}
    if len(set(map(len, columns.values()))) == 1 < len(columns) and _has_time(each[0] for each in columns.values()):
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    found = {key: records for key, value in node.items() if (records := _series(value))}
    if len(found) == 1:
        return found.popitem()[1]
    return [{"channel": key} | record for key, records in found.items() for record in records]


def _series(node: Any) -> list[Record]:
    if type(node) is dict and _is_keyed_by_time(node):
        return [flatten(each if type(each) is dict else {"value": each}) | {"time": at} for at, each in node.items()]
    if type(node) is not list:
        return []
    if all(type(item) is list and len(item) == 2 for item in node) and any(map(_has_time, node[:1])):
        order = ("time", "value") if all(_is_time(item[0]) for item in node) else ("value", "time")
        return [dict(zip(order, item, strict=True)) for item in node]
    records = [flatten(item) for item in node if type(item) is dict]
    return records if records and _has_time(records[0].values()) else []


def _name(node: Record) -> str:
    """As Prometheus, Graphite and InfluxDB name a series: by a name, and then by its tags."""
    naming = flatten({key: node[key] for key in fields.usual(node, _NAMING)})
    keys = sorted(naming, key=lambda key: ("." in key, not key.endswith("__name__"), key))
    return fields.JOINER.join(dict.fromkeys(naming[key] for key in keys if type(naming[key]) is str))


def _is_keyed_by_time(node: Record) -> bool:
    return bool(node) and all(map(_is_time, node))


def _has_time(cells: Iterable[object]) -> bool:
    return any(map(_is_time, cells))


def _is_time(cell: object) -> bool:
    text = str(cell) if type(cell) in (str, int, float) else ""
    return float(text.replace(",", ".")) > 1e8 if NUMERIC.fullmatch(text) else bool(spelling(text))
