"""Between a channel's own units and the scale on which it is modelled."""

import math

from streamdetect.core.compiling.elementary import exp, log, power
from streamdetect.core.compiling.jit import kernel, routine
from streamdetect.core.params import LARGEST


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
