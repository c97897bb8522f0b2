"""Options that several commands take, and the checks that go with them."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from streamdetect.errors import ConfigError

Files = Annotated[
    list[Path],
    typer.Argument(
        help="Recordings: CSV, JSON Lines, Parquet, xlsx or line protocol, gzipped or not. `-` is standard input.",
        show_default=False,
    ),
]
Config = Annotated[Path | None, typer.Option("--config", "-c", help="The configuration, in TOML.")]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="One setting, as in --set input.date_order=dmy. May be repeated."),
]
Sensor = Annotated[
    str | None,
    typer.Option(help="The name for a file that has no sensor column; in one that has, the one sensor to read."),
]


def check_outputs(inputs: Iterable[Path | None], outputs: Iterable[Path | None]) -> None:
    """Refuse, before any work is done, outputs that cannot be written or would overwrite an input or each other."""
    taken = {_identity(path): "an input" for path in inputs if path}
    for path in filter(None, outputs):
        if str(path) == "-" or path.is_dir():
            raise ConfigError(f"{path} cannot be an output: give a file's name")
        if path.exists() and not path.is_file():  # a pipe or a device
            continue
        if (identity := _identity(path)) in taken:
            raise ConfigError(f"{path} is {taken[identity]}, and will not be overwritten; give the output another name")
        if not os.access(folder := path.resolve().parent, os.W_OK) or not folder.is_dir():
            raise ConfigError(f"{path} cannot be written: its folder is missing or read-only")
        taken[identity] = "another output"


def _identity(path: Path) -> object:
    """The same for every name of one file, links and redirected standard input included."""
    try:
        status = os.fstat(sys.stdin.fileno()) if str(path) == "-" else path.stat()
    except OSError:
        return path.resolve()
    return status.st_dev, status.st_ino
