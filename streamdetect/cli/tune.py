"""`streamdetect tune`: settings chosen from history."""

from pathlib import Path
from typing import Annotated

import typer

from streamdetect.cli.evaluate import TOLERANCE, Column, Tolerance, Windows, load
from streamdetect.cli.options import Config, Files, Overrides, Sensor, check_outputs
from streamdetect.cli.progress import ProgressBar
from streamdetect.cli.terminal import say
from streamdetect.files import replacing


def command(
    files: Files,
    config: Config = None,
    overrides: Overrides = None,
    sensor: Sensor = None,
    windows: Windows = None,
    column: Column = None,
    tolerance: Tolerance = TOLERANCE,
    budget: Annotated[
        str | None,
        typer.Option(
            metavar="N/PERIOD",
            help="Ignore any labels, and set epsilon for this many incidents per sensor.",
            show_default="at most 1/month, where there are no labels",
        ),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Save the configuration here instead of printing it.")
    ] = None,
) -> None:
    """Choose settings from recordings, and write them as a commented configuration that builds on --config."""
    check_outputs([*files, config, windows], [output])

    from streamdetect.evaluation.tuning.budget import USUAL_BUDGET, parse_budget
    from streamdetect.evaluation.tuning.changes import Change, leaves, written
    from streamdetect.evaluation.tuning.tune import tune_by_budget, tune_by_labels
    from streamdetect.settings import load_settings
    from streamdetect.settings.loading import parse_override

    allowed = USUAL_BUDGET if budget is None else parse_budget(budget)
    settings = load_settings(config, overrides=overrides or [])
    dataset, labels, recording = load(files, settings, sensor, windows, column)
    with ProgressBar() as bar:
        if labels and not budget:
            choice = tune_by_labels(dataset, labels, settings, tolerance, bar.show, naive=recording.naive)
        else:
            choice = tune_by_budget(dataset, settings, allowed, bar.show, naive=recording.naive)
    given = [
        Change(path, value, "from --set") for each in overrides or [] for path, value in leaves(parse_override(each))
    ]
    text = written(config.read_text("utf-8-sig") if config else "", [*given, *choice.changes], choice.findings)
    if output:
        with replacing(output, copying=config) as file:  # it may hold credentials
            file.write(text.encode())
        for line in (*choice.findings, "", f"Wrote {output}."):
            say(line)
    else:
        typer.echo(text.encode(), nl=False)
    if unmatched := recording.unmatched_tables():
        say(unmatched)
