"""Labelled rows as events, and which rows are scored."""

from typing import NamedTuple

import numpy as np

from streamdetect.evaluation.dataset import Dataset, Mask, Rows
from streamdetect.evaluation.labels import ABNORMAL, UNSCORED, Labels

WARM_UP_SHARE, LONGEST_WARM_UP = 0.15, 750  # NAB's probationary period


class Spans(NamedTuple):
    """Runs of rows, each `start:stop` within one sensor, in order and apart."""

    start: Rows
    stop: Rows

    def only(self, chosen: Mask) -> Spans:
        return Spans(self.start[chosen], self.stop[chosen])

    def holding(self, rows: Rows) -> Rows:
        """The span that holds each row, or -1."""
        place = np.searchsorted(self.start, rows, "right") - 1
        return np.where(rows < np.append(self.stop, 0)[place], place, -1)


class Truth:
    """`windows` are the runs of abnormal rows. `events` are those runs, joined where their `reach` would touch."""

    def __init__(
        self,
        dataset: Dataset,
        labels: Labels,
        tolerance: int,
        warm_up: int | None = None,
        part: Mask | None = None,
    ) -> None:
        """An alert within `tolerance` rows of an event finds it. Only `part` is scored, after each `warm_up`."""
        self.dataset, self.outages, self.tolerance = dataset, labels.outages, tolerance
        usual = np.minimum((WARM_UP_SHARE * dataset.length).astype(np.int64), LONGEST_WARM_UP)
        self.scored = (labels.rows != UNSCORED) & (dataset.position >= (usual if warm_up is None else warm_up))
        if part is not None:
            self.scored &= part
        self.abnormal = labels.rows == ABNORMAL
        self.windows = windows = runs(self.abnormal, dataset)
        sensor = dataset.sensor[windows.start]
        low = np.maximum(windows.start - tolerance, dataset.first[sensor])
        high = np.minimum(windows.stop + tolerance, dataset.first[sensor + 1])
        joined = (low[1:] <= high[:-1]) & (np.diff(sensor) == 0)
        opens, closes = np.append(True, ~joined)[: len(low)], np.append(~joined, True)[: len(low)]
        self.events, self.reach = Spans(windows.start[opens], windows.stop[closes]), Spans(low[opens], high[closes])
        self.counted: Mask = self.scored[self.events.start]
        """Which events are scored. An alert on one of the others is neither right nor wrong."""

    def onset(self, event: int) -> int:
        row = int(self.events.start[event])
        return self.outages.get(row, int(self.dataset.time[row]))


def runs(flags: Mask, dataset: Dataset) -> Spans:
    continues = np.append(False, flags[1:] & flags[:-1])
    continues[dataset.first[:-1]] = False
    return Spans(np.flatnonzero(flags & ~continues), np.flatnonzero(flags & ~np.append(continues[1:], False)) + 1)
