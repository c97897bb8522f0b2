"""Channels that follow another along a curve. Straight relations need no setting: the covariance has them."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from streamdetect.proposals.proposal import Proposal
from streamdetect.proposals.series import FEWEST_VALUES, Series, Values, by_sensor

MOST_CHANNELS, SAMPLE, KNOTS, STRETCHES = 12, 2_000, 16, 4
MOST_LEFT = 0.25  # of the channel's variation, by the curve
CURVED = 0.6  # the curve leaves at most this share of what a line leaves
ONE_WAY = 0.75  # and of what the curve in the other direction leaves


def drivers(series: Sequence[Series]) -> Iterator[Proposal]:
    """At most one for a channel, and none for a driver, so there is no circle."""
    for sensor, channels in by_sensor(series).items():
        # Among many channels, some pair would pass by chance.
        if len(channels) > MOST_CHANNELS or any(each.is_set("drivers") for each in channels):
            continue
        found = sorted(filter(None, (_relation(*pair) for pair in combinations(channels, 2))))
        driven, driving = set[str](), set[str]()
        for left, name, driver in found:
            if name not in driven | driving and driver not in driven:
                driven.add(name)
                driving.add(driver)
                reason = f"{name} follows {driver} along a curve, which explains {1 - left:.0%} of its variation"
                yield Proposal([sensor], name, "drivers", [driver], reason)


def _relation(one: Series, other: Series) -> tuple[float, str, str] | None:
    """The share that is left, the channel and its driver.

    A driver tells the channel's value better than the channel tells the driver's, as at full power in any strong wind.
    """
    place = np.searchsorted(other.time, one.time).clip(max=len(other.time) - 1)
    rows = np.flatnonzero(other.time[place] == one.time)
    if len(rows) < STRETCHES * FEWEST_VALUES:
        return None
    rows = rows[np.linspace(0, len(rows) - 1, min(len(rows), SAMPLE)).astype(int)]
    x, y = one.values[rows], other.values[place[rows]]
    forward, backward = _left(x, y, KNOTS), _left(y, x, KNOTS)
    if backward < forward:
        one, other, x, y, forward, backward = other, one, y, x, backward, forward
    clear = forward < min(MOST_LEFT, ONE_WAY * backward) and forward < CURVED * _left(x, y, 2)
    return (forward, other.name, one.name) if clear and not other.rules.ignore else None


def _left(x: Values, y: Values, knots: int) -> float:
    """The share of y's variation that a curve along x leaves; two knots make a line.

    Each stretch of time is told by the others and judged by itself, so that two drifts are no relation.
    """
    order, stretch = np.argsort(x, kind="stable"), np.arange(len(x)) * STRETCHES // len(x)
    share = 0.0
    for number in range(STRETCHES):
        known, own = order[stretch[order] != number], stretch == number
        groups = known[: len(known) // knots * knots].reshape(knots, -1)
        at, level = x[groups[:, groups.shape[1] // 2]], np.median(y[groups], axis=1)
        if not at[-1] > at[0] or not (spread := _typical(y[own] - np.median(y[own]))):
            return np.inf
        line = level[0] + (x[own] - at[0]) * ((level[-1] - level[0]) / (at[-1] - at[0]))
        share += _typical(y[own] - (line if knots == 2 else np.interp(x[own], at, level))) / spread / STRETCHES
        if share > MOST_LEFT / CURVED:  # more would change no verdict, and most pairs end here
            return np.inf
    return share


def _typical(misses: Values) -> float:
    """Without the largest tenth, which may be faults."""
    return float(np.sort(np.abs(misses))[: len(misses) * 9 // 10].mean())
