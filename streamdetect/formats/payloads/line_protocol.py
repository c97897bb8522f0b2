"""InfluxDB line protocol. Each line becomes the document that Telegraf's JSON would give for it."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import repeat
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from streamdetect.formats.payloads.columns import Alike, Coded, Columns, Places, coded, groups, picked, sizes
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
    messages = list(map(bytes.removesuffix, messages, repeat(b"\n")))
    lines = _plain_lines(messages)
    while lines.any():
        cells = b"\n".join(picked(messages, np.flatnonzero(lines))).split()
        if len(cells) != 3 * lines.sum():
            return []
        origins, found = np.repeat(np.arange(len(lines)), lines), []
        series, all_fields, all_times = coded(cells[::3]), cells[1::3], cells[2::3]
        names, tags = zip(*map(_known_tags if sizes(series.values).max() < 500 else _tags, series.values), strict=True)
        for rows in groups(coded(names).codes[series.codes] * len(origins) + _kinds(all_fields)):
            own = names[series.codes[rows[0]]]
            if own and (values := _plain_fields(picked(all_fields, rows), picked(all_times, rows))):
                used = np.flatnonzero(np.bincount(series.codes[rows]))
                codes = used.searchsorted(series.codes[rows]) if len(used) < len(tags) else series.codes[rows]
                named = zip(own, zip(*picked(tags, used), strict=True), strict=True)
                found.append(
                    Alike("", {name: Coded(each, codes) for name, each in named} | values, origins[rows], rows)
                )
            else:
                lines[origins[rows]] = 0  # a message is read whole or not at all
        if all(lines[each.origins].all() for each in found):
            return found
    return []


def _plain_lines(messages: Sequence[bytes]) -> Places:
    """How many lines each message has, or 0 unless they all look plain."""
    if b"\n".join(messages).translate(None, _IN_WORDS) + b"\n" == b"  \n" * len(messages):
        return np.ones(len(messages), np.int64)
    skeletons = coded(list(map(bytes.translate, messages, repeat(None), repeat(_IN_WORDS))))
    counts = [each.count(b"  ") * bool(_PLAIN_SKELETON.fullmatch(each)) for each in skeletons.values]
    return np.array(counts)[skeletons.codes]


def _kinds(fields: Sequence[bytes]) -> Places | int:
    """A code that is equal for lines whose fields differ in nothing but numbers."""
    keys = b" ".join(fields).translate(None, _IN_NUMBERS) + b" "
    first = keys[: keys.index(b" ") + 1]
    return (
        0
        if len(keys) == len(first) * len(fields) and keys == first * len(fields)
        else coded(keys[:-1].split(b" ")).codes
    )


def _plain_fields(lines: Sequence[bytes], times: Sequence[bytes]) -> Columns:
    """Of lines that differ in nothing but numbers. Nothing, unless they are plain and all have the same keys."""
    if not _PLAIN_FIELDS.fullmatch(lines[0]):
        return {}
    cells = b",".join(lines).replace(b"=", b",").split(b",")
    step = len(cells) // len(lines)
    found: Columns = {}
    try:
        for place in range(0, step, 2):
            keys, values = cells[place::step], b",".join(cells[place + 1 :: step]) + b","
            if keys.count(keys[0]) != len(keys):
                return {}
            if (suffix := cells[place + 1][-1:]) in b"iu":
                values = values.replace(suffix + b",", b",")
            found[f"fields.{keys[0].decode()}"] = _numbers(values[:-1], len(lines), float)
        return found | {"timestamp": _numbers(b",".join(times), len(lines), int)}
    except (ValueError, OverflowError):
        return {}


def _numbers(texts: bytes, count: int, kind: Any) -> NDArray[Any]:
    """Raises unless all are spelled as JSON spells them, which msgspec reads far faster than `float` does."""
    if len(numbers := msgspec.json.decode(b"[%b]" % texts, type=list[kind])) != count:
        raise ValueError
    return np.fromiter(numbers, kind, count)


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
