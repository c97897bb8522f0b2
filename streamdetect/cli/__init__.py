"""The command line. Each command is a thin module that imports its heavy machinery only when it runs."""

import pkgutil
import sys
from importlib import import_module

import typer

from streamdetect.errors import StreamdetectError


def main() -> None:
    app = typer.Typer(
        help="Streaming anomaly detection for sensor time series.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    for found in pkgutil.iter_modules(__path__):
        module = import_module(f"{__name__}.{found.name}")
        if hasattr(module, "command"):
            app.command(found.name)(module.command)
    app.callback()(lambda: None)
    try:
        app(prog_name="streamdetect")
    except StreamdetectError as error:
        print(f"streamdetect: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
