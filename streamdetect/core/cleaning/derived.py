"""Channels that are computed from the others, on a small stack machine."""

import math

from streamdetect.core.cleaning.transforms import transform
from streamdetect.core.compiling.elementary import power
from streamdetect.core.compiling.jit import kernel, routine
from streamdetect.core.compiling.records import Floats, Records
from streamdetect.core.config import Instruction
from streamdetect.core.state import Channel
from streamdetect.core.workspace import ChannelScore

OPERATIONS = ("channel", "number", "+", "-", "*", "/", "**", "min", "max", "abs", "sqrt", "log")
OPERAND, NUMBER, ADD, SUBTRACT, MULTIPLY, DIVIDE, POWER, MIN, MAX, ABS, SQRT, LOG = range(len(OPERATIONS))
STACK_SIZE = 512  # each character of an expression pushes one number at most


@routine
def derive(
    program: Records[Instruction], channels: Records[Channel], scores: Records[ChannelScore], stack: Floats
) -> float:
    """Run a derived channel's program. An operand that this reading lacks keeps its last value; all may not."""
    depth, fresh = 0, False
    for index in range(len(program)):
        step = program[index]
        if step.operation <= NUMBER:
            stack[depth] = step.number
            for c in range(len(channels) if step.operation == OPERAND else 0):
                if channels[c].name == step.name:
                    fresh |= not math.isnan(scores[c].value)
                    last = math.nan if channels[c].outside else channels[c].latest
                    stack[depth] = last if math.isnan(scores[c].value) else scores[c].value
            depth += 1
        else:
            last = stack[depth - 1]
            depth -= step.operation < ABS
            stack[depth - 1] = _apply(step.operation, stack[depth - 1], last)
        if not math.isfinite(stack[depth - 1]):
            return math.nan
    return float(stack[0]) if fresh else math.nan


@kernel
def _apply(operation: int, a: float, b: float) -> float:
    if operation == ADD:
        return a + b
    if operation == SUBTRACT:
        return a - b
    if operation == MULTIPLY:
        return a * b
    if operation == DIVIDE:
        return a / b if b != 0 else math.nan
    if operation == POWER:
        sign = 1.0 if a >= 0 or b % 2 == 0 else -1.0 if b % 2 == 1 else math.nan
        return sign * power(abs(a), b) if a != 0 or b > 0 else 1.0 if b == 0 else math.nan
    if operation == MIN:
        return min(a, b)
    if operation == MAX:
        return max(a, b)
    if operation == ABS:
        return abs(a)
    if operation == SQRT:
        return math.sqrt(a) if a >= 0 else math.nan
    return transform(a, 0.0)
