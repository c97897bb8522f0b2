"""Proposals from a sample of a recording, so that they cost a large replay no more than a small one."""

import numpy as np

from streamdetect.formats.recordings import Recording
from streamdetect.formats.rows import concatenate, take
from streamdetect.proposals import Proposal, propose
from streamdetect.settings import Settings

MOST_VALUES, FEWEST_SENSORS, MOST_SENSORS = 400_000, 12, 50


def sampled_proposals(recording: Recording, settings: Settings) -> list[Proposal]:
    """From the earliest readings of sensors that are spread over the alphabet."""
    names = recording.sensors
    read = [names.index(recording.only)] if recording.only else sorted(range(len(names)), key=names.__getitem__)
    count = min(max(len(read) * MOST_VALUES // recording.cells, FEWEST_SENSORS), MOST_SENSORS, len(read))
    chosen, parts, room = np.zeros(len(names), bool), [], MOST_VALUES
    chosen[np.array(read)[np.arange(count) * len(read) // count]] = True
    for readings in recording.batches():
        parts.append(part := take(readings, chosen[readings.sensor]))
        if (room := room - len(part.value)) <= 0:
            break
    return propose(concatenate(parts), settings, names, naive=recording.naive)
