"""What a detector said about a dataset, by row."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamdetect.alerts import Alert
from streamdetect.detector import Outcome
from streamdetect.detector.times import instant
from streamdetect.evaluation.dataset import Dataset, Mask, Rows
from streamdetect.settings import Settings


@dataclass(frozen=True)
class Detections:
    """The calls, in row order, are the alerts that would call a person: those that open or escalate an incident."""

    row: Rows
    time: NDArray[np.int64]
    incident: Rows
    flagged: Mask
    """For each row of the dataset, whether an incident was open."""
    scores: NDArray[np.float64] | None = None
    alerts: Sequence[Alert] = ()
    """The calls themselves, where the detector is ours."""
    unscored_silences: int = 0
    openings: Sequence[int] = ()
    """The row at which each incident opened, without the unscored silences."""


def gather(
    dataset: Dataset, outcomes: Iterable[Outcome], settings: Settings, outages: Collection[int] = ()
) -> Detections:
    """Labels on readings cannot say whether a gap was a fault, so `silent` counts only in labelled `outages`."""
    alerts, scores = list[Alert](), None
    for outcome in outcomes:
        alerts += outcome.alerts
        if outcome.scores is not None:
            scores = np.full(len(dataset), -1.0) if scores is None else scores
            verdicts = dataset.own(outcome.scores.by_reading())
            rows = dataset.locate(verdicts["sensor"], verdicts["timestamp"].dt.epoch("us"))
            np.maximum.at(scores, rows, verdicts["score"].to_numpy())
    alerts = _for_members(alerts, dataset, settings)
    times = np.array([instant(alert.time, UTC) for alert in alerts], np.int64)
    rows = dataset.locate(pl.Series([alert.sensor for alert in alerts], dtype=pl.String), times)
    silent = np.array([alert.kind == "silent" for alert in alerts], bool)
    change = np.array([{"opened": 1, "resolved": -1}.get(alert.status, 0) for alert in alerts], np.int64)
    unscored = silent & ~np.isin(rows, list(outages))
    calls = np.flatnonzero((change >= 0) & ~unscored)
    calls = calls[np.unique(rows[calls], return_index=True)[1]]  # alerts at one reading are one call
    called = [alerts[call] for call in calls]
    return Detections(
        rows[calls],
        times[calls],
        np.unique([alert.incident for alert in called], return_inverse=True)[1],
        _open(dataset, rows[~silent], change[~silent]),
        None if scores is None else _held(dataset, scores),
        called,
        int(np.count_nonzero(unscored & (change > 0))),
        rows[~unscored & (change > 0)].tolist(),
    )


def _for_members(alerts: list[Alert], dataset: Dataset, settings: Settings) -> list[Alert]:
    """A peer group has no labels. Its alert speaks of every member, and is scored for each."""
    members: dict[str, list[str]] = {group: [] for group in settings.peer_groups()}
    for name in dataset.names if members else ():
        if group := settings.for_sensor(name).peers:
            members[group].append(name)
    return [
        msgspec.structs.replace(alert, sensor=name)
        for alert in alerts
        for name in members.get(alert.sensor, [alert.sensor])
    ]


def _open(dataset: Dataset, rows: Rows, change: NDArray[np.int64]) -> Mask:
    steps = np.zeros(len(dataset), np.int32)
    np.add.at(steps, rows, change)
    steps[dataset.first[1:-1]] -= np.add.reduceat(steps, dataset.first[:-1])[:-1]  # what the sensor before left open
    return steps.cumsum(dtype=np.int32) > 0


def _held(dataset: Dataset, scores: NDArray[np.float64]) -> NDArray[np.float64]:
    """A row without a verdict of its own, as between event-time windows, has the latest one."""
    judged = scores >= 0
    judged[dataset.first[:-1]] = True
    return np.maximum(scores, 0)[np.maximum.accumulate(np.where(judged, np.arange(len(scores)), 0))]
