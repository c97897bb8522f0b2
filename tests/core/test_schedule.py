import numpy as np

from streamdetect.core.timing.schedule import Timer, reschedule
from streamdetect.core.units import NEVER


def test_the_head_is_always_the_earliest_deadline_and_then_the_lowest_slot(built):
    rng, heap, deadlines = np.random.default_rng(0), np.zeros(40, Timer.dtype), []
    for turn in range(2_000):
        if turn % 50 == 0:
            heap[len(deadlines)] = NEVER, len(deadlines), len(deadlines)
            deadlines.append(NEVER)
        slot = int(heap[0].slot if turn % 2 else rng.integers(len(deadlines)))
        deadlines[slot] = turn // 20 + int(rng.integers(8))
        built(reschedule)(heap, len(deadlines), slot, deadlines[slot])
        assert (heap[0].due, heap[0].slot) == (min(deadlines), np.argmin(deadlines))
    assert heap["due"][heap["place"]].tolist() == deadlines
