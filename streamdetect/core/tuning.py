"""How hard each view is to convince. `docs/benchmarks.md` says which data these numbers were chosen on."""

from typing import NamedTuple

import numpy as np

from streamdetect.core.jit import record
from streamdetect.core.views import VIEWS

REFERENCE = 5.327  # the strength of a probability of 1e-7


class Temper(NamedTuple):
    threshold: float
    """The distance, in deviations, that has the reference strength on a channel with no peaks."""
    usual_peak: float
    """A peak raises the threshold by how far it exceeds this, as a logarithm."""
    first_weight: float
    """Of the highest peak."""
    others_weight: float
    """Of the other peaks together."""
    lead: float
    """How far a peak may count above the next, so that a few great incidents do not blind the view."""
    readings: float
    """In which a peak fades by a factor of e."""
    youth: float
    """After this many readings the threshold is still twice its final value."""


_LEVEL = (4.1, 0.26, 0.77, 0.36, 100_000, 18)
_LOCAL = (3.6, 0.13, 1.15, 1.1, 24_000, 13)
_WINDOW = (4.3, 0.51, 0.68, 0.74, 100_000, 60)
_SPREAD = (4.1, 0.0, 1.1, 9.0, 1_700, 60)
_NOVELTY = (3.5, 0.02, 0.67, 1.4, 100_000, 185)

_TEMPERS = {
    "value": Temper(7.2, *_LEVEL),
    "change": Temper(8.0, *_LOCAL),
    "context": Temper(9.4, *_LOCAL),
    "context_mean": Temper(7.4, *_WINDOW),
    "mean": Temper(6.2, *_WINDOW),
    "spread": Temper(7.3, *_SPREAD),
    "long_mean": Temper(7.4, *_WINDOW),
    "long_spread": Temper(7.0, *_WINDOW),
    "density": Temper(7.1, *_NOVELTY),
    "gap": Temper(20.6, *_NOVELTY),
    "relation": Temper(12.0, *_WINDOW),
    "agreement": Temper(5.4, 5.2, 0.1, 0.9, 1.0, 8_000, 60),
}
_OPTIONAL = Temper(8.0, *_WINDOW)

TEMPERS = np.array([_TEMPERS.get(view, _OPTIONAL) for view in VIEWS], record(**dict.fromkeys(Temper._fields, "f8")))
