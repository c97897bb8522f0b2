"""Changes to a configuration: tried out as settings, and written down with their reasons."""

from collections.abc import Iterable, Iterator, Mapping, MutableMapping, Sequence
from typing import Any, NamedTuple

import tomlkit
from tomlkit.items import InlineTable

from streamdetect.settings import Settings


class Change(NamedTuple):
    path: tuple[str, ...]
    value: Any
    reason: str = ""


class Choice(NamedTuple):
    changes: list[Change]
    findings: list[str]
    """A sentence for each setting that was looked at."""

    def then(self, other: Choice) -> Choice:
        return Choice(self.changes + other.changes, self.findings + other.findings)


def changed(settings: Settings, changes: Iterable[Change]) -> Settings:
    """The settings of detection alone, with these changes."""
    table = settings.detection()
    for change in changes:
        _put(table, change.path, change.value)
    return Settings.model_validate(table)


def written(original: str, changes: Iterable[Change], heading: Sequence[str]) -> str:
    """The TOML text `original`, comments and all, with these changes and under this heading."""
    document = tomlkit.parse(original)
    for change in changes:
        _put(document, change.path, tomlkit.item(change.value), change.reason)
    return (
        "".join(f"# {_one_line(line)}".rstrip() + "\n" for line in heading)
        + "\n"
        + tomlkit.dumps(document).lstrip("\n")
    )


def leaves(table: Mapping[str, Any], path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Each value in nested tables, with the keys that lead to it."""
    for key, value in table.items():
        yield from leaves(value, (*path, key)) if isinstance(value, dict) else [((*path, key), value)]


def _one_line(text: str) -> str:
    """Reasons hold users' names, which must not end their comment."""
    return "".join(each if each.isprintable() else " " for each in text)


def _put(table: MutableMapping[str, Any], path: tuple[str, ...], value: Any, comment: str = "") -> None:
    while len(path) > 1 and path[0] in table:
        table, path = table[path[0]], path[1:]
    if comment and not isinstance(table, InlineTable):
        value.comment(_one_line(comment))
    # New tables go in whole: tomlkit loses what is added later to one whose siblings are scattered over the file.
    for key in path[:0:-1]:
        value = {key: value}
    table[path[0]] = value
