"""A whole evaluation: the measures, the baselines, and what became of each event."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from streamdetect.detector import Outcome
from streamdetect.detector.times import moment
from streamdetect.evaluation.detections import gather
from streamdetect.evaluation.metrics import Metrics, match, measure
from streamdetect.evaluation.mistakes import Mistake, find_mistakes
from streamdetect.evaluation.truth import Truth
from streamdetect.settings import Settings

OURS = "streamdetect"


@dataclass(frozen=True)
class Event:
    sensor: str
    start: datetime
    end: datetime
    found: bool
    verdict: str
    channels: list[str]
    """The most unusual ones, when it was found or at its least probable reading."""


@dataclass(frozen=True)
class Evaluation:
    sensors: int
    readings: int
    scored_readings: int
    sensor_days: float
    tolerance: int
    unscored_events: int
    unscored_silences: int
    incidents: int
    """Without the unscored silences."""
    incidents_in_unscored_readings: int
    detectors: dict[str, Metrics]
    events: list[Event]
    mistakes: list[Mistake]


def evaluate(
    truth: Truth, outcomes: Iterable[Outcome], settings: Settings, *, compare: bool, tell: Callable[[str], None]
) -> Evaluation:
    """`outcomes` are those of a run with scores under these settings. `tell` hears what is being done."""
    tell("Detecting")
    dataset = truth.dataset
    detections = gather(dataset, outcomes, settings, truth.outages)
    detectors = {OURS: measure(truth, detections)}
    tell("Looking into the mistakes")
    mistakes, matching = find_mistakes(truth, detections, settings), match(truth, detections)
    if compare:
        from streamdetect.evaluation.baselines import baselines

        tell("Running River's detectors")
        detectors |= {name: measure(truth, theirs) for name, theirs in baselines(truth)}
    alerts = {event: detections.alerts[call] for event, call in zip(matching.found, matching.first_calls, strict=True)}
    misses = dict(zip(matching.missed, mistakes, strict=False))
    events = []
    for event in np.flatnonzero(truth.counted).tolist():
        last = truth.events.stop[event] - 1
        start, end = moment(truth.onset(event)), moment(int(dataset.time[last]))
        found = event in alerts
        verdict = "labelled event" + (f", found as {alerts[event].kind}" if found else f": {misses[event].reason}")
        channels = [each.name for each in (alerts[event] if found else misses[event]).channels]
        events.append(Event(dataset.names[dataset.sensor[last]], start, end, found, verdict, channels))
    return Evaluation(
        len(dataset.names),
        len(dataset),
        int(np.count_nonzero(truth.scored)),
        dataset.days(truth.scored),
        truth.tolerance,
        int(np.count_nonzero(~truth.counted)),
        detections.unscored_silences,
        len(detections.openings),
        sum(not truth.scored[row] for row in detections.openings),
        detectors,
        events,
        mistakes,
    )
