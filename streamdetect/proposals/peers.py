"""Sensors with the same channels that depart from their own routine together."""

from collections.abc import Collection, Iterator, Sequence
from itertools import count, takewhile

import numpy as np
from numpy.typing import NDArray

from streamdetect.core.params import LEAST_PEERS
from streamdetect.core.units import DAY
from streamdetect.formats.reasons import listed
from streamdetect.proposals.proposal import Proposal
from streamdetect.proposals.series import Series, Values, by_sensor
from streamdetect.settings import Settings

TOGETHER = 0.9  # the least correlation
STEPS_A_DAY, MOST_DAYS, MOST_TRIED = 24, 84, 200
SHORTEST_PREFIX = 3  # of a pattern: a shorter one might take in strangers later


def peer_groups(series: Sequence[Series], settings: Settings, names: Collection[str]) -> Iterator[Proposal]:
    alike: dict[tuple[str, ...], list[list[Series]]] = {}
    for channels in by_sensor(each for each in series if not each.rules.ignore).values():
        if not settings.for_sensor(channels[0].sensor).peers:
            alike.setdefault(tuple(each.name for each in channels), []).append(channels)
    taken = {*names, *settings.sensors, *settings.peer_groups()}
    for sensors in (each for each in alike.values() if len(each) >= LEAST_PEERS):
        for rows, least in _clusters(_surprises(sensors)):
            members = [sensors[row][0].sensor for row in rows]
            shared = takewhile(lambda letters: len(set(letters)) == 1, zip(*members, strict=False))
            prefix = "".join(letters[0] for letters in shared)
            stem = prefix.rstrip("0123456789 -_./:")[:100] or "sensor"
            name = next(each for n in count(1) if (each := f"{stem}-group{n if n > 1 else ''}") not in taken)
            taken.add(name)
            reason = f"{listed(members, 4)} depart from their routine together (correlation {least:.2f})"
            whole = len(prefix) >= SHORTEST_PREFIX and sum(each.startswith(prefix) for each in names) == len(members)
            yield Proposal(members, None, "peers", name, reason, f"{prefix}*" if whole else None)


def _surprises(sensors: list[list[Series]]) -> Values:
    """A row of length one for each sensor: how each hour differs from the same hour a week before, or else a day.

    That leaves out the routine and slow drifts, which unrelated sensors share too.
    """
    start, end = (int(np.median([channels[0].time[place] for channels in sensors])) for place in (0, -1))
    days = min((end - start) // DAY, MOST_DAYS)
    if days < 7:
        return np.zeros((len(sensors), 0))
    lag, rows = STEPS_A_DAY * (7 if days >= 13 else 1), []
    for channels in sensors:
        means = np.array([each.means(end - days * DAY, DAY // STEPS_A_DAY, days * STEPS_A_DAY) for each in channels])
        changes = np.nan_to_num(means[:, lag:] - means[:, :-lag])
        reach = np.quantile(np.abs(changes), 0.95, axis=1, keepdims=True)  # one shared outage is no likeness
        changes = changes.clip(-reach, reach)
        changes -= changes.mean(axis=1, keepdims=True)
        size = np.linalg.norm(changes, axis=1, keepdims=True) * np.sqrt(len(channels))
        rows.append((changes / np.where(size, size, 1)).ravel())
    return np.array(rows)


def _clusters(rows: Values) -> Iterator[tuple[NDArray[np.int64], float]]:
    """Each around the sensor that most others are like, with its least correlation."""
    likeness, free = rows[:: -(-len(rows) // MOST_TRIED)] @ rows.T, np.ones(len(rows), bool)
    while (near := (likeness >= TOGETHER) & free).sum(axis=1).max() >= LEAST_PEERS:
        members = np.flatnonzero(near[centre := near.sum(axis=1).argmax()])
        free[members] = False
        yield members, float(likeness[centre, members].min())
