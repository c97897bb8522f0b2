"""exp and log from +, -, * and / alone: unlike the platform's, they vectorise and agree on every machine."""

import math

import numpy as np

from streamdetect.core.compiling.jit import kernel

LN2 = 0.6931471805599453
_ROUNDER = 6755399441055744.0  # adding 1.5 * 2**52 leaves the nearest integer in the low bits


@kernel
def bits_of(x: float) -> int:
    """The float's bits. For floats that are not negative, they sort as the floats do."""
    return np.float64(x).view(np.int64)  # type: ignore[return-value]


@kernel
def from_bits(bits: int) -> float:
    return np.int64(bits).view(np.float64)


@kernel
def exp(x: float) -> float:
    """Right to 1e-9 of the result for |x| <= 700, and clipped at its ends beyond."""
    x = min(max(x, -700.0), 700.0)
    shifted = x * (1 / LN2) + _ROUNDER
    r = x - (shifted - _ROUNDER) * LN2
    tail = 1 / 24 + r * (1 / 120 + r * (1 / 720 + r * (1 / 5040 + r * (1 / 40320))))
    return (1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * tail)))) * from_bits(((bits_of(shifted) + 1023) & 2047) << 52)


@kernel
def log(x: float) -> float:
    """Right to 1e-13 for positive, normal x."""
    exponent = (bits_of(x * math.sqrt(2.0)) >> 52) - 1023
    mantissa = from_bits(bits_of(x) - (exponent << 52))
    s = (mantissa - 1) / (mantissa + 1)
    q = s * s
    series = 1 + q * (1 / 3 + q * (1 / 5 + q * (1 / 7 + q * (1 / 9 + q * (1 / 11 + q * (1 / 13 + q * (1 / 15)))))))
    return exponent * LN2 + 2 * s * series


@kernel
def power(x: float, exponent: float) -> float:
    """x ** exponent for x >= 0."""
    return exp(exponent * log(x)) if x > 0 else 0.0


@kernel
def clip(x: float, low: float, high: float) -> float:
    return min(max(x, low), high)


@kernel
def squared(x: float) -> float:
    """In double precision, even of a single: compiled, `float` does not widen it."""
    return (1.0 * x) * x


@kernel
def wrap(difference: float, turn: float) -> float:
    """The shortest way round a circle of length `turn`; 0 stands for a straight line."""
    return difference - turn * float(np.rint(difference / turn)) if turn else difference
