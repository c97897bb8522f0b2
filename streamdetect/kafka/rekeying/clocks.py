"""The time that the stream has reached, as neighbouring messages show it, whatever one sensor's clock says."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from streamdetect.core.params import SHORTEST_SILENCE
from streamdetect.formats.payloads.columns import groups
from streamdetect.kafka.input.decoding import InputBatch
from streamdetect.kafka.rekeying.batches import RekeyedBatch
from streamdetect.readings import EARLIEST, LATEST

BY_RECORD, BY_EVENT = range(2)
"""The two clocks by which partitions can be merged."""
RECENT = 9  # the median of so many messages' times ignores a sensor with a wrong clock
Times = NDArray[np.int64]


def medians(times: Times) -> Times:
    """Of each RECENT in a row."""
    return np.sort(sliding_window_view(times, RECENT))[:, RECENT // 2]


def corrected_times(whole: RekeyedBatch, parts: Sequence[InputBatch], clock: int) -> Times:
    """The readings' times, with each sensor's moved by the usual error of its clock, so that they keep their order.

    Sorted by its own times, a wrong clock's readings would bunch up, and sensors would seem silent meanwhile.
    """
    time, sensor = whole.readings.time, whole.readings.sensor
    if not len(time):
        return time
    # Only record timestamps can say which messages of different partitions are neighbours.
    sent = np.concatenate([np.array(part.messages.timestamps)[part.origin] for part in parts])
    errors = np.zeros_like(time)
    for rows in [np.argsort(sent, kind="stable")] if clock == BY_RECORD else groups(whole.partition):
        errors[rows] = _errors(time[rows], whole.partition[rows], whole.offset[rows])
    counts = np.bincount(sensor)
    usual: Times = errors[np.lexsort((errors, sensor))][(counts.cumsum() - (counts + 1) // 2)[sensor]]
    return time - usual * (abs(usual) > SHORTEST_SILENCE)


def _errors(time: Times, partition: NDArray[np.int32], offset: Times) -> Times:
    """How far each reading is behind the messages before its own, or ahead of those after it."""
    begins = np.append(True, (np.diff(partition) | np.diff(offset)) != 0)
    first, message = np.flatnonzero(begins), begins.cumsum() - 1
    before = medians(np.append([EARLIEST] * (RECENT - 1), np.minimum.reduceat(time, first)))
    after = medians(np.append(np.maximum.reduceat(time, first), [LATEST] * (RECENT - 1)))
    errors: Times = time - time.clip(before[message], after[message])
    return errors
