"""`streamdetect demo`: the detector on a simulated plant."""

from pathlib import Path
from typing import Annotated

import typer

from streamdetect.cli.options import check_outputs
from streamdetect.cli.simulate import Seed
from streamdetect.cli.terminal import AlertPrinter, say, show_notices


def command(
    report: Annotated[Path, typer.Option(help="Where to save the report.")] = Path("demo-report.html"),
    seed: Seed = 0,
    live: Annotated[bool, typer.Option("--live", help="Keep the plant running, and show it in the console.")] = False,
) -> None:
    """Simulate a small plant with faults of every kind, detect them, print the incidents and write a report."""
    show_notices()
    if live:
        _run_live(seed)
        return
    check_outputs([], [report])

    from streamdetect.detector import Detector
    from streamdetect.formats.frames import frame_readings
    from streamdetect.report import Mark, Report
    from streamdetect.simulate import plant_settings, simulate

    plant, settings = simulate(seed=seed), plant_settings()
    sensors = plant.readings["sensor"].n_unique()
    say(f"Simulated three weeks of {sensors} sensors: {len(plant.readings):,} readings, {len(plant.faults)} faults.")
    detector, page, alerts = Detector(settings), Report(settings), []
    readings = frame_readings(plant.readings.drop("label"), settings)
    for outcome in (detector.process(readings, scores=True), detector.flush(scores=True)):
        page.add(outcome)
        alerts += outcome.alerts
    AlertPrinter().print(alerts)

    say()
    marks = []
    for fault in plant.faults:
        verdict = "MISSED"
        if alert := fault.first_alert(alerts):
            minutes = (alert.time - fault.start).total_seconds() / 60
            verdict = f"found {f'after {minutes:.0f} min' if minutes else 'at once'}, as {alert.kind}"
        say(f"  {fault.sensor:<12}{fault.kind:<14}{fault.story:<50}{verdict}")
        story = f"injected fault: {fault.story}"
        marks.append(Mark("found" if alert else "missed", fault.sensor, fault.start, fault.end, story))
    explained = {alert.incident for alert in alerts if any(fault.explains(alert) for fault in plant.faults)}
    others = len({alert.incident for alert in alerts} - explained)
    found = f"{sum(mark.kind == 'found' for mark in marks)} of {len(marks)}"
    page.write(report, detector, title="A simulated plant", marks=marks, figures={"injected faults found": found})
    say()
    say(f"Found {found} injected faults, with {others} other {'incident' if others == 1 else 'incidents'}.")
    say(f"Report: {report.absolute()}")


def _run_live(seed: int) -> None:
    from streamdetect.detector import Detector
    from streamdetect.live import Watch
    from streamdetect.live.plant import SPEED, running_plant
    from streamdetect.settings import load_settings
    from streamdetect.simulate import plant_settings

    # Only this section: simulated faults must not go to the real destinations in the environment.
    settings, printer = plant_settings().model_copy(update={"console": load_settings().console}), AlertPrinter()
    with Watch(Detector(settings), "A simulated plant", console=True) as watch:
        say(f"The plant runs at {SPEED} times real time. Ctrl-C stops it.")
        for outcome in watch.run(running_plant(settings, seed)):
            printer.print(outcome.alerts)
