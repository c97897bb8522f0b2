"""Settings from variables such as `STREAMDETECT_KAFKA__BOOTSTRAP_SERVERS`."""

import json
from contextlib import suppress
from typing import Any

from pydantic import create_model
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict

from streamdetect.errors import ConfigError
from streamdetect.settings.explaining import sections
from streamdetect.settings.model import Settings


class _Variables(BaseSettings):
    # Values stay text, for `Settings` to validate: a password of digits is not a number.
    model_config = SettingsConfigDict(env_nested_delimiter="__", env_ignore_empty=True, enable_decoding=False)


def read_environment(prefix: str) -> dict[str, Any]:
    variables = EnvSettingsSource(_Variables, env_prefix=prefix).env_vars
    names = {name.removeprefix(prefix.lower()) for name in variables if name.startswith(prefix.lower())}
    for section, keys in sections().items():
        for key in sorted(key for key in keys if f"{section}_{key}" in names):
            raise ConfigError(f"write {prefix}{section.upper()}__{key.upper()}, with two underscores after the section")
    # A misspelt section is read too, so that it is refused. Other variables, such as Kubernetes's, are not ours.
    tables = {name.partition("__")[0] for name in names if "__" in name and name[0].isalpha()}
    unknown: dict[str, Any] = {name: {} for name in tables if name not in Settings.model_fields}
    fields: dict[str, Any] = dict.fromkeys(tables - set(unknown), (dict[str, Any], None))
    found = EnvSettingsSource(create_model("Variables", __base__=_Variables, **fields), env_prefix=prefix)()
    return {name: _decoded(value) for name, value in found.items()} | unknown


def _decoded(value: Any) -> Any:
    """Lists and tables are written as JSON."""
    if isinstance(value, dict):
        return {key: _decoded(inner) for key, inner in value.items()}
    if isinstance(value, str) and value.startswith(("[", "{")):
        with suppress(ValueError):
            return json.loads(value)
    return value
