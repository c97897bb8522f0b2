"""Choose on the past, then try the choice beside the starting settings on the test part."""

from collections.abc import Callable

import numpy as np

from streamdetect.detector import Detector
from streamdetect.evaluation.dataset import Dataset
from streamdetect.evaluation.detections import gather
from streamdetect.evaluation.labels import UNSCORED, Labels
from streamdetect.evaluation.metrics import measure
from streamdetect.evaluation.text import aligned, metrics_table
from streamdetect.evaluation.truth import Truth
from streamdetect.evaluation.tuning.budget import Budget, incidents, within_budget
from streamdetect.evaluation.tuning.changes import Choice, changed
from streamdetect.evaluation.tuning.parts import TEST, TRAINING, VALIDATION, Parts
from streamdetect.evaluation.tuning.proposed import all_taken, proposed
from streamdetect.evaluation.tuning.search import search, validation_truth
from streamdetect.settings import Settings

FEWEST_EVENTS = 5

_SPLIT = f"Split in time order: {TRAINING:.0%} training, {VALIDATION:.0%} validation, {TEST:.0%} test."
_TEST = "test part, which chose nothing"
_EVALUATE = "`streamdetect evaluate` scores a configuration on the whole history."


def tune_by_labels(
    dataset: Dataset, labels: Labels, settings: Settings, tolerance: int, tell: Callable[[str], None], *, naive: bool
) -> Choice:
    parts = Parts(dataset, labels.rows != UNSCORED)
    validation = validation_truth(parts, labels, tolerance)
    proposals = proposed(parts.past, settings, naive=naive)
    if (events := np.count_nonzero(validation.counted)) < FEWEST_EVENTS:
        why = f"Nothing was tried by F1: it takes {FEWEST_EVENTS} events in the validation part, which has {events}."
        return _summed_up(dataset, "event F1", all_taken(proposals).then(Choice([], [why])), [_EVALUATE])
    choice = search(parts, validation, settings, proposals, tell)
    tell("Testing")
    truth = Truth(dataset, labels, tolerance, 0, parts.test)
    columns = {
        name: measure(truth, gather(dataset, dataset.run(Detector(each), scores=True), each, truth.outages))
        for name, each in _contenders(settings, choice).items()
    }
    if truth.counted.any():
        return _summed_up(dataset, "event F1", choice, metrics_table(_TEST, columns))
    # An event that starts earlier can still reach into the test part.
    by_row = ["row precision", "row recall", "row F1"] if truth.abnormal[truth.scored].any() else []
    table = metrics_table(_TEST, columns, ["false alerts", *by_row])
    why = "No event starts in the test part, so it has no event scores."
    return _summed_up(dataset, "event F1", choice, [*table, "", why, _EVALUATE])


def tune_by_budget(
    dataset: Dataset, settings: Settings, budget: Budget, tell: Callable[[str], None], *, naive: bool
) -> Choice:
    parts = Parts(dataset)
    choice = all_taken(proposed(parts.past, settings, naive=naive))
    choice = choice.then(within_budget(parts, changed(settings, choice.changes), budget, tell))
    tell("Testing")
    counts = {name: incidents(dataset, parts.test, each).sum() for name, each in _contenders(settings, choice).items()}
    rates = np.array(list(counts.values())) / budget.periods(dataset, parts.test).sum()
    rows = [
        [_TEST, *counts],
        ["incidents", *(f"{count:,}" for count in counts.values())],
        [f"per sensor per {budget.period}", *(f"{rate:.2f}" for rate in rates)],
    ]
    return _summed_up(dataset, "a budget of incidents", choice, aligned(rows))


def _contenders(settings: Settings, choice: Choice) -> dict[str, Settings]:
    before = {"as configured" if settings.detection() else "defaults": settings}
    return before | {"tuned": changed(settings, choice.changes)} if choice.changes else before


def _summed_up(dataset: Dataset, aim: str, choice: Choice, table: list[str]) -> Choice:
    kept = [] if choice.changes else ["No setting was changed."]
    opening = f"streamdetect tune, by {aim}, on {len(dataset):,} readings."
    return Choice(choice.changes, [opening, _SPLIT, "", *choice.findings, *kept, "", *table])
