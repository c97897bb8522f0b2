"""InfluxDB line protocol. Each line becomes the document that Telegraf's JSON would give for it."""

import re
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


def is_line(text: str) -> bool:
    try:
        return bool(parse(text))
    except Unusable:
        return False


def _series(text: str) -> dict[str, Any]:
    measurement, *tags = _PART.findall(text)
    pairs = (pair for tag in tags for pair in _TAG.findall(tag))
    return {"name": _unescape(measurement)} | {f"tags.{_unescape(key)}": _unescape(value) for key, value in pairs}


_known_series = lru_cache(maxsize=2**16)(_series)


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
