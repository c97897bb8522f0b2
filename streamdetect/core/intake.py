"""From the number a sensor sent to the value that is modelled: missing codes, counters, derivation, transforms."""

import math

from streamdetect.core.elementary import clip, exp, log, power
from streamdetect.core.jit import Floats, Record, Records, kernel, record, routine
from streamdetect.core.rules import SECOND

LARGEST = 1e100  # values are held within this, so that their squares stay finite
RESET_AFTER = 3  # readings below a counter's last total

OPERATIONS = ("channel", "number", "+", "-", "*", "/", "**", "min", "max", "abs", "sqrt", "log")
CHANNEL, NUMBER, ADD, SUBTRACT, MULTIPLY, DIVIDE, POWER, MIN, MAX, ABS, SQRT, LOG = range(len(OPERATIONS))
STACK_SIZE = 512  # each character of an expression pushes one number at most

COUNTER = record(known="?", total="f8", time="i8", below="i8", rises="i8", falls="i8")


@kernel
def measured(rules: Record, raw: float) -> float:
    """`raw`, or NaN when it stands for no measurement."""
    for index in range(rules.missing_count):
        if raw == rules.missing[index]:
            return math.nan
    return clip(raw, -LARGEST, LARGEST) if math.isfinite(raw) else math.nan


@kernel
def counter_rate(counter: Record, total: float, time: int) -> float:
    """Growth per second; NaN across a dip or a reset, where it cannot be known."""
    if not counter.known or total < counter.total or time <= counter.time or counter.below > 0:
        return math.nan
    return float((total - counter.total) * SECOND / (time - counter.time))


@kernel
def count_on(counter: Record, total: float, time: int) -> None:
    """Also run on channels that are not counters, to notice those that should be."""
    if counter.known:
        counter.rises += total > counter.total
        counter.falls += total < counter.total and counter.below == 0
        if total < counter.total and counter.below < RESET_AFTER:
            counter.below += 1  # it may come back, and the way back up is no growth
            return
        if time == counter.time:
            return
    counter.known, counter.total, counter.time, counter.below = True, total, time, 0


@kernel
def transform(value: float, exponent: float) -> float:
    """A power that keeps the sign, or for exponent 0 the logarithm, which is NaN below zero."""
    if exponent == 1:
        return value
    if exponent == 0:
        return log(value) if value > 1 / LARGEST else math.nan
    return math.copysign(min(power(abs(value), exponent), LARGEST), value)


@routine
def restore(value: float, exponent: float) -> float:
    """The inverse of `transform`."""
    return exp(value) if exponent == 0 else transform(value, 1 / exponent)


@routine
def derive(program: Records, channels: Records, looks: Records, stack: Floats) -> float:
    """Run a derived channel's program. An operand that this reading lacks keeps its last value; all may not."""
    depth, fresh = 0, False
    for index in range(len(program)):
        step = program[index]
        if step.operation <= NUMBER:
            stack[depth] = step.number
            for c in range(len(channels) if step.operation == CHANNEL else 0):
                if channels[c].name == step.name:
                    fresh |= not math.isnan(looks[c].value)
                    last = math.nan if channels[c].outside else channels[c].latest
                    stack[depth] = last if math.isnan(looks[c].value) else looks[c].value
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
