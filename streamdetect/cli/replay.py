"""`streamdetect replay`: the detector on recordings."""

import gc
import os
import sys
from concurrent.futures import wait
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamdetect.cli.options import Config, Files, Overrides, Sensor, check_outputs
from streamdetect.cli.progress import ProgressBar
from streamdetect.cli.terminal import AlertPrinter, first_and_more, json_lines, say, say_choices, show_notices
from streamdetect.errors import ConfigError, StreamdetectError
from streamdetect.files import replacing

if TYPE_CHECKING:
    from streamdetect.alerts import Alert
    from streamdetect.detector import Detector, Outcome
    from streamdetect.formats.arrivals import Arrivals
    from streamdetect.formats.recordings import Recording
    from streamdetect.live import Watch
    from streamdetect.settings import Settings


def command(
    files: Files,
    config: Config = None,
    overrides: Overrides = None,
    sensor: Sensor = None,
    as_arrived: Annotated[
        bool, typer.Option("--as-arrived", help="Keep the files' order, and apply the live rules for late readings.")
    ] = False,
    alerts: Annotated[Path | None, typer.Option(help="Also save the alerts, as JSON Lines.")] = None,
    scores: Annotated[Path | None, typer.Option(help="Save probabilities and bands, as .csv or .parquet.")] = None,
    report: Annotated[Path | None, typer.Option(help="Save a report, as one HTML file.")] = None,
    summary: Annotated[Path | None, typer.Option(help="Save counts and each sensor's status, as JSON.")] = None,
    save_state: Annotated[Path | None, typer.Option(help="Save what was learned, to continue from.")] = None,
    load_state: Annotated[Path | None, typer.Option(help="Continue from a saved state.")] = None,
    follow: Annotated[
        bool, typer.Option("--follow", help="Judge standard input, or a growing file, as it arrives, and use notify.")
    ] = False,
    console: Annotated[bool, typer.Option("--console", help="With --follow, serve the live page.")] = False,
) -> None:
    """Run the detector on recordings, in time order. Alerts go to standard output."""
    if follow and len(files) > 1:
        raise ConfigError("--follow takes one file, or - for standard input")
    if console and not follow:
        raise ConfigError("--console needs --follow; to look at a recording, use --report")
    if follow and load_state and load_state == save_state and not load_state.exists():
        load_state = None  # a service's first start
    check_outputs([*files, config, load_state], [alerts, scores, report, summary])
    check_outputs([*files, config], [alerts, scores, report, summary, save_state])  # a state may replace its forerunner
    show_notices()
    gc.disable()  # until `_ready`: imports make many objects and no garbage
    settings, saved = _settings_and_state(config, overrides or [], load_state)

    import msgspec

    from streamdetect.formats.recordings import Recording
    from streamdetect.settings.drivers import has_drivers

    title, watch, wants_scores = first_and_more([path.name for path in files]), None, bool(scores or report)
    recording: Recording | Arrivals
    if follow:
        detector, recording, watch = _watching(files[0], settings, saved, sensor, console, save_state)
        outcomes = watch.run(recording.batches(), scores=wants_scores)
    else:
        recording = Recording(files, settings, sensor=sensor, as_arrived=as_arrived)
        detector, early = _ready(recording, settings, saved, wants_scores)
        say_choices(recording)
        if has_drivers(settings):
            recording.check_drivers({name: each.channels for name, each in saved.sensors().items()} if saved else {})

        from streamdetect.replay import replay

        # Held readings stay held in a saved state, so that a continued run equals an unbroken one.
        outcomes = replay(recording, detector, scores=wants_scores, flush=not save_state, early=early)

    from streamdetect.replay.hints import sampled_proposals
    from streamdetect.replay.scores import writing_scores
    from streamdetect.replay.summary import Summary

    closing, printer, page = Summary(recording, detector, continued=saved is not None), AlertPrinter(), None
    if report:
        from streamdetect.detector import Outcome
        from streamdetect.report import Report

        page = Report(settings)
        page.add(Outcome(detector.open_alerts() if saved else []))
    try:
        # No output takes the place of an older file until all of them are complete.
        with (
            watch or ExitStack(),
            ExitStack() as outputs,
            ProgressBar(wanted=not follow) as bar,
            ExitStack() as writers,
        ):
            alert_file, score_file, summary_file, state_file = (
                outputs.enter_context(replacing(path)) if path else None
                for path in (None if follow else alerts, scores, summary, None if follow else save_state)
            )
            if follow and alerts:
                alert_file = outputs.enter_context(alerts.open("ab", buffering=0))
            parquet = bool(scores and scores.suffix.lower() in (".parquet", ".pq"))
            add_scores = writers.enter_context(writing_scores(score_file, parquet=parquet)) if score_file else None
            wanted = (alerts, scores, report, summary, save_state, console, follow and settings.notify.anywhere)
            for outcome in outcomes:
                if isinstance(recording, Recording):
                    bar.show("Replaying", recording.cells_given, recording.cells)
                closing.add(outcome)
                if not _print(printer, outcome.alerts, bar) and not any(wanted):
                    return
                if alert_file:
                    alert_file.write(json_lines(outcome.alerts))
                if add_scores and outcome.scores:
                    add_scores(outcome.scores)
                if page:
                    page.add(outcome)
            bar.show("Finishing", 1, 1)
            writers.close()
            data = closing.data(sampled_proposals(recording, settings) if isinstance(recording, Recording) else ())
            if summary_file:
                summary_file.write(msgspec.json.format(msgspec.json.encode(data)) + b"\n")
            if state_file:
                state_file.write(detector.to_bytes())
            if page and report:
                page.write(report, detector, title=title, recording=recording)
    except OSError as error:
        raise StreamdetectError(f"an output could not be written: {error}") from None
    for line in closing.lines(data):
        say(line)


