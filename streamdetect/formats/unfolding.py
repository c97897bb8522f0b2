"""The answers of web services and `DataFrame.to_json`: JSON that holds whole series, and is a table at heart.

A series is an array of records, of `[time, value]` pairs or of rows under `columns`; or parallel arrays; or an object
with times for keys.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import polars as pl

from streamdetect.errors import InputError
from streamdetect.formats import fields
from streamdetect.formats.payloads.documents import flatten
from streamdetect.formats.reasons import MAX_DEPTH, MAX_FIELDS
from streamdetect.formats.times import NUMERIC, spelling

_MOST_CELLS = 2**27
_NAMING = ("name", "target", "label", "metric", "tags", "labels", *fields.SENSOR)
_UNSURE = ("\0first", "\0second")  # the halves of a pair, where either may be the time

Record = dict[str, Any]


def as_table(documents: list[Any], pair: Sequence[str]) -> pl.DataFrame:
    """Every series in the documents, with each cell as text. `pair` names the halves of pairs that leave a doubt."""
    records = list(_records(documents, 0))
    for record in (each for each in records if _UNSURE[0] in each):
        if len(pair) != 2:
            raise InputError(
                f"either half of {list(map(record.get, _UNSURE))} may be the time; "
                'set columns = ["time", "value"] or ["value", "time"] under [input]'
            )
        record.update(zip(pair, map(record.pop, _UNSURE), strict=True))
    _name_series(records)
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
        naming = _naming(node)
        for record in _own(node, depth):
            yield {"series": naming} | record if naming else record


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
        first, second = map(_likeness_to_times, zip(*node, strict=True))
        order = _UNSURE if first == second else ("time", "value") if first > second else ("value", "time")
        return [dict(zip(order, item, strict=True)) for item in node]
    records = [flatten(item) for item in node if type(item) is dict]
    return records if records and _has_time(records[0].values()) else []


def _likeness_to_times(cells: Sequence[Any]) -> tuple[bool, ...]:
    """A count of bytes is as large as a time. But times run one way, and are not written as text or as 2.0."""
    if sum(map(_is_time, cells)) * 2 <= len(cells):
        return (False,)
    if not (numbers := [float(cell) for cell in cells if type(cell) in (int, float) and abs(cell) < 1e300]):
        return (True, True) if any(spelling(str(cell)) for cell in cells) else (True, False)
    one_way = len({later > earlier for earlier, later in pairwise(numbers) if later != earlier}) < 2
    as_measured = all(type(cell) is float and cell.is_integer() for cell in cells)
    return True, False, len(numbers) == len(cells), one_way, len(set(numbers)) > 1, not as_measured


def _naming(node: Record) -> tuple[tuple[str, str], ...]:
    """As Prometheus, Graphite and InfluxDB name a series: by a name, then by its tags, which may repeat it."""
    found = flatten({key: node[key] for key in fields.usual(node, _NAMING)})
    keys = sorted(found, key=lambda key: ("." in key, not key.endswith("__name__"), key))
    pairs = [(key, text) for key in keys if type(found[key]) in (str, int) and (text := fields.tidy(str(found[key])))]
    return (*pairs[:1], *(pair for pair in pairs[1:] if pair[1] != pairs[0][1] or not pair[0].endswith("name")))


def _name_series(records: list[Record]) -> None:
    """By the values of their tags, or by the keys too if two series would otherwise have one name."""
    named = [record for record in records if type(record.get("series")) is tuple]
    names = {naming: [value for _, value in naming] for naming in {record["series"] for record in named}}
    if len(set(map(fields.JOINER.join, names.values()))) < len(names):
        names = {naming: [f"{key.rpartition('.')[2]}={value}" for key, value in naming] for naming in names}
    for record in named:
        record["series"] = fields.JOINER.join(names[record["series"]])


def _is_keyed_by_time(node: Record) -> bool:
    return bool(node) and all(map(_is_time, node))


def _has_time(cells: Iterable[object]) -> bool:
    return any(map(_is_time, cells))


def _is_time(cell: object) -> bool:
    text = str(cell) if type(cell) in (str, int, float) else ""
    return float(text.replace(",", ".")) > 1e8 if NUMERIC.fullmatch(text) else bool(spelling(text))
