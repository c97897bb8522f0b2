"""Each miss and false alert, with what every view made of that moment."""

from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Literal

import numpy as np
import polars as pl

from streamdetect.detector import VIEWS, Detector
from streamdetect.detector.times import moment
from streamdetect.evaluation.dataset import Dataset
from streamdetect.evaluation.detections import Detections
from streamdetect.evaluation.metrics import match
from streamdetect.evaluation.truth import Truth
from streamdetect.settings import Settings

CHANNELS_SHOWN = 4


@dataclass(frozen=True)
class View:
    feature: float | None
    probability: float | None


@dataclass(frozen=True)
class ChannelState:
    name: str
    value: float | None
    expected: float | None
    low: float | None
    high: float | None
    probability: float | None
    views: dict[str, View]


@dataclass(frozen=True)
class Mistake:
    type: Literal["miss", "false_alert"]
    sensor: str
    start: datetime
    end: datetime
    time: datetime
    """Of the false alert, or of the missed event's least probable reading."""
    probability: float
    epsilon: float
    reason: str
    channels: list[ChannelState]
    """The most unusual ones at that time."""


def find_mistakes(truth: Truth, detections: Detections, settings: Settings) -> list[Mistake]:
    """Misses, then false alerts, each in row order. `detections` must have scores."""
    assert detections.scores is not None
    dataset, matching, scores = truth.dataset, match(truth, detections), detections.scores
    starts, stops = truth.events.start[matching.missed], truth.events.stop[matching.missed]
    peaks = [int(start + scores[start:stop].argmax()) for start, stop in zip(starts, stops, strict=True)]
    states = _states_at(dataset, [*peaks, *detections.row[matching.false].tolist()], settings)
    epsilon_of = cache(lambda sensor: settings.for_sensor(sensor).epsilon)

    mistakes = []
    for event, start, stop, row in zip(matching.missed, starts, stops, peaks, strict=True):
        sensor, chance = dataset.names[dataset.sensor[row]], float(10 ** -scores[row])
        if not states[row]:
            reason = "no reading was judged, as during maintenance or between event-time windows"
        elif all(channel.expected is None for channel in states[row]):
            reason = "the sensor was still learning"
        elif detections.flagged[start]:
            reason = "an earlier incident was still open"
        elif chance <= epsilon_of(sensor):
            reason = "it was under epsilon, but it passed as a habit, or a rule such as min_duration held it back"
        else:
            reason = "no reading was as improbable as epsilon"
        onset, end, peak = (moment(int(time)) for time in (truth.onset(event), *dataset.time[[stop - 1, row]]))
        mistakes.append(Mistake("miss", sensor, onset, end, peak, chance, epsilon_of(sensor), reason, states[row]))
    for call in matching.false:
        alert, row = detections.alerts[call], detections.row[call]
        sensor, time = alert.sensor, alert.time
        chance, said = float(10 ** -scores[row]), f"{alert.kind}: {alert.message}"
        mistakes.append(Mistake("false_alert", sensor, time, time, time, chance, epsilon_of(sensor), said, states[row]))
    return mistakes


def _states_at(dataset: Dataset, rows: list[int], settings: Settings) -> dict[int, list[ChannelState]]:
    """Runs these rows' sensors again: keeping every view of every reading the first time would take far more memory."""
    states: dict[int, list[ChannelState]] = {row: [] for row in rows}
    if not rows:
        return states
    wanted, last = np.zeros(len(dataset), bool), np.full(len(dataset.names), -1)
    wanted[rows] = True
    np.maximum.at(last, dataset.sensor[rows], np.add(rows, 1))  # one more reading closes an event-time window
    needed = dataset.only(dataset.with_peers(np.arange(len(dataset)) <= last[dataset.sensor], settings))
    for outcome in needed.run(Detector(settings), scores="views"):
        assert outcome.scores is not None
        cells = dataset.own(outcome.scores.by_channel())
        places = dataset.locate(cells["sensor"], cells["timestamp"].dt.epoch("us"))
        cells = cells.with_columns(row=pl.Series(places)).filter(wanted[places])
        cells = cells.sort("probability", nulls_last=True, maintain_order=True)
        cells = cells.unique(["row", "channel"], keep="first", maintain_order=True)
        for cell in cells.group_by("row", maintain_order=True).head(CHANNELS_SHOWN).iter_rows(named=True):
            numbers = {name: cell[name] for name in ("value", "expected", "low", "high", "probability")}
            views = {view: View(cell[f"f_{view}"], cell[f"p_{view}"]) for view in VIEWS}
            states[cell["row"]].append(ChannelState(name=cell["channel"], views=views, **numbers))
    return states
