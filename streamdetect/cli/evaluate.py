"""`streamdetect evaluate`: alerts scored against labels."""

import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamdetect.cli.options import Config, Files, Overrides, Sensor, check_outputs
from streamdetect.cli.progress import ProgressBar
from streamdetect.cli.terminal import first_and_more, plain, say, say_choices, show_notices
from streamdetect.errors import ConfigError, InputError

if TYPE_CHECKING:
    from streamdetect.evaluation.dataset import Dataset
    from streamdetect.evaluation.labels import Labels
    from streamdetect.formats.recordings import Recording
    from streamdetect.settings import Settings

Windows = Annotated[
    Path | None, typer.Option("--labels", help="A CSV or JSON file of abnormal windows: start, end, sensor.")
]
Column = Annotated[
    str | None, typer.Option("--label-column", help="The column of labels, if it is not called label or anomaly.")
]
Tolerance = Annotated[
    int, typer.Option(min=0, max=10**9, help="An alert within this many readings of an event finds it.")
]
TOLERANCE = 10


def command(
    files: Files,
    config: Config = None,
    overrides: Overrides = None,
    sensor: Sensor = None,
    windows: Windows = None,
    column: Column = None,
    tolerance: Tolerance = TOLERANCE,
    warm_up: Annotated[
        int | None,
        typer.Option(min=0, help="Readings of each sensor not to score.", show_default="15%, at most 750"),
    ] = None,
    compare: Annotated[
        bool, typer.Option("--compare", help="Add River's detectors and a blind baseline. Needs the river extra.")
    ] = False,
    mistakes: Annotated[int, typer.Option(min=0, help="How many misses and false alerts the table lists.")] = 20,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with every mistake, not tables.")] = False,
    report: Annotated[Path | None, typer.Option(help="Save a report with the labels, as one HTML file.")] = None,
) -> None:
    """Score the detector's alerts against labels, and explain each miss and false alert."""
    check_outputs([*files, config, windows], [report])
    if compare and not find_spec("river"):
        raise ConfigError("--compare needs River: pip install 'streamdetect[river]'")

    import msgspec

    from streamdetect.detector import Detector, Outcome
    from streamdetect.evaluation.evaluate import evaluate
    from streamdetect.evaluation.text import evaluation_lines, headline
    from streamdetect.evaluation.truth import Truth
    from streamdetect.report import Report
    from streamdetect.report.labelled import marks_of, series_ends
    from streamdetect.settings import load_settings

    settings = load_settings(config, overrides=overrides or [])
    dataset, labels, recording = load(files, settings, sensor, windows, column)
    if labels is None:
        raise InputError("there are no labels: name their column with --label-column, or give windows with --labels")
    truth, detector, page = Truth(dataset, labels, tolerance, warm_up), Detector(settings), Report(settings)
    if not truth.scored.any():
        raise InputError("no reading is left to score after the warm-up; lower --warm-up")

    ends, alerts = series_ends(truth), []

    def outcomes() -> Iterator[Outcome]:
        for outcome in dataset.run(detector, scores=True):
            if report:
                shown = [a for a in outcome.alerts if a.kind != "silent" or a.started != ends.get(a.sensor)]
                alerts.extend(shown)
                page.add(Outcome(shown, scores=outcome.scores))
            yield outcome

    with ProgressBar() as bar:
        result = evaluate(truth, outcomes(), settings, compare=compare, tell=bar.show)
        if report:
            marks = list(marks_of(truth, result, alerts))
            title = first_and_more([path.name for path in files])
            page.write(report, detector, title=title, marks=marks, figures=headline(result), recording=recording)
    for reason, count in detector.rejected.items():
        say(f"The detector rejected {count:,} readings as {reason}.")
    if as_json:
        sys.stdout.buffer.write(msgspec.json.format(msgspec.json.encode(result)) + b"\n")
    else:
        typer.echo("\n".join(map(plain, evaluation_lines(result, mistakes))))
    if unmatched := recording.unmatched_tables():
        say(unmatched)


def load(
    files: list[Path], settings: Settings, sensor: str | None, windows: Path | None, column: str | None
) -> tuple[Dataset, Labels | None, Recording]:
    """The readings, any labels, and their files. Says what was chosen and what was left out."""
    from streamdetect.evaluation.dataset import Dataset
    from streamdetect.evaluation.labels import from_column, from_windows
    from streamdetect.evaluation.windows import read_windows
    from streamdetect.formats.recordings import Recording

    show_notices()
    recording = Recording(files, settings, sensor=sensor, label=column)
    recording.check_drivers()
    dataset, labels = Dataset(list(recording.batches())), None
    if windows:
        labels = from_windows(dataset, read_windows(windows, dataset.names, settings))
    elif (labelled := recording.labels()) is not None:
        labels = from_column(dataset, labelled)
    rejected = [
        f"Left out {count:,} rows, such as {recording.examples[why]}" for why, count in recording.rejected.items()
    ]
    say_choices(recording)
    for line in (*rejected, *(labels.notes if labels else ())):
        say(line)
    return dataset, labels, recording
