"""A channel's level and spread as a function of other signals: a sum of curves, one for each, straight between knots.

The signals are its drivers and its peers' consensus, or else the channel of its own sensor that it follows best.
"""

import math
from typing import Annotated

from streamdetect.core.compiling.elementary import clip, exp, squared, wrap
from streamdetect.core.compiling.jit import kernel, routine
from streamdetect.core.compiling.records import Floats, Floats32, Record
from streamdetect.core.compiling.slicing import part
from streamdetect.core.expectation.initial_samples import is_code
from streamdetect.core.params import (
    CURVE_CLIP,
    CURVE_MEMORY,
    CURVE_POOL_SHARE,
    EXTRAPOLATION_DOUBT,
    INPUT_CLIP,
    INPUTS,
    KNOTS,
    RANGE_MARGIN,
    SETTLED_KNOT,
    WIDEST,
    WILD_INPUT,
)

_ALL = INPUTS * KNOTS


class Curves(Record):
    weight: float  # of all samples
    mean: float  # of the channel
    variance: float
    pool: float  # the variance of the misses
    absorbed: float  # how far learning has moved the whole sum
    input_mean: Annotated[Floats, INPUTS]
    input_variance: Annotated[Floats, INPUTS]
    covariance: Annotated[Floats, INPUTS]
    first: Annotated[Floats, INPUTS]  # where the first knot is, and the step between knots
    step: Annotated[Floats, INPUTS]
    level: Annotated[Floats32, _ALL]
    spread: Annotated[Floats32, _ALL]
    visits: Annotated[Floats32, _ALL]


@kernel
def _locate(curves: Curves, curve: int, x: float) -> tuple[int, float, float]:
    """The knot before `x`, the share of the next, and how far `x` is beyond the ends."""
    step = curves.step[curve]
    position = (x - curves.first[curve]) / step if step > 0 else 0.0
    inside = min(position, KNOTS - 1.0) if position > 0 else 0.0
    knot = min(int(inside), KNOTS - 2)
    return curve * KNOTS + knot, inside - knot, x - curves.first[curve] - inside * step


@kernel
def _between(values: Floats32, knot: int, share: float) -> float:
    return float(values[knot] + share * (values[knot + 1] - values[knot]))


@routine
def _point(curves: Curves, curve: int, x: float) -> tuple[float, float, float]:
    """One curve's level, the spread, and the visits behind them. Past its ends it goes on with the mean slope."""
    knot, share, beyond = _locate(curves, curve, x)
    level, spread = _between(curves.level, knot, share), _between(curves.spread, knot, share)
    if beyond == 0:
        return level, spread, _between(curves.visits, knot, share)
    variance = curves.input_variance[curve] + 1e-300
    rise = clip(beyond * curves.covariance[curve] / variance, -WIDEST, WIDEST)
    doubt = min(EXTRAPOLATION_DOUBT * abs(beyond) * math.sqrt(curves.variance / variance), WIDEST)
    doubt = doubt if curves.input_variance[curve] > 0 else WIDEST  # beside a constant, no slope is known
    return (
        level + rise,
        spread + doubt,
        _between(curves.visits, knot, share) * curves.step[curve] / (curves.step[curve] + abs(beyond)),
    )


@routine
def along(curves: Curves, inputs: Floats) -> tuple[float, float]:
    """The level and the variance at these values of the signals."""
    level, own, widest, doubt = 0.0, 0.0, 0.0, CURVE_POOL_SHARE
    for curve in range(len(inputs)):
        part_level, spread, visits = _point(curves, curve, inputs[curve])
        level, widest, doubt = level + part_level, max(widest, spread), doubt + 1 / (0.25 + visits)
        own = spread if curve == 0 else own
    return level, (own * own + widest * widest) / 2 * (1 + doubt) + doubt * curves.pool


@routine
def learn_curves(curves: Curves, inputs: Floats, value: float, floor: float, turn: float, scratch: Floats) -> None:
    trust = _learn_moments(curves, inputs, value)
    if trust * WILD_INPUT * WILD_INPUT < INPUT_CLIP * INPUT_CLIP:
        return
    for curve in range(len(inputs)):
        _cover(curves, curve, inputs[curve], scratch)
    level, variance = along(curves, inputs)
    miss = wrap(value - level, turn)
    if curves.weight > KNOTS:
        reach = CURVE_CLIP * max(math.sqrt(variance), floor)
        miss = clip(miss, -reach, reach)
        curves.absorbed += miss / curves.weight
    curves.pool += (miss * miss - curves.pool) * min(3 / curves.weight, 1.0) if curves.weight > 1 else 0.0
    for curve in range(len(inputs)):
        knot, share, _ = _locate(curves, curve, inputs[curve])
        for place, pull in ((knot, 1 - share), (knot + 1, share)):
            curves.visits[place] += pull
            # Twice the plain rate, so that the first wild misses soon count for nothing.
            rate, before = 2 * pull / (curves.visits[place] + len(inputs)), squared(curves.spread[place])
            curves.level[place] += rate * miss
            curves.spread[place] = math.sqrt(max(before + rate * (miss * miss - before), 0.0))


