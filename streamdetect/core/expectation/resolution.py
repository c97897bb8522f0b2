"""The smallest step that a channel takes, and the range that it keeps to. One such step is never a surprise."""

from streamdetect.core.compiling.jit import kernel
from streamdetect.core.compiling.records import Record
from streamdetect.core.params import FLOAT_NOISE, LEVEL_SHARE, NEGLIGIBLE, STEP_SHARE, STEPS_TO_LEARN, TINY


class Resolution(Record):
    last: float
    step: float
    changes: int
    lowest: float  # of the values outside episodes
    highest: float


@kernel
def _noise(resolution: Resolution, value: float) -> float:
    size = min(abs(value), abs(resolution.last))
    return max(FLOAT_NOISE * size, NEGLIGIBLE * min(size, resolution.highest - resolution.lowest))


@kernel
def _step_with(resolution: Resolution, value: float) -> float:
    step = abs(value - resolution.last)
    return step if step > _noise(resolution, value) and not 0 < resolution.step < step else resolution.step


@kernel
def least_deviation(resolution: Resolution, value: float, level: float) -> float:
    """The floor under every standard deviation of the channel."""
    step = _step_with(resolution, value)
    if resolution.changes < STEPS_TO_LEARN:
        return max(LEVEL_SHARE * abs(level), STEP_SHARE * step if _is_last_digit(step, level) else TINY)
    return max(STEP_SHARE * step, TINY)


@kernel
def _is_last_digit(step: float, level: float) -> bool:
    """Whether a steady channel's first move looks like the flicker of its display, as from 21 to 22."""
    return min(abs(step - 1), abs(step - 0.5), abs(step - 0.1)) < 1e-5 and 10 * step <= abs(level)


@kernel
def learn_resolution(resolution: Resolution, value: float, first: bool, ordinary: bool) -> None:
    if first:
        resolution.lowest = resolution.highest = value
    else:
        step, noise = abs(value - resolution.last), _noise(resolution, value)
        # The known step was only rounding, or else these are two huge error codes. The next few steps will tell.
        if 0 < resolution.step <= noise < step:
            resolution.step, resolution.changes = 0.0, 0
        resolution.step, resolution.changes = _step_with(resolution, value), resolution.changes + (step > noise)
    if ordinary:
        resolution.lowest, resolution.highest = min(resolution.lowest, value), max(resolution.highest, value)
    resolution.last = value
