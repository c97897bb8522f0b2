"""Sorting a few numbers in place. NumPy's sort allocates, and takes seconds to compile."""

from streamdetect.core.compiling.jit import routine
from streamdetect.core.compiling.records import Floats


@routine
def sort_pairs(keys: Floats, others: Floats) -> None:
    """By insertion. `others` moves with the keys, and may be the keys themselves."""
    for index in range(1, len(keys)):
        key, other, place = keys[index], others[index], index
        while place > 0 and keys[place - 1] > key:
            keys[place], others[place] = keys[place - 1], others[place - 1]
            place -= 1
        keys[place], others[place] = key, other


@routine
def median(values: Floats) -> float:
    """Of at least one value. `values` ends up sorted."""
    sort_pairs(values, values)
    return float(values[len(values) // 2] + values[(len(values) - 1) // 2]) / 2


@routine
def weighted_median(values: Floats, weights: Floats) -> float:
    """Of at least one value. Both end up sorted by value."""
    sort_pairs(values, weights)
    lower, upper, before, total = 0, 0, 0.0, 0.0
    for index in range(len(values)):
        total += weights[index]
    for index in range(len(values) - 1):
        before += weights[index]
        lower, upper = lower + (before < 0.499 * total), upper + (before < 0.501 * total)
    return float(values[lower] + values[upper]) / 2
