"""The smallest step that a channel takes. One such step is never a surprise, however steady the channel is."""

from streamdetect.core.compiling.jit import kernel
from streamdetect.core.compiling.records import Record

CHANGES_TO_LEARN = 4
STEP_SHARE = 0.3  # rounding to a step adds noise of 0.29 steps
LEVEL_SHARE = 0.002  # until a step is known
TINY = 1e-30


class Resolution(Record):
    last: float
    step: float
    changes: int


@kernel
def _step_with(resolution: Resolution, value: float) -> float:
    step: float = abs(value - resolution.last)
    return step if step > 0 and (step < resolution.step or resolution.changes == 0) else resolution.step


@kernel
def least_deviation(resolution: Resolution, value: float, level: float) -> float:
    """The floor under every standard deviation of the channel."""
    step = _step_with(resolution, value)
    if resolution.changes < CHANGES_TO_LEARN:
        return max(LEVEL_SHARE * abs(level), STEP_SHARE * step if _is_last_digit(step, level) else TINY)
    return max(STEP_SHARE * step, TINY)


@kernel
def _is_last_digit(step: float, level: float) -> bool:
    """Whether a steady channel's first move scores like the flicker of its display, as from 21 to 22."""
    return min(abs(step - 1), abs(step - 0.5), abs(step - 0.1)) < 1e-5 and 10 * step <= abs(level)


@kernel
def learn_resolution(resolution: Resolution, value: float, first: bool) -> None:
    if not first:
        resolution.step = _step_with(resolution, value)
        resolution.changes += value != resolution.last
    resolution.last = value
