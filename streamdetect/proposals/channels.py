"""What one channel's values show: error codes, a running total, an angle."""

import math
import re

import numpy as np

from streamdetect.core.units import DAY
from streamdetect.detector.status import RISING, only_rises
from streamdetect.proposals.proposal import Proposal
from streamdetect.proposals.series import Series

FEWEST_CODES, FEWEST_LEVELS, FEWEST_CROSSINGS = 3, 20, 6
# All nines, or the end of an integer's range, wherever the decimal point is. A negative code may be shorter.
_CODE = re.compile(r"-?([67]?9{3,}|3276[78]|6553[56]|214748364[78]|429496729[56])|-(99|127|128|2|1)|255")
_OVERFLOW = 1e30
_TURNS = (360, round(math.tau, 6))


def error_codes(series: Series) -> Proposal | None:
    """Values that look like codes, recur, and lie further from all the others than those do from each other."""
    if series.is_set("missing_values") or series.rules.ignore:
        return None
    levels, counts = np.unique(series.values, return_counts=True)
    ends = {0, 1, len(levels) - 2, len(levels) - 1}
    suspects = [place for place in sorted(ends) if counts[place] >= FEWEST_CODES and _is_code(levels[place])]
    if not suspects or len(levels) < FEWEST_LEVELS:
        return None
    low, high = np.quantile(series.without(levels[suspects].tolist()).values, (0.001, 0.999))
    far = [place for place in suspects if not low - (high - low) <= levels[place] <= high + (high - low)]
    if not far:
        return None
    codes = levels[far].tolist()
    reason = (
        f"{series.name} reads exactly {' or '.join(f'{code:.10g}' for code in codes)} {counts[far].sum():,} times, "
        f"far from its usual {low:.4g} to {high:.4g}, like an error code"
    )
    return Proposal([series.sensor], series.name, "missing_values", codes, reason)


def counter(series: Series) -> Proposal | None:
    """A smooth quantity also rises for a while, so it takes a day, and most falls must be resets."""
    values, steps = series.values, np.diff(series.values)
    if series.is_set("counter", "wraps_at") or series.rules.ignore or np.ptp(series.time) < DAY or values.min() < 0:
        return None
    falls, resets = np.count_nonzero(steps < 0), np.count_nonzero(values[1:] < values[:-1] / 2)
    if not only_rises(int(np.count_nonzero(steps > 0)), int(falls)) or falls > 2 * resets + 1:
        return None
    return Proposal([series.sensor], series.name, "counter", True, f"{series.name} {RISING}")


def angle(series: Series) -> Proposal | None:
    """It fills one turn up to both ends, and jumps from end to end far more often than half way round."""
    if series.is_set("wraps_at", "counter", "transform") or series.rules.ignore:
        return None
    values, jumps = series.values, np.abs(np.diff(series.values))
    low, high = values.min(), values.max()
    for turn in _TURNS:
        first = 0 if low >= 0 else -turn / 2
        if not (-1e-3 <= (low - first) / turn < 0.02 and 0.98 < (high - first) / turn <= 1 + 1e-3):
            continue
        across = np.flatnonzero(jumps > 0.8 * turn)
        # Something that is switched on and off always jumps from, or to, the same value.
        ends = np.sort([values[across], values[across + 1]], axis=0)
        varied = min(len(np.unique(end)) for end in ends) >= FEWEST_CROSSINGS / 2
        halfway = int(np.count_nonzero(np.abs(jumps / turn - 0.5) < 0.1))
        if varied and len(across) >= max(FEWEST_CROSSINGS, 2 * halfway):
            reason = f"{series.name} jumps between {first:g} and {first + turn:g} {len(across):,} times, like an angle"
            return Proposal([series.sensor], series.name, "wraps_at", turn, reason)
    return None


def _is_code(value: float) -> bool:
    return abs(value) >= _OVERFLOW or bool(_CODE.fullmatch(f"{value:.10g}".replace(".", "").rstrip("0")))
