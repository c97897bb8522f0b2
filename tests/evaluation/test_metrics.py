import itertools
import math

import numpy as np
import pytest

from streamdetect.evaluation.detections import Detections
from streamdetect.evaluation.labels import Labels
from streamdetect.evaluation.metrics import average_precision, measure
from streamdetect.evaluation.truth import Truth
from tests.evaluation.series import STEP, blank


def measured(dataset, abnormal, calls, *, tolerance=0, warm_up=0, incidents=None, flagged=()):
    labels, flags, calls = np.zeros(len(dataset), np.int8), np.zeros(len(dataset), bool), np.array(calls, np.int64)
    labels[list(abnormal)], flags[list(flagged)] = 1, True
    detections = Detections(calls, dataset.time[calls], np.array(incidents or range(len(calls)), np.int64), flags)
    return measure(Truth(dataset, Labels(labels), tolerance, warm_up), detections)


def windows_of(label):
    groups = (
        [row for row, _ in rows] for marked, rows in itertools.groupby(enumerate(label), lambda pair: pair[1]) if marked
    )
    return [(rows[0], rows[-1]) for rows in groups]


def nab_by_walking(label, calls):
    """One sensor's raw NAB score, row by row, with the logistic curve of the benchmark's paper."""

    def curve(position):
        return -1 if position > 3 else 2 * (1 - 1 / (1 + math.exp(-5 * position))) - 1

    windows = windows_of(label)
    best, penalty = dict.fromkeys(windows, -1.0), 0.0
    for row in calls:
        first, last = ([window for window in windows if window[0] <= row] or [(None, None)])[-1]
        if first is None:
            penalty -= 1
        elif row <= last:
            best[first, last] = max(best[first, last], curve(-(last - row + 1) / (last - first + 1)) / curve(-1))
        else:
            penalty += curve((row - last) / max(last - first, 1))
    return sum(best.values()) + 0.11 * penalty, len(windows)


@pytest.mark.parametrize("seed", range(25))
def test_random_alerts_score_as_a_walk_through_each_sensor_says(seed):
    rng = np.random.default_rng(seed)
    lengths, tolerance = rng.integers(30, 200, 4), int(rng.integers(0, 6))
    labels = [np.repeat(rng.random(length) < 0.15, 5)[:length] for length in lengths]
    calls = [np.flatnonzero(rng.random(length) < 0.06) for length in lengths]
    raw = total = found = events = false = 0
    for label, own in zip(labels, calls, strict=True):
        score, count = nab_by_walking(label, own)
        raw, total = raw + score, total + count
        near = [label[max(row - tolerance, 0) : row + tolerance + 1].any() for row in range(len(label))]
        events += len(windows_of(near))
        found += sum(any(first <= row <= last for row in own) for first, last in windows_of(near))
        false += sum(not near[row] for row in own)

    dataset = blank(*lengths)
    rows = np.concatenate([own + first for own, first in zip(calls, dataset.first, strict=False)])
    metrics = measured(dataset, np.flatnonzero(np.concatenate(labels)), rows, tolerance=tolerance)
    assert (metrics.events.found, metrics.events.missed, metrics.events.false) == (found, events - found, false)
    assert metrics.nab_score == pytest.approx(100 * (raw + total) / (2 * total))


def test_nab_runs_from_silence_to_perfection():
    dataset, abnormal = blank(500), [*range(100, 140), *range(300, 320)]
    assert measured(dataset, abnormal, []).nab_score == 0
    assert measured(dataset, abnormal, [100, 110, 300]).nab_score == pytest.approx(100)
    assert measured(dataset, abnormal, [50, 100, 300]).nab_score == pytest.approx(100 - 11 / 4)


def test_one_flagged_row_earns_one_row():
    rows = measured(blank(500), range(100, 200), [150], flagged=[150, 400]).rows
    assert (rows.precision, rows.recall) == (0.5, 0.01)


def test_delay_runs_from_the_start_of_the_event_to_its_first_alert():
    metrics = measured(blank(500), [*range(100, 140), 200, *range(300, 320)], [104, 120, 198, 310], tolerance=3)
    assert (metrics.median_delay_seconds, metrics.longest_delay_seconds) == (4 * STEP, 10 * STEP)


def test_an_incident_is_false_once_and_only_if_none_of_its_alerts_is_right():
    metrics = measured(blank(1441, 1441), [500], [100, 105, 490, 500], incidents=[1, 1, 2, 2])
    assert (metrics.events.false, metrics.false_incidents, metrics.false_incidents_per_sensor_day) == (3, 1, 0.5)


def test_the_warm_up_is_neither_right_nor_wrong():
    events = measured(blank(1000), [*range(140, 160), 600], [20, 155, 700], warm_up=None).events
    assert (events.found, events.missed, events.false) == (0, 1, 1)


def test_nothing_to_divide_by_is_no_figure():
    metrics = measured(blank(100), [], [])
    assert metrics.events.f1 is metrics.nab_score is metrics.median_delay_seconds is None


def test_the_area_is_summed_over_every_threshold_with_ties_together():
    rng = np.random.default_rng(0)
    abnormal = rng.random(400) < 0.2
    scores = (rng.standard_normal(400) + abnormal).round(1)
    area = sum(
        abnormal[scores >= threshold].mean() * abnormal[scores == threshold].sum() / abnormal.sum()
        for threshold in set(scores)
    )
    assert average_precision(abnormal, scores) == pytest.approx(area)
    assert average_precision(abnormal, np.zeros(400)) == pytest.approx(abnormal.mean())
