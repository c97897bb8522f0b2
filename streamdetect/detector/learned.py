"""What the detector has learned of a sensor, for people to look at."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from streamdetect.core.compiling.records import Floats
from streamdetect.core.evidence.calibration import distance_for
from streamdetect.core.evidence.views import DENSITY, VALUE
from streamdetect.core.expectation.contest import CONTEXTS
from streamdetect.core.expectation.model import Model
from streamdetect.core.expectation.resolution import least_deviation
from streamdetect.core.expectation.seasons import DAILY, FIRST_BIN, SEASONS, WEEKLY
from streamdetect.core.params import INITIAL_SAMPLES, LEAST_INNOVATION
from streamdetect.core.units import SECOND
from streamdetect.density import KernelDensity
from streamdetect.detector.store import SensorStore


@dataclass(frozen=True)
class LearnedChannel:
    """Levels are as they are modelled: a counter's rate, after any transform."""

    exponent: float
    """Of the transform; 0 is the logarithm."""
    mean: float
    deviation: float
    points: Floats
    weights: Floats
    bandwidth: float
    kernel: str
    log_threshold: float
    """A value is new where the kernel density is under this, and anomalous if the Gaussian too finds it far out."""
    day: Floats
    """The usual level in each quarter of an hour, NaN where none has been seen."""
    week: Floats
    """The same in each hour, from Monday."""
    seasons: tuple[str, ...]
    """Whichever of `day`, `week` and `cycle` is in use: the one that predicts best, if no other context does better."""
    cycle: float | None
    """In seconds."""
    modes: tuple[float, ...]
    """The levels of its working modes, if it has several."""

    def modelled(self, values: Floats) -> Floats:
        return np.log(values) if self.exponent == 0 else np.sign(values) * np.abs(values) ** self.exponent

    def log_density(self, values: ArrayLike) -> Floats:
        return self._estimate().log_pdf(np.reshape(values, (-1, 1)))

    def cdf(self, values: ArrayLike) -> Floats:
        return self._estimate().cdf(values)

    def _estimate(self) -> KernelDensity:
        estimate = KernelDensity(bandwidth=self.bandwidth, kernel=self.kernel)
        return estimate.fit(self.points[:, None], weights=self.weights)


@dataclass(frozen=True)
class Learned:
    channels: dict[str, LearnedChannel]
    """Those that have been seen often enough to have a model."""
    covariance: Floats | None
    """Of these channels, in their order."""


def learned_of(store: SensorStore, slot: int) -> Learned:
    group, limit = store.group(slot), float(store.sensors.rows[slot].limit)
    records, names = store.channels_of(slot), store.channel_names(slot)
    places = [place for place, record in enumerate(records) if record.model.history.count > INITIAL_SAMPLES]
    channels = {
        names[place]: _channel(
            records[place].model, store.compiled.channel(group, names[place])[1].exponent, group.rules.kernel, limit
        )
        for place in places
    }
    factors = store.parts(slot)[2]
    if not len(factors) or not factors.any():
        return Learned(channels, None)
    lower = np.triu(factors[0], 1).T + np.eye(len(names))
    correlation = (lower * np.maximum(np.diag(factors[0]), LEAST_INNOVATION)) @ lower.T
    scales = np.array([channel.deviation for channel in channels.values()]) / np.sqrt(np.diag(correlation))[places]
    return Learned(channels, correlation[np.ix_(places, places)] * np.outer(scales, scales))


def _channel(model: Model, exponent: float, kernel: str, limit: float) -> LearnedChannel:
    origin, reservoir, seasons = float(model.origin), model.reservoir, model.seasons
    floor = least_deviation(model.resolution, model.resolution.last, origin)
    used = reservoir.weights > 0
    levels = np.where((seasons.visits > 0) & (model.referenced == 0), origin + seasons.level.astype(float), np.nan)
    new = min(distance_for(model.calibration, DENSITY, side, limit) for side in (-1.0, 1.0))
    one_reading = 1 / (max(float(reservoir.weights.sum()), 1) * reservoir.bandwidth * math.sqrt(2 * math.pi))
    return LearnedChannel(
        exponent,
        origin + float(model.gaussians.centre[VALUE]),
        float(max(math.sqrt(model.gaussians.variance[VALUE]), floor)),
        origin + reservoir.points[used].astype(float),
        reservoir.weights[used].astype(float),
        float(reservoir.bandwidth),
        kernel,
        math.log(one_reading) - new * new / 2,
        levels[FIRST_BIN[DAILY] : FIRST_BIN[DAILY + 1]],
        levels[FIRST_BIN[WEEKLY] : FIRST_BIN[WEEKLY + 1]],
        tuple(name for name in SEASONS if name == CONTEXTS[model.contest.winner]),
        int(seasons.period) / SECOND or None,
        tuple(
            sorted(origin + float(level) for n, level in enumerate(model.modes.level) if model.modes.trusted >> n & 1)
        ),
    )
