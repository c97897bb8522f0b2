"""Settings in words: what is wrong with them, and how keys and values are written in TOML."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from pydantic import ValidationError

from streamdetect.settings.model import Settings


def sections() -> dict[str, Collection[str]]:
    """The keys of each section that has fixed ones."""
    fields = {name: getattr(field.annotation, "model_fields", None) for name, field in Settings.model_fields.items()}
    return {name: keys for name, keys in fields.items() if keys}


def explain(error: ValidationError, table: dict[str, Any], sources: Mapping[str, dict[str, Any]]) -> str:
    """One line on the first fault: where it was written, its key, and what is wrong. No value is repeated."""
    faults = []
    for each in error.errors(include_input=False):
        path = _within(table, each["loc"])
        message = each["msg"].removeprefix("Value error, ").replace("Input should", "should").replace("tuple", "list")
        if each["type"] == "missing":
            message = "needs more items" if isinstance(each["loc"][-1], int) else f"needs {each['loc'][-1]}"
        faults.append((path, message))
    # Where a setting has several forms, each complains. The one that got furthest was meant.
    related = [fault for fault in faults if fault[0][: len(faults[0][0])] == faults[0][0]]
    path = max((path for path, _ in related), key=len)
    messages = list(dict.fromkeys(message for where, message in related if where == path))
    specific = [message for message in messages if message.startswith(("unknown key", "needs", "size", "'"))]
    first, *others = specific or [each for each in messages if "or instance of" not in each] or ["should be a table"]
    message = " or ".join([first, *(other.removeprefix("should be ") for other in others)])

    culprit = path
    if unknown := re.match(r"unknown key '(\w+)'", message):
        culprit = (*path, unknown[1])
        home = next((name for name, keys in sections().items() if unknown[1] in keys), None)
        message = f"{unknown[0]}; it belongs under [{home}]" if home else message
    source = max(
        reversed(list(sources)), key=lambda name: len(_within(sources[name], culprit)) if sources[name] else -1
    )
    return ": ".join(filter(None, (source, dotted(path), message)))


def dotted(path: Iterable[str | int]) -> str:
    import tomlkit  # only here: every command loads this module, and few of them write TOML

    keys = (f"[{key}]" if isinstance(key, int) else f".{tomlkit.key(key).as_string()}" for key in path)
    return "".join(keys).removeprefix(".")


def as_toml(value: Any) -> str:
    """A value from `model_dump(mode="json")`, on one line."""
    import tomlkit

    if value is None:
        return "not set"
    line = tomlkit.array()  # what stands in an array is written inline
    line.append(_without_unset(value))
    return line.as_string()[1:-1]


def _without_unset(value: Any) -> Any:
    """TOML has no null."""
    if isinstance(value, dict):
        return {key: _without_unset(inner) for key, inner in value.items() if inner is not None}
    return value


def _within(table: Any, location: Iterable[str | int]) -> tuple[str | int, ...]:
    """The parts of a location that the user wrote, without the names that pydantic gives to a setting's forms."""
    path = []
    for key in location:
        if key in (table if isinstance(table, dict) else range(len(table)) if isinstance(table, list) else ()):
            path.append(key)
            table = table[key]
    return tuple(path)
