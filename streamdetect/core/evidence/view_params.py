"""How hard each view is to convince. `docs/benchmarks.md` says which data these numbers were chosen on."""

from streamdetect.core.compiling.records import Record, zeros
from streamdetect.core.evidence.views import VIEWS

REFERENCE = 5.327  # the strength of a probability of 1e-7


class ViewParams(Record):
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


_LEVEL = (4.1, 0.3, 1.1, 0.25, 100_000, 60)
_LOCAL = (3.6, 0.15, 2.3, 2.1, 35_000, 60)
_WINDOW = (4.7, 0.4, 1.0, 1.5, 100_000, 40)
_LONG = (4.3, 0.2, 0.8, 1.0, 100_000, 40)
_SPREAD = (4.2, 0.0, 0.8, 10.0, 1_700, 60)
_NOVELTY = (2.6, 0.2, 0.45, 1.15, 400_000, 200)

_BY_VIEW = {
    "value": (7.1, *_LEVEL),
    "change": (6.9, *_LOCAL),
    "context": (8.8, *_LOCAL),
    "context_mean": (8.5, *_WINDOW),
    "mean": (5.8, *_WINDOW),
    "spread": (7.1, *_SPREAD),
    "long_mean": (7.2, *_LONG),
    "long_spread": (6.7, *_LONG),
    "density": (8.6, *_NOVELTY),
    "gap": (25.0, *_NOVELTY),
    "relation": (9.0, 6.0, 0.1, 0.9, 0.3, 30_000, 60),
    "agreement": (5.0, 6.0, 0.1, 0.8, 1.0, 8_000, 60),
}
_OPTIONAL = (8.0, *_WINDOW)

VIEW_PARAMS = zeros(ViewParams, len(VIEWS))
VIEW_PARAMS[:] = [_BY_VIEW.get(view, _OPTIONAL) for view in VIEWS]
