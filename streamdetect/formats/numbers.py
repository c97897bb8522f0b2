"""Numbers that are written as text, in a message or in a cell."""

import re
from math import nan

from streamdetect.formats.reasons import quoted

_GROUPED = r"[1-9]\d{0,2}(?:[%s' ]\d{3})+"
# For each decimal mark, a number with or without thousands marks.
_SPELLING = {
    mark: re.compile(rf"[-+]?(?:\d*|{_GROUPED % other})(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?", re.ASCII)
    for mark, other in (".,", ",.")
}
_PLAINLY = {".": str.maketrans("", "", ",' "), ",": str.maketrans(",", ".", ".' ")}
_BOOLEANS = {"true": 1.0, "false": 0.0}


def number_in(text: str, mark: str | None = None) -> float:
    """The number, or NaN. Where the decimal `mark` is not known, a comma is read only if the text shows what it is."""
    if not text or "_" in text:
        return nan
    if text[0].isalpha():
        return _BOOLEANS.get(text.lower(), nan)
    if not mark and "," in text:
        mark = shown_mark(text.strip())
    if mark and _SPELLING[mark].fullmatch(text := text.strip()):
        text = text.translate(_PLAINLY[mark])
    try:
        return float(text)
    except ValueError:
        return nan


def marks_for(text: str) -> str:
    """The decimal marks with which the text is a number."""
    return "".join(mark for mark, spelling in _SPELLING.items() if spelling.fullmatch(text))


def shown_mark(text: str) -> str | None:
    """The decimal mark, if only one fits. Points alone show nothing: 10.100.200.250 is an address."""
    marks = marks_for(text)
    return marks if marks == "." or (marks == "," and "," in text) else None


def is_doubtful(text: str) -> bool:
    return "," in text and len(marks_for(text.strip())) == 2


def doubt(text: str, place: str) -> str:
    return f"{quoted(text)} in {place} may have a decimal comma or a thousands comma"


def label_of(cell: object) -> float:
    """A label as a number: words for "normal" are 0 and other words 1."""
    text = str(cell).strip().casefold()
    if (number := number_in(text)) == number:
        return number
    return float(text not in ("", "nan", "none", "null", "no", "normal", "ok", "good", "healthy"))
