"""Welford's running mean and variance, with forgetting."""

from streamdetect.core.compiling.jit import kernel


@kernel
def learning_rate(count: float, memory: float) -> float:
    """The weight of a sample that follows `count` others: equal weights up to `memory`, then exponential ones."""
    return 1 / min(count + 1, memory)


@kernel
def welford(mean: float, variance: float, deviation: float, rate: float) -> tuple[float, float]:
    """The mean and the variance after a sample that lies `deviation` from the mean."""
    return mean + rate * deviation, (1 - rate) * (variance + rate * deviation * deviation)
