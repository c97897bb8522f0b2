"""Other detectors on the same data, each given the threshold and hold-off that suit the labels best."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from river import anomaly, preprocessing

from streamdetect.evaluation.dataset import Dataset, Rows
from streamdetect.evaluation.detections import Detections
from streamdetect.evaluation.metrics import event_counts, match
from streamdetect.evaluation.truth import Truth

HOLD_OFFS = (20, 60, 200)  # readings
THRESHOLDS = PERIODS = 30

# Scores one sensor's next reading, then learns it.
Scorer = Callable[[dict[str, float]], float]


def baselines(truth: Truth) -> Iterator[tuple[str, Detections]]:
    for name, scorer in (("River HalfSpaceTrees", _half_space_trees), ("River GaussianScorer", _gaussian)):
        yield name, _thresholded(truth, _scores(truth.dataset, scorer))
    yield "blind periodic alerts", _blind(truth)


def _half_space_trees() -> Scorer:
    model = preprocessing.MinMaxScaler() | anomaly.HalfSpaceTrees(seed=0)
    latest: dict[str, float] = {}
    first: list[str] = []

    def score(values: dict[str, float]) -> float:
        # The trees are built on the first reading's channels, and need them in every later one.
        latest.update(values)
        first[:] = first or values
        reading = {name: latest[name] for name in first}
        result = model.score_one(reading)
        model.learn_one(reading)
        return float(result)

    return score


def _gaussian() -> Scorer:
    models: dict[str, anomaly.GaussianScorer] = {}

    def score(values: dict[str, float]) -> float:
        worst = 0.0
        for name, value in values.items():
            model = models[name] if name in models else models.setdefault(name, anomaly.GaussianScorer())
            worst = max(worst, model.score_one(None, value))
            model.learn_one(None, value)
        return worst

    return score


def _scores(dataset: Dataset, make: Callable[[], Scorer]) -> NDArray[np.float64]:
    readings, scores = dataset.readings, np.zeros(len(dataset))
    for first, stop in zip(dataset.first[:-1].tolist(), dataset.first[1:].tolist(), strict=True):
        score = make()
        for row, place in enumerate(dataset.arrival[first:stop].tolist(), first):
            cells = slice(readings.start[place], readings.start[place + 1])
            pairs = zip(readings.channel[cells].tolist(), readings.value[cells].tolist(), strict=True)
            scores[row] = score({readings.channels[channel]: value for channel, value in pairs})
    return np.nan_to_num(scores)


def _thresholded(truth: Truth, scores: NDArray[np.float64]) -> Detections:
    shares = np.geomspace(0.1, 1 / len(scores), THRESHOLDS)
    candidates = (
        _incidents(truth.dataset, np.flatnonzero(scores >= threshold), hold_off)
        for threshold in np.unique(np.quantile(scores, 1 - shares))
        for hold_off in HOLD_OFFS
    )
    return replace(_best(truth, candidates), scores=scores)


def _blind(truth: Truth) -> Detections:
    """An alert every so many readings, without a look at them: what a measure gives away for nothing."""
    position = truth.dataset.position
    periods = np.unique(np.geomspace(2, position.max() + 2, PERIODS).astype(int))
    candidates = (_incidents(truth.dataset, np.flatnonzero(position % each == each - 1), 1) for each in periods)
    return replace(_best(truth, candidates), scores=np.zeros(len(position)))


def _incidents(dataset: Dataset, abnormal: Rows, hold_off: int) -> Detections:
    """An incident opens at an abnormal row, and lasts until `hold_off` rows in a row have been ordinary."""
    sensor = dataset.sensor[abnormal]
    opens = (np.diff(abnormal, prepend=0) > hold_off) | (np.diff(sensor, prepend=-1) != 0)
    closes = np.roll(opens, -1)
    steps = np.zeros(len(dataset) + 1, np.int8)
    steps[abnormal[opens]] += 1
    steps[np.minimum(abnormal[closes] + hold_off, dataset.first[sensor[closes] + 1])] -= 1
    calls = abnormal[opens]
    return Detections(calls, dataset.time[calls], np.arange(len(calls)), steps[:-1].cumsum(dtype=np.int8) > 0)


def _best(truth: Truth, candidates: Iterator[Detections]) -> Detections:
    return max(candidates, key=lambda each: event_counts(match(truth, each)).f1 or 0)
