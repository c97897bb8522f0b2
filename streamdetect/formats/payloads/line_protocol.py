"""InfluxDB line protocol. Each line becomes the document that Telegraf's JSON would give for it."""

import re
from functools import lru_cache
from typing import Any

from streamdetect.formats.reasons import Unusable, quoted

# Possessive repeats keep matching linear in the length of any line.
_KEY = r"(?:[^\\,= \n]++|\\.)++"
_SERIES = rf"(?:[^\\, \n]++|\\.)++(?:,{_KEY}=(?:[^\\, \n]++|\\.)++)*+"
_VALUE = r'"(?:[^\\"]++|\\[\s\S])*+"|[^, "\r\n]++'
_LINE = re.compile(
    rf"(?P<series>{_SERIES}) ++(?P<fields>{_KEY}=(?:{_VALUE})(?:,{_KEY}=(?:{_VALUE}))*+)"
    r"(?: ++(?P<time>-?\d{1,19}))?[ \r]*+(?:\n|\Z)"
)
_BETWEEN = re.compile(r"(?:\s++|#[^\n]*+)*+")
_FIELD = re.compile(rf"({_KEY})=({_VALUE})")
_PART = re.compile(r"(?:[^\\,]++|\\.)++")
_NUMBER = re.compile(r"[+-]?+(?:\d++[iu]|(?:\d++\.?+\d*+|\.\d++)(?:[eE][+-]?+\d++)?+)")
_BOOLEANS = dict.fromkeys(("t", "T", "true", "True", "TRUE"), True)
_BOOLEANS |= dict.fromkeys(("f", "F", "false", "False", "FALSE"), False)


def parse(text: str) -> list[dict[str, Any]]:
    documents = []
    position = _skip(text, 0)
    while position < len(text):
        line = _LINE.match(text, position)
        if not line:
            raise Unusable("unreadable", f"{quoted(text[position : position + 80])} is neither JSON nor line protocol")
        document = dict(_series(line["series"]) if line.end("series") - position < 500 else _split(line["series"]))
        for key, value in _FIELD.findall(line["fields"]):
            document[f"fields.{_unescape(key)}"] = _value(value)
        document["timestamp"] = int(line["time"]) if line["time"] else None
        documents.append(document)
        position = _skip(text, line.end())
    return documents


def is_line(text: str) -> bool:
    try:
        return bool(parse(text))
    except Unusable:
        return False


def _skip(text: str, position: int) -> int:
    between = _BETWEEN.match(text, position)
    return between.end() if between else position


def _split(series: str) -> dict[str, Any]:
    measurement, *tags = _PART.findall(series)
    document = {"name": _unescape(measurement)}
    for tag in tags:
        key = re.match(_KEY, tag)
        assert key
        document[f"tags.{_unescape(key[0])}"] = _unescape(tag[key.end() + 1 :])
    return document


_series = lru_cache(maxsize=2**16)(_split)


def _unescape(text: str) -> str:
    return re.sub(r"\\([,= \\])", r"\1", text) if "\\" in text else text


def _value(text: str) -> float | bool | str:
    if _NUMBER.fullmatch(text):
        return float(text.rstrip("iu"))
    if text[0] == '"':
        return re.sub(r'\\(["\\])', r"\1", text[1:-1])
    if text in _BOOLEANS:
        return _BOOLEANS[text]
    raise Unusable("unreadable", f"{quoted(text)} is not a line protocol value")
