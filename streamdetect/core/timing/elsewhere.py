"""For a detector that sees only a part of the stream: time that passes while the stream goes on elsewhere."""

from streamdetect.core.config import Config
from streamdetect.core.state import State
from streamdetect.core.timing.timers import deadlines
from streamdetect.core.units import LONGEST_RUN, NEVER


def soonest_silence(state: State, config: Config) -> tuple[int, int]:
    """The shortest limit of any sensor that can still fall silent, and the least time left. NEVER if none can."""
    stream, limit, left = state.stream[0], NEVER, NEVER
    for slot in range(stream.sensors):
        sensor = state.sensors[slot]
        if sensor.alive:
            deadline = deadlines(sensor, config.sensors[sensor.config_index])[1]
            if deadline - sensor.cadence.timer_start < NEVER:
                limit, left = min(limit, deadline - sensor.cadence.timer_start), min(left, deadline - stream.clock.now)
    return limit, left


def run_on(state: State, move: int, step: int) -> None:
    """Move the stream's clock as readings that are `step` apart would. Timers stay one step behind."""
    clock = state.stream[0].clock
    clock.now = min(clock.now + move, LONGEST_RUN)
    clock.watermark = max(clock.watermark, clock.now - step)
    if clock.front != -NEVER:
        clock.front = clock.stamp = clock.front + move
