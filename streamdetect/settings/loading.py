"""Reading the configuration from a TOML file and the environment."""

import os
import tomllib
from pathlib import Path

from pydantic import ValidationError

from streamdetect.errors import ConfigError
from streamdetect.settings.model import Settings


def load_settings(path: str | os.PathLike[str] | None = None) -> Settings:
    """The settings in the file at `path`, if any."""
    try:
        return Settings.model_validate(tomllib.loads(Path(path).read_text("utf-8-sig")) if path else {})
    except (OSError, UnicodeError, tomllib.TOMLDecodeError, ValidationError) as error:
        raise ConfigError(f"{path}: {error}") from None
