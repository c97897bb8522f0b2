"""What the report, `evaluate` and `tune` cost, in CPU time and beside plain detection of the same readings."""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.timing import cpu_seconds
from benchmarks.workload import fleet
from streamdetect import Detector, Settings
from streamdetect.detector import compile_core
from streamdetect.evaluation.dataset import Dataset
from streamdetect.evaluation.evaluate import evaluate
from streamdetect.evaluation.labels import Labels
from streamdetect.evaluation.text import aligned
from streamdetect.evaluation.truth import Truth
from streamdetect.evaluation.tuning.budget import Budget
from streamdetect.evaluation.tuning.tune import tune_by_budget, tune_by_labels
from streamdetect.formats.frames import frame_readings
from streamdetect.report import Report

SHAPES = ((1, 1), (1_000, 1), (5, 8))  # sensors, channels
EVENT_EVERY = 1_000  # readings
TOLERANCE = 10


def measure(sensors: int, each: int, channels: int, page: Path) -> list[str]:
    settings = Settings()
    dataset = Dataset([frame_readings(fleet(sensors, each, channels), settings)])
    # Labels at random: nearly every event is missed and every alert is false, which is the most work to explain.
    labels = Labels((np.random.default_rng(0).random(len(dataset)) < 1 / EVENT_EVERY).astype(np.int8))

    def report() -> None:
        detector, made = Detector(settings), Report(settings)
        for outcome in dataset.run(detector, scores=True):
            made.add(outcome)
        made.write(page, detector)

    def evaluation() -> None:
        outcomes = dataset.run(Detector(settings), scores=True)
        evaluate(Truth(dataset, labels, TOLERANCE), outcomes, settings, compare=False, tell=_unheard)

    plain = cpu_seconds(lambda: list(dataset.run(Detector(settings))))
    jobs = (
        report,
        evaluation,
        lambda: tune_by_labels(dataset, labels, settings, TOLERANCE, _unheard),
        lambda: tune_by_budget(dataset, settings, Budget(1, "month"), _unheard),
    )
    costs = [f"{seconds:.2f} s ({seconds / plain:.0f}x)" for seconds in map(cpu_seconds, jobs)]
    return [f"{sensors:,} x {each:,} x {channels}", f"{plain:.2f} s", *costs, f"{page.stat().st_size / 1e6:.1f} MB"]


def main(values: int) -> None:
    compile_core()
    heading = ["sensors x readings x channels", "detection", "report", "evaluate", "tune", "tune --budget", "page"]
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder, "report.html")
        measure(1, 10_000, 1, page)  # loads whatever is loaded on first use
        rows = [measure(sensors, values // (sensors * channels), channels, page) for sensors, channels in SHAPES]
    print("\n".join(aligned([heading, *rows])))


def _unheard(_: str) -> None:
    pass


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.insight", description=__doc__)
    parser.add_argument("--values", type=int, default=1_000_000, help="in each recording: readings times channels")
    main(parser.parse_args().values)
