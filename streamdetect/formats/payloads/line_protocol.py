"""InfluxDB line protocol. Each line becomes the document that Telegraf's JSON would give for it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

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
_PLAIN_TIMES = re.compile(rb"(?:\d{1,19}\n? )++")
_IN_NUMBERS, _BRACE = b"0123456789.+-e", ord("{")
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


def columns(messages: Sequence[bytes | None], longest: int) -> Iterator[tuple[dict[str, Sequence[Any]], list[int]]]:
    """The fast path: what `parse` would give, by field, for groups of alike messages that are one plain line each."""
    alike: dict[tuple[tuple[str, ...], bytes], list[Any]] = defaultdict(list)
    for origin, message in enumerate(messages):
        if message and message[0] != _BRACE and len(message) <= longest and len(parts := message.split(b" ", 3)) == 3:
            series, fields, time = parts
            names, tags = (_known_tags if len(series) < 500 else _tags)(series)
            alike[names, fields.translate(None, _IN_NUMBERS)] += origin, tags, fields, time
    for (names, _), group in alike.items():
        origins, series_tags, lines, times = (group[part::4] for part in range(4))
        if names and _PLAIN_TIMES.fullmatch(b" ".join(times) + b" ") and (values := _plain_fields(lines)):
            found = dict(zip(names, zip(*series_tags, strict=True), strict=True)) | values
            yield found | {"timestamp": list(map(int, times))}, origins


def _plain_fields(lines: Sequence[bytes]) -> dict[str, Sequence[Any]]:
    """Of lines that differ in nothing but numbers. Nothing, unless they are plain and all have the same keys."""
    if not _PLAIN_FIELDS.fullmatch(lines[0]):
        return {}
    cells = b",".join(lines).replace(b"=", b",").split(b",")
    step = len(cells) // len(lines)
    found: dict[str, Sequence[Any]] = {}
    for place in range(0, step, 2):
        keys, values = cells[place::step], cells[place + 1 :: step]
        if keys.count(keys[0]) != len(keys):
            return {}
        if values[0].endswith((b"i", b"u")):
            values = [value.removesuffix(values[0][-1:]) for value in values]
        try:
            found[f"fields.{keys[0].decode()}"] = list(map(float, values))
        except ValueError:
            return {}
    return found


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