@kernel
def _learn_moments(curves: Curves, inputs: Floats, value: float) -> float:
    """Returns the weight that the sample got: less than 1 when a signal is far out."""
    trust = 1.0
    for curve in range(len(inputs)):
        miss, variance = inputs[curve] - curves.input_mean[curve], curves.input_variance[curve]
        if curves.weight > KNOTS and miss * miss > INPUT_CLIP * INPUT_CLIP * variance > 0:
            trust = min(trust, INPUT_CLIP * INPUT_CLIP * variance / (miss * miss))
        if curves.weight == 0 or is_code(curves.input_mean[curve], variance == 0, inputs[curve]):
            _begin(curves, inputs, value)
            return 1.0
    curves.weight += trust
    rate, rise = trust / curves.weight, value - curves.mean
    curves.mean, curves.variance = curves.mean + rate * rise, (1 - rate) * (curves.variance + rate * rise * rise)
    for curve in range(len(inputs)):
        miss = inputs[curve] - curves.input_mean[curve]
        curves.input_mean[curve] += rate * miss
        curves.input_variance[curve] = (1 - rate) * (curves.input_variance[curve] + rate * miss * miss)
        curves.covariance[curve] = (1 - rate) * (curves.covariance[curve] + rate * miss * rise)
    return trust


@routine
def _begin(curves: Curves, inputs: Floats, value: float) -> None:
    curves.weight, curves.mean, curves.variance, curves.pool, curves.absorbed = 1.0, value, 0.0, 0.0, 0.0
    for curve in range(len(inputs)):
        curves.input_mean[curve] = curves.first[curve] = inputs[curve]
        curves.input_variance[curve] = curves.covariance[curve] = curves.step[curve] = 0.0
    for place in range(_ALL):
        curves.level[place], curves.spread[place], curves.visits[place] = value * (place < KNOTS), 0.0, 0.0


@routine
def _cover(curves: Curves, curve: int, x: float, scratch: Floats) -> None:
    """Lay the knots out afresh if `x` is past their ends."""
    beyond, low = _locate(curves, curve, x)[2], curves.first[curve]
    high = low + (KNOTS - 1) * curves.step[curve]
    if abs(beyond) <= 1e-9 * (high - low):
        return
    margin = RANGE_MARGIN * (high - low)
    low, high = (low, x + margin) if beyond > 0 else (x - margin, high)
    step, points = (high - low) / (KNOTS - 1), part(scratch, 0, 3 * KNOTS)
    for knot in range(KNOTS):
        at = low + knot * step
        level, spread, visits = _point(curves, curve, at)
        # New knots cut the corners of the old, so the curve is less sure there, and has to settle again.
        bend = level - (_point(curves, curve, at - step / 2)[0] + _point(curves, curve, at + step / 2)[0]) / 2
        points[3 * knot], points[3 * knot + 1] = level, math.sqrt(spread * spread + bend * bend)
        points[3 * knot + 2] = min(visits, SETTLED_KNOT) * (abs(_locate(curves, curve, at)[2]) < step / 2)
    curves.first[curve], curves.step[curve] = low, step
    for knot in range(KNOTS):
        place = curve * KNOTS + knot
        curves.level[place], curves.spread[place] = (
            clip(points[3 * knot], -WIDEST, WIDEST),
            min(points[3 * knot + 1], WIDEST),
        )
        curves.visits[place] = points[3 * knot + 2]


@routine
def age_curves(curves: Curves, elapsed: float) -> None:
    """A knot that is seldom visited keeps what it knows."""
    kept = exp(-elapsed / CURVE_MEMORY)
    curves.weight = max(curves.weight * kept, min(curves.weight, 2.0 * KNOTS))
    for place in range(_ALL):
        curves.visits[place] = max(curves.visits[place] * kept, min(curves.visits[place], SETTLED_KNOT))


@routine
def loosen_curves(curves: Curves, shift: float) -> None:
    """After a lasting change by about `shift`, which may differ along the curve."""
    curves.weight = min(curves.weight, 2.0 * KNOTS)
    for place in range(_ALL):
        curves.spread[place] = min(curves.spread[place] + abs(shift), WIDEST)
        curves.visits[place] = min(curves.visits[place], 1.0)
