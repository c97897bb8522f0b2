"""Chooses the views' thresholds on labelled sets, leaving out one whole set at a time.

Each folder is a set of recordings with a `label` column. The search starts from one threshold for all views of a
kind, tries each view at other values, and keeps what helps the other sets. The left-out set then scores the result.
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.accuracy import without
from streamdetect import Detector, Settings
from streamdetect.core.evidence.views import TABLE, VIEW_CONFIGS, VIEWS, Trait
from streamdetect.evaluation.dataset import Dataset
from streamdetect.evaluation.detections import gather
from streamdetect.evaluation.labels import from_column
from streamdetect.evaluation.metrics import event_counts, match, nab_score
from streamdetect.evaluation.truth import Truth
from streamdetect.formats.recordings import Recording

OWN = ("value", "change", "context", "mean", "spread", "long_mean", "long_spread", "context_mean", "hours_mean")
START = dict.fromkeys((*OWN, "density", "relation"), 7.0) | {"agreement": 5.0}
TOLERANCE = 10  # rows
LEAST_GAIN = 0.001  # in the mean score; less is chance


class LabelledSet:
    def __init__(self, folder: Path) -> None:
        recording = Recording(sorted(folder.glob("*.csv*")), Settings(), label="label")
        dataset, self.name = Dataset(list(recording.batches())), folder.name
        self.truth = Truth(dataset, from_column(dataset, recording.labels()), TOLERANCE * (self.name != "nab"))

    def score(self, thresholds: dict[str, float]) -> float:
        """Event F1; for a folder called `nab`, NAB's standard score over 100."""
        shipped, dataset, settings = VIEW_CONFIGS.copy(), self.truth.dataset, Settings()
        for view, threshold in thresholds.items():
            VIEW_CONFIGS["threshold"][VIEWS.index(view)] = threshold
        try:
            detections = gather(dataset, dataset.run(Detector(settings)), settings)
        finally:
            VIEW_CONFIGS[:] = shipped
        if self.name == "nab":
            return nab_score(self.truth, detections.row) / 100
        return event_counts(match(self.truth, detections)).f1 or 0.0


def choose(gains: dict[tuple[str, float], np.ndarray], among: np.ndarray) -> dict[str, float]:
    """Each view at its best value for these sets. Views are nearly independent, since the strongest one speaks."""
    ranked = sorted((gain[among].mean(), view, value) for (view, value), gain in gains.items())
    return START | {view: value for gain, view, value in ranked if gain > LEAST_GAIN}


def search(sets: list[LabelledSet], factors: list[float]) -> None:
    def scores(thresholds: dict[str, float]) -> np.ndarray:
        return np.array([each.score(thresholds) for each in sets])

    first = scores(START)
    trials = [(view, round(START[view] * factor, 2)) for view in START for factor in factors]
    gains = {(view, value): scores(START | {view: value}) - first for view, value in trials}
    print(f"{'set':10} {'left out':>9} {'shipped':>9}")
    for number, each in enumerate(sets):
        others = choose(gains, np.arange(len(sets)) != number)
        print(f"{each.name:10} {each.score(others):9.3f} {each.score({}):9.3f}", flush=True)
    print("chosen on all sets:", choose(gains, np.ones(len(sets), bool)))


def ablate(sets: list[LabelledSet]) -> None:
    def show(name: str) -> None:
        print(f"{name:14}", *(f"{each.score({}):7.3f}" for each in sets), flush=True)

    print(f"{'without':14}", *(f"{each.name:>7}" for each in sets))
    show("nothing")
    for view in (each.name for each in TABLE if Trait.OPTIONAL not in each.traits):
        with without(view):
            show(view)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.search", description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--factors", nargs="+", type=float, default=[0.83, 1.3], help="at which to try each view")
    parser.add_argument("--ablate", action="store_true", help="instead, score the sets without each view in turn")
    options = parser.parse_args()
    if len(options.folders) < 2:
        parser.error("give at least two sets")
    labelled = [LabelledSet(folder) for folder in options.folders]
    if options.ablate:
        ablate(labelled)
    else:
        search(labelled, options.factors)
