"""Accuracy on NAB and SKAB, from your own clones of github.com/numenta/NAB and github.com/waico/SKAB."""

import argparse
from contextlib import AbstractContextManager
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.timing import show
from streamdetect import Detector, Settings, load_settings
from streamdetect.core.evidence.views import TABLE, VIEWS, Trait
from streamdetect.detector import compiled_settings
from streamdetect.errors import InputError, StreamdetectError
from streamdetect.evaluation.dataset import Dataset
from streamdetect.evaluation.detections import Detections, gather
from streamdetect.evaluation.labels import from_column, from_windows
from streamdetect.evaluation.metrics import nab_score, row_counts
from streamdetect.evaluation.truth import Truth
from streamdetect.evaluation.tuning.changes import Change, changed
from streamdetect.evaluation.tuning.search import EPSILONS
from streamdetect.evaluation.windows import read_windows
from streamdetect.formats.recordings import Recording

PUMP_RIG = Path(__file__).parents[1] / "configs" / "pump-rig.toml"
SKAB_FOLDERS = ("valve1", "valve2", "other")  # `anomaly-free` has no labels
SKAB_TRAINING_ROWS = 400


def nab(clone: Path, ablate: bool = False) -> None:
    defaults, files = Settings(), _files(clone, "*")
    dataset = Dataset(list(Recording(files, defaults).batches()))
    windows = read_windows(clone / "labels" / "combined_windows.json", dataset.names, defaults)
    truth = Truth(dataset, from_windows(dataset, windows), tolerance=0)

    def score(epsilon: float) -> float:
        return nab_score(truth, _detect(truth, changed(defaults, [Change(("defaults", "epsilon"), epsilon)])).row)

    usual = defaults.defaults.epsilon
    scores = {epsilon: score(epsilon) for epsilon in dict.fromkeys((usual, *EPSILONS))}
    best = max(scores, key=scores.get)
    print(f"NAB, standard profile: {len(files)} files, {len(windows)} windows")
    show("defaults", f"{scores[usual]:.2f}", f"epsilon = {usual:g}")
    show("best single epsilon", f"{scores[best]:.2f}", f"epsilon = {best:g}, chosen on these labels")
    for view in (each.name for each in TABLE if not each.traits & (Trait.OPTIONAL | Trait.JOINT)) if ablate else ():
        with without(view):
            show(f"without {view}", f"{score(usual):.2f}", "")


def without(view: str) -> AbstractContextManager:
    """Detectors made within it lack this view. No setting can drop just one."""
    in_use = compiled_settings._views
    return patch.object(compiled_settings, "_views", lambda *rules: in_use(*rules) & ~(1 << VIEWS.index(view)))


def skab(clone: Path, config: Path) -> None:
    truths = []
    for file in _files(clone, *SKAB_FOLDERS):  # one at a time: the folders use the same names
        recording = Recording(file, Settings(), label="anomaly")
        dataset = Dataset(list(recording.batches()))
        truths.append(Truth(dataset, from_column(dataset, recording.labels()), 0, SKAB_TRAINING_ROWS))
    abnormal = np.concatenate([truth.abnormal[truth.scored] for truth in truths])
    print(f"SKAB, by row: {len(truths)} files, each scored after its first {SKAB_TRAINING_ROWS} rows")
    for name, settings in (("defaults", Settings()), (config.name, load_settings(config))):
        flagged = np.concatenate([_detect(truth, settings).flagged[truth.scored] for truth in truths])
        counts = row_counts(abnormal, flagged)
        show(name, f"F1 {counts.f1:.3f}", f"false alarms on {flagged[~abnormal].mean():.1%} of normal rows")


def _files(clone: Path, *folders: str) -> list[Path]:
    if not (files := sorted(file for folder in folders for file in clone.glob(f"data/{folder}/*.csv"))):
        raise InputError(f"{clone} holds no data/{folders[0]}/*.csv; give the top folder of the clone")
    return files


def _detect(truth: Truth, settings: Settings) -> Detections:
    return gather(truth.dataset, truth.dataset.run(Detector(settings)), settings)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("--nab", type=Path, metavar="CLONE")
    parser.add_argument("--ablate", action="store_true", help="also score NAB without each view in turn")
    parser.add_argument("--skab", type=Path, metavar="CLONE")
    parser.add_argument("--skab-config", type=Path, default=PUMP_RIG, metavar="FILE", help="run beside the defaults")
    options = parser.parse_args()
    if not (options.nab or options.skab):
        parser.error("give --nab, --skab or both")
    try:
        if options.nab:
            nab(options.nab, options.ablate)
        if options.skab:
            skab(options.skab, options.skab_config)
    except StreamdetectError as error:
        parser.error(str(error))
