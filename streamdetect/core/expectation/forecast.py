"""What the next value should be, going by the last few: a moving level, and how much of a departure from it lasts."""

import math

from streamdetect.core.compiling.elementary import clip
from streamdetect.core.compiling.jit import kernel
from streamdetect.core.compiling.records import Record
from streamdetect.core.params import LEVEL_RATE, MAX_PULL, SHIFTED_AFTER


class Forecast(Record):
    level: float
    departure: float
    variance: float
    covariance: float
    pulls: int


@kernel
def next_value(forecast: Forecast) -> float:
    """The level, and a first-order autoregression on departures from it."""
    lasting = clip(forecast.covariance / (forecast.variance + 1e-300), 0.0, 1.0)
    return float(forecast.level + lasting * forecast.departure)


@kernel
def follow(forecast: Forecast, value: float, floor: float, rate: float) -> None:
    reach, full = MAX_PULL * max(math.sqrt(forecast.variance), floor), value - forecast.level
    departure = clip(full, -reach, reach)
    forecast.pulls = max(forecast.pulls, 0) + 1 if full > reach else min(forecast.pulls, 0) - 1 if full < -reach else 0
    forecast.level += LEVEL_RATE * departure
    forecast.variance += rate * (departure * departure - forecast.variance)
    forecast.covariance += rate * (departure * forecast.departure - forecast.covariance)
    forecast.departure = departure
    if abs(forecast.pulls) == SHIFTED_AFTER:
        forecast.level, forecast.departure, forecast.pulls = value, 0.0, 0
