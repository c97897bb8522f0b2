"""The command line. Each command is a thin module that imports its heavy machinery only when it runs."""

import sys
from typing import Annotated

import typer

from streamdetect import __version__
from streamdetect.cli import (
    check,
    console,
    demo,
    evaluate,
    export,
    notify,
    publish,
    record,
    replay,
    run,
    seed,
    sensor,
    simulate,
    tune,
    watch,
)
from streamdetect.cli.terminal import say
from streamdetect.errors import StreamdetectError

# In the order in which a newcomer needs them.
COMMANDS = (demo, replay, run, publish, record, watch, notify, console, evaluate, tune, check, simulate, seed, export)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"streamdetect {__version__}")
        raise typer.Exit


def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Those that come before a command."""


def main() -> None:
    app = typer.Typer(
        help="Streaming anomaly detection for sensor time series.",
        callback=_options,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    for module in COMMANDS:
        app.command(module.__name__.rpartition(".")[2])(module.command)
    app.add_typer(sensor.app, name="sensor")
    try:
        app(prog_name="streamdetect")
    except StreamdetectError as error:
        say(f"streamdetect: {error}")
        sys.exit(error.exit_status)
