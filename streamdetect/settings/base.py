"""What every section of the configuration shares."""

import difflib
import re
from datetime import timedelta
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, PlainSerializer, model_validator

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3_600, "d": 86_400, "w": 604_800}
_PART = re.compile(r"(\d+(?:\.\d+)?)\s*(ms|s|m|h|d|w)\s*")
_LONGEST = timedelta(days=36_500)


class Section(BaseModel):
    """An immutable table of settings that refuses unknown keys. A field's docstring is its entry in the manual."""

    # Schemas are built on first use: a replay should not pay for validating Kafka's settings.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _suggest_nearest_key(cls, table: Any) -> Any:
        for key in table if isinstance(table, dict) else ():
            if key not in cls.model_fields:
                nearest = difflib.get_close_matches(str(key).lower(), cls.model_fields, n=1, cutoff=0)
                raise ValueError(f"unknown key {key!r}" + "".join(f"; did you mean {name!r}?" for name in nearest))
        return table


def parse_duration(text: object) -> timedelta:
    """`"90s"`, `"5m"` or `"1h 30m"` as a length of time."""
    if isinstance(text, timedelta):
        return text
    if not isinstance(text, str) or not text.strip() or _PART.sub("", text.strip()):
        raise ValueError(f'{text!r} is not a duration; write a number and a unit (ms, s, m, h, d, w), as in "5m"')
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in _PART.findall(text))
    if seconds > _LONGEST.total_seconds():
        raise ValueError(f"{text!r} is longer than 100 years")
    return timedelta(seconds=seconds)


def format_duration(length: timedelta) -> str:
    """The shortest text that `parse_duration` reads back as `length`."""
    for unit in ("d", "h", "m", "s"):
        count, rest = divmod(length, timedelta(seconds=_SECONDS[unit]))
        if count and not rest:
            return f"{count}{unit}"
    return f"{length.total_seconds():f}".rstrip("0").rstrip(".") + "s"


Duration = Annotated[timedelta, BeforeValidator(parse_duration), PlainSerializer(format_duration, when_used="json")]
