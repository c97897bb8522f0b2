"""What the next value should be, going by the last few: a moving level, and how much of a departure from it lasts."""

import math

from streamdetect.core.elementary import clip
from streamdetect.core.jit import Record, kernel, record

LEVEL_RATE = 0.15
REACH = 4.0  # deviations by which one value may pull the level
SHIFTED_AFTER = 6  # values in a row that are out of reach on one side

FORECAST = record(level="f8", departure="f8", variance="f8", covariance="f8", pulls="i8")


@kernel
def next_value(forecast: Record) -> float:
    """The level, and a first-order autoregression on departures from it."""
    lasting = clip(forecast.covariance / (forecast.variance + 1e-300), 0.0, 1.0)
    return float(forecast.level + lasting * forecast.departure)


@kernel
def follow(forecast: Record, value: float, floor: float, rate: float) -> None:
    reach, full = REACH * max(math.sqrt(forecast.variance), floor), value - forecast.level
    departure = clip(full, -reach, reach)
    forecast.pulls = max(forecast.pulls, 0) + 1 if full > reach else min(forecast.pulls, 0) - 1 if full < -reach else 0
    forecast.level += LEVEL_RATE * departure
    forecast.variance += rate * (departure * departure - forecast.variance)
    forecast.covariance += rate * (departure * forecast.departure - forecast.covariance)
    forecast.departure = departure
    if abs(forecast.pulls) == SHIFTED_AFTER:
        forecast.level, forecast.departure, forecast.pulls = value, 0.0, 0