def _settings_and_state(
    config: Path | None, overrides: list[str], state: Path | None
) -> tuple[Settings, Detector | None]:
    """Without a configuration, a saved state goes on with the settings that it was saved with."""
    from streamdetect.settings import load_settings

    if not state:
        return load_settings(config, overrides=overrides), None
    from streamdetect.detector import Detector
    from streamdetect.detector.reconfiguring import restart_notice

    detector = Detector.load(state)
    settings = load_settings(config, overrides=overrides, base=None if config else detector.settings.detection())
    if restarted := detector.reconfigure(settings):
        say(restart_notice(restarted))
    return settings, detector


def _watching(
    file: Path, settings: Settings, saved: Detector | None, sensor: str | None, console: bool, state: Path | None
) -> tuple[Detector, Arrivals, Watch]:
    from streamdetect.detector import Detector
    from streamdetect.formats.arrivals import Arrivals
    from streamdetect.formats.tail import grows
    from streamdetect.live import Watch
    from streamdetect.service.logs import start_logging

    gc.enable()
    start_logging(settings.operations)
    detector, arrivals = saved or Detector(settings), Arrivals(str(file), settings, sensor)
    source = "stdin" if str(file) == "-" else file.name
    watch = Watch(detector, source, console=console, state=state, account=arrivals, caught_up=not grows(str(file)))
    return detector, arrivals, watch


def _ready(
    recording: Recording, settings: Settings, saved: Detector | None, scores: bool
) -> tuple[Detector, list[Outcome]]:
    """Read the files on one core, while Numba loads and detection starts on the other."""
    from streamdetect.formats.ahead import in_background

    sys.setswitchinterval(1e-4)  # or the reader would wait on the imports after each of its many short calls
    loaded = in_background(recording.load)
    from streamdetect.detector import Detector, compile_core
    from streamdetect.replay.head_start import HeadStart

    if not loaded.done() or not loaded.exception():
        compile_core()
    gc.freeze()
    gc.enable()
    # A saved state could not be had back after a wrong start, and scores are too large to keep waiting.
    early = None if saved or scores or loaded.done() else HeadStart(recording, Detector(settings))
    with ProgressBar() as bar:
        while wait([loaded], timeout=0 if early and early.step() else 0.02).not_done:
            bar.show(f"Reading, {recording.rows:,} rows so far")
    loaded.result()
    return (early.detector, early.outcomes) if early and early.holds() else (saved or Detector(settings), [])


def _print(printer: AlertPrinter, alerts: list[Alert], bar: ProgressBar) -> bool:
    """False when the reader has just gone, as `head` does once it has seen enough."""
    try:
        if alerts:
            with bar.hidden():
                printer.print(alerts)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return False
    return True
