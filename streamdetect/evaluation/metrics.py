"""Detections against the truth. A ratio with nothing to divide by is None.

There is no point-adjusted F1: it credits a whole event for one flagged row, so random alerts do well on it.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamdetect.evaluation.dataset import Mask, Rows
from streamdetect.evaluation.detections import Detections
from streamdetect.evaluation.truth import Truth

NAB_FALSE_ALERT_COST = 0.11  # the standard profile; a hit earns up to 1 and a miss costs 1


class Matching(NamedTuple):
    found: Rows
    """Events that some call was in reach of."""
    first_calls: Rows
    """The first such call of each."""
    missed: Rows
    false: Rows
    """Calls in reach of no event."""


@dataclass(frozen=True)
class Counts:
    found: int
    missed: int
    false: int
    precision: float | None
    recall: float | None
    f1: float | None


@dataclass(frozen=True)
class Metrics:
    events: Counts
    rows: Counts
    nab_score: float | None
    pr_auc: float | None
    median_delay_seconds: float | None
    longest_delay_seconds: float | None
    false_incidents: int
    false_incidents_per_sensor_day: float | None


def match(truth: Truth, detections: Detections) -> Matching:
    event = truth.reach.holding(detections.row)
    hits = np.flatnonzero(np.append(truth.counted, False)[event])
    found, first = np.unique(event[hits], return_index=True)
    false = np.flatnonzero((event < 0) & truth.scored[detections.row])
    return Matching(found, hits[first], np.setdiff1d(np.flatnonzero(truth.counted), found), false)


def event_counts(matching: Matching) -> Counts:
    return _counts(len(matching.found), len(matching.missed), len(matching.false))


def row_counts(abnormal: Mask, flagged: Mask) -> Counts:
    return _counts(*(int(rows.sum()) for rows in (abnormal & flagged, abnormal > flagged, abnormal < flagged)))


def measure(truth: Truth, detections: Detections) -> Metrics:
    matching = match(truth, detections)
    onsets = np.array([truth.onset(event) for event in matching.found.tolist()], np.int64)
    delays = np.maximum(detections.time[matching.first_calls] - onsets, 0) / 1e6
    justified = detections.incident[truth.reach.holding(detections.row) >= 0]
    false_incidents = len(np.setdiff1d(detections.incident[matching.false], justified))
    abnormal, flagged = truth.abnormal[truth.scored], detections.flagged[truth.scored]
    return Metrics(
        event_counts(matching),
        row_counts(abnormal, flagged),
        nab_score(truth, detections.row),
        None if detections.scores is None else average_precision(abnormal, detections.scores[truth.scored]),
        float(np.median(delays)) if len(delays) else None,
        float(delays.max()) if len(delays) else None,
        false_incidents,
        _ratio(false_incidents, truth.dataset.days(truth.scored)),
    )


def nab_score(truth: Truth, calls: Rows) -> float | None:
    """The Numenta Anomaly Benchmark's score: 0 for staying silent, 100 for calling each window's first row only."""
    windows, sensor = truth.windows, truth.dataset.sensor
    calls = calls[truth.scored[calls]]
    inside = windows.holding(calls)
    hit, first = np.unique(inside[inside >= 0], return_index=True)
    width = windows.stop - windows.start
    earned = _fading((calls[inside >= 0][first] - windows.stop[hit]) / width[hit]) / _fading(np.array(-1.0))
    if not (total := np.count_nonzero(truth.scored[windows.stop - 1])):
        return None
    # A false alert costs less soon after a window of the same sensor.
    false = calls[inside < 0]
    before = np.searchsorted(windows.stop, false, "right") - 1
    past = (false - windows.stop[before] + 1) / np.maximum(width[before] - 1, 1)
    lost = np.where((before >= 0) & (sensor[windows.start[before]] == sensor[false]), _fading(past), -1)
    return float(100 * (len(hit) + earned.sum() + NAB_FALSE_ALERT_COST * lost.sum()) / (2 * total))


def average_precision(abnormal: Mask, scores: NDArray[np.float64]) -> float | None:
    """The area under the precision-recall curve, as steps: the mean precision at each abnormal row's score."""
    if not len(positives := np.sort(scores[abnormal])):
        return None
    flagged = len(scores) - np.searchsorted(np.sort(scores), positives)
    return float(np.mean((len(positives) - np.searchsorted(positives, positives)) / flagged))


def _fading(position: NDArray[np.float64]) -> NDArray[np.float64]:
    """NAB's sigmoid, over positions in window widths from a window's end: near 1 before it, and -1 long after."""
    return np.where(position > 3, -1.0, -np.tanh(2.5 * position))


def _counts(found: int, missed: int, false: int) -> Counts:
    precision, recall = _ratio(found, found + false), _ratio(found, found + missed)
    return Counts(found, missed, false, precision, recall, _ratio(2 * found, 2 * found + missed + false))


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None
