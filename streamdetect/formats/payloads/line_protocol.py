"""InfluxDB line protocol. Each line becomes the document that Telegraf's JSON would give for it."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import compress, repeat
from operator import itemgetter
from typing import Any

import msgspec
import numpy as np

from streamdetect.formats.payloads.shapes import Alike, Columns, groups, picked
from streamdetect.formats.reasons import Unusable, quoted

# Possessive repeats keep matching linear in the length of any line.
_KEY = r"(?:[^\\,= \n]++|\\.)++"
_SERIES = rf"(?:[^\\, \n]++|\\.)++(?:,{_KEY}=(?:[^\\, \n]++|\\.)++)*+"
_VALUE = r'"(?:[^\\"]++|\\[\s\S])*+"|[^, "\r\n]++'
_BETWEEN = re.compile(r"(?:\s++|#[^\n]*+)*+")
_LINE = re.compile(
    rf"{_BETWEEN.pattern}({_SERIES}) ++({_KEY}=(?:{_VALUE})(?:,{_KEY}=(?:{_VALUE}))*+)"
    r"(?: ++(-?\d{1,19}))?[ \r]*+(?:\n|\Z)"
)
# A plain line is printable ASCII with no quote or escape. It starts with a letter, so is neither JSON nor a comment.
_WORD = rb"[^\x00-\x20\x7f-\xff\\,=\"]++"
_PLAIN_SERIES = re.compile(rb"(?=[A-Za-z])%b(?:,%b=%b)*+" % ((_WORD,) * 3))
_PLAIN_FIELDS = re.compile(rb"%b=%b(?:,%b=%b)*+" % ((_WORD,) * 4))
_PLAIN_TIMES = re.compile(rb"[1-9]\d{0,18}+(?: [1-9]\d{0,18}+)*+")
_PLAIN_SKELETON = re.compile(rb"  (?:\n  )*+")  # what is left of plain lines without their words
_IN_NUMBERS, _IN_WORDS = b"0123456789.+-e", bytes(set(range(0x21, 0x7F)) - set(b'"\\'))
_FIELD = re.compile(rf"({_KEY})=({_VALUE})")
_PART = re.compile(r"(?:[^\\,]++|\\.)++")
_TAG = re.compile(rf"({_KEY})=(.*)")
_BOOLEANS = dict.fromkeys(("t", "T", "true", "True", "TRUE"), True)
_BOOLEANS |= dict.fromkeys(("f", "F", "false", "False", "FALSE"), False)


def parse(text: str) -> list[dict[str, Any]]:
    documents, position = [], 0
    while position < len(text) and (line := _LINE.match(text, position)):
        series, fields, time = line.groups()
        document = _known_series(series).copy() if len(series) < 500 else _series(series)
        for key, value in _FIELD.findall(fields):
            document["fields." + (_unescape(key) if "\\" in key else key)] = _value(value)
        document["timestamp"] = int(time) if time else None
        documents.append(document)
        position = line.end()
    if position < len(text) and not _BETWEEN.fullmatch(text, position):
        raise Unusable("unreadable", f"{quoted(text[position:].lstrip())} is neither JSON nor line protocol")
    return documents


def tables(messages: Sequence[bytes]) -> list[Alike]:
    """The fast path: what `parse` would give, by field, for the messages that hold nothing but plain lines."""
    texts = list(map(bytes.removesuffix, messages, repeat(b"\n")))
    skeletons = list(map(bytes.translate, texts, repeat(None), repeat(_IN_WORDS)))
    counts = {each: len(each) // 3 + 1 for each in set(skeletons) if _PLAIN_SKELETON.fullmatch(each)}
    lines = np.array(list(map(counts.get, skeletons, repeat(0))))
    while lines.any():
        cells = b" ".join(compress(texts, lines.tolist())).replace(b"\n", b" ").split(b" ")
        series, all_fields, all_times = (cells[part::3] for part in range(3))
        origins, found = np.repeat(np.arange(len(lines)), lines), []
        names, tags = zip(*map(_known_tags if max(map(len, series)) < 500 else _tags, series), strict=True)
        keys = b" ".join(all_fields).translate(None, _IN_NUMBERS).split(b" ")
        for rows in groups(list(zip(names, keys, strict=True))):
            own, fields, times = (picked(each, rows) for each in (tags, all_fields, all_times))
            if names[rows[0]] and _PLAIN_TIMES.fullmatch(b" ".join(times)) and (values := _plain_fields(fields)):
                named = {name: list(map(itemgetter(at), own)) for at, name in enumerate(names[rows[0]])}
                found.append(Alike("", named | values | {"timestamp": _numbers(times)}, origins[rows].tolist(), rows))
            else:
                lines[origins[rows]] = 0  # a message is read whole or not at all
        if all(lines[each.origins].all() for each in found):
            return found
    return []


def _plain_fields(lines: Sequence[bytes]) -> Columns:
    """Of lines that differ in nothing but numbers. Nothing, unless they are plain and all have the same keys."""
    if not _PLAIN_FIELDS.fullmatch(lines[0]):
        return {}
    cells = b",".join(lines).replace(b"=", b",").split(b",")
    step = len(cells) // len(lines)
    found: Columns = {}
    for place in range(0, step, 2):
        keys, values = cells[place::step], cells[place + 1 :: step]
        if values[0].endswith((b"i", b"u")):
            values = list(map(bytes.removesuffix, values, repeat(values[0][-1:])))
        if keys.count(keys[0]) != len(keys) or not (numbers := _numbers(values, list[float])):
            return {}
        found[f"fields.{keys[0].decode()}"] = numbers
    return found


def _numbers(texts: Sequence[bytes], kind: Any = list[int]) -> list[Any]:
    """Nothing, unless all are spelled as JSON spells them, which msgspec reads far faster than `float` does."""
    try:
        numbers: list[Any] = msgspec.json.decode(b"[%b]" % b",".join(texts), type=kind)
    except msgspec.DecodeError:
        return []
    return numbers


def is_line(text: str) -> bool:
    try:
        return bool(parse(text))
    except Unusable:
        return False


def _series(text: str) -> dict[str, Any]:
    measurement, *tags = _PART.findall(text)
    pairs = (pair for tag in tags for pair in _TAG.findall(tag))
    return {"name": _unescape(measurement)} | {f"tags.{_unescape(key)}": _unescape(value) for key, value in pairs}


def _tags(series: bytes) -> tuple[tuple[str, ...], tuple[str, ...]]:
    document = _series(series.decode()) if _PLAIN_SERIES.fullmatch(series) else {}
    return tuple(document), tuple(document.values())


_known_series, _known_tags = lru_cache(maxsize=2**16)(_series), lru_cache(maxsize=2**16)(_tags)


def _unescape(text: str) -> str:
    return re.sub(r"\\([,= \\])", r"\1", text)


def _value(text: str) -> float | bool | str:
    try:
        return float(text[:-1] if text[-1] in "iu" else text)
    except ValueError:
        if text[0] == '"':
            return re.sub(r'\\(["\\])', r"\1", text[1:-1])
        if text in _BOOLEANS:
            return _BOOLEANS[text]
        raise Unusable("unreadable", f"{quoted(text)} is not a line protocol value") from None
