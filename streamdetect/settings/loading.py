"""Reading the configuration. The command line overrides the environment, which overrides the file."""

import os
import tomllib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from streamdetect.errors import ConfigError
from streamdetect.settings.explaining import explain
from streamdetect.settings.model import Settings

PREFIX = "STREAMDETECT_"

Table = dict[str, Any]


def load_settings(
    path: str | os.PathLike[str] | None = None, *, overrides: Iterable[str] = (), base: Table | None = None
) -> Settings:
    """The settings in the TOML file at `path`, if any, and in `STREAMDETECT_` variables.

    `overrides`, each as in `"input.time=ts"`, come before both, and `base` after.
    """
    sources = {"the saved state": base or {}, str(path): _read_file(Path(path)) if path else {}}
    sources |= {"the environment": environment(), "--set": _merged(map(parse_override, overrides))}
    if not (table := _merged(sources.values())):
        return Settings.model_construct()
    try:
        return Settings.model_validate(table)
    except ValidationError as error:
        raise ConfigError(explain(error, table, sources)) from None


def environment() -> Table:
    """What the environment sets."""
    if not any(name.upper().startswith(PREFIX) for name in os.environ):
        return {}  # pydantic-settings takes a tenth of a second to import
    from streamdetect.settings.environment import read_environment

    return read_environment(PREFIX)


def _read_file(path: Path) -> Table:
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from None
    except UnicodeError:
        raise ConfigError(f"{path}: TOML must be saved in the UTF-8 encoding") from None
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{path}: not valid TOML: {error}") from None
    if isinstance(section := table.get("input"), dict) and isinstance(section.get("avro_schema"), str):
        section["avro_schema"] = path.absolute().parent / section["avro_schema"]
    return table


def parse_override(text: str) -> Table:
    """A line of TOML, where a string needs no quotes."""
    key, _, value = text.partition("=")
    for line in (text, f"{key}='''{value.strip()}'''") if value else ():
        with suppress(tomllib.TOMLDecodeError):
            return tomllib.loads(line)
    raise ConfigError(f"--set {key!r}: write a key and a value, as in --set input.date_order=dmy")


def _merged(tables: Iterable[Table]) -> Table:
    merged: Table = {}
    for table in tables:
        for key, value in table.items():
            both = isinstance(value, dict) and isinstance(merged.get(key), dict)
            merged[key] = _merged([merged[key], value]) if both else value
    return merged
