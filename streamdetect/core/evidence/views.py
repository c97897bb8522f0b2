"""The ways in which a reading is looked at: one row for each. `docs/detection.md` says what each is for."""

import math
from enum import Flag, auto
from typing import NamedTuple

import numpy as np

from streamdetect.core.compiling.jit import kernel
from streamdetect.core.compiling.records import Record, Records, zeros
from streamdetect.core.incidents.lifecycle import COLLECTIVE, CONTEXTUAL, POINT
from streamdetect.core.params import SHIFT_MEMORY


class Trait(Flag):
    # Its group. Each group is laid out as one run, so that loops over it vectorise.
    FAST = auto()  # a feature of the last few readings, under a Gaussian
    SLOW = auto()  # the residual, averaged over event time, under a Gaussian
    OPTIONAL = auto()  # like FAST, for sensors that ask for it
    DIRECT = auto()  # gives its own distance
    JOINT = auto()  # of a sensor's channels together
    # What its feature is.
    LEVEL = auto()  # a level in the channel's units
    RESIDUAL = auto()  # a departure from the expectation, in its spreads
    SPREAD = auto()
    SLOPE = auto()
    COUNT = auto()
    # How it behaves.
    WINDOW = auto()  # it is computed from a window
    SHIFT = auto()  # when it is abnormal, the channel is away from its expected level
    SINGLE = auto()  # it judges single values, so it has a band
    LAGGING = auto()  # it stays abnormal for a while after a fault


class Sensitivity(NamedTuple):
    """How hard a view is to convince. `docs/benchmarks.md` says how these were chosen."""

    threshold: float
    """The distance, in deviations, that has the reference strength on a channel with no peaks."""
    usual_peak: float = math.inf
    """A peak raises the threshold by how far it exceeds this, as a logarithm."""
    first_weight: float = 0.0
    """Of the highest peak."""
    others_weight: float = 0.0
    """Of the other peaks together."""
    lead: float = 0.0
    """How far a peak may count above the next, so that a few great incidents do not blind the view."""
    readings: float = math.inf
    """In which a peak fades by a factor of e. No more than one a minute is counted."""
    youth: float = 0.0
    """After this many independent readings the threshold is still twice its final value."""
    isolation: float = math.inf
    """This many times the end of the channel's ordinary tail is abnormal, however often it has happened."""


class View(NamedTuple):
    name: str
    kind: int
    traits: Trait
    model: str
    feature: str
    """It is in use when the sensor's `models` and the channel's `features` have these."""
    sensitivity: Sensitivity


T, S = Trait, Sensitivity
_MEAN, _SPREAD = T.LEVEL | T.WINDOW | T.SHIFT, T.SPREAD | T.WINDOW
_SHIFT, _NEW = T.SLOW | T.RESIDUAL | T.SHIFT | T.LAGGING, T.DIRECT | T.SINGLE
_EXTRAS = {"minimum": T.LEVEL, "maximum": T.LEVEL, "slope": T.SLOPE, "count": T.COUNT}

# fmt: off
_ROWS = (
    View("value", POINT, T.FAST | T.LEVEL | T.SINGLE | T.SHIFT, "gaussian", "value",
         S(6.7, 4.1, 0.3, 1.1, 0.25, 100_000, 60, 2.1)),
    View("change", POINT, T.FAST | T.SINGLE, "gaussian", "change",
         S(8.5, 3.6, 0.5, 2.3, 2.1, 35_000, 60)),
    View("context", CONTEXTUAL, T.FAST | T.RESIDUAL | T.SINGLE | T.SHIFT, "gaussian", "value",
         S(12.0, 3.6, 0.3, 2.3, 2.1, 35_000, 60, 4.0)),
    View("mean", COLLECTIVE, T.FAST | _MEAN, "gaussian", "mean",
         S(5.8, 4.7, 0.4, 1.0, 1.5, 100_000, 40)),
    View("spread", COLLECTIVE, T.FAST | _SPREAD, "gaussian", "spread",
         S(7.1, 4.2, 0.01, 0.8, 10.0, 1_700, 60)),
    View("long_mean", COLLECTIVE, T.FAST | _MEAN, "gaussian", "long_mean",
         S(7.2, 4.3, 0.2, 0.8, 1.0, 100_000, 40)),
    View("long_spread", COLLECTIVE, T.FAST | _SPREAD, "gaussian", "long_spread",
         S(6.7, 4.3, 0.2, 0.8, 1.0, 100_000, 40)),
    View("context_mean", CONTEXTUAL, _SHIFT, "gaussian", "mean",
         S(7.4, 3.5, 0.5, 1.0, 1.0, 100_000, 40, 3.0)),
    View("hours_mean", CONTEXTUAL, _SHIFT, "gaussian", "long_mean",
         S(4.6, 3.0, 0.5, 1.0, 1.0, 100_000, 40, 3.0)),
    *(View(scale + name, COLLECTIVE, T.OPTIONAL | T.WINDOW | traits, "gaussian", scale + name,
           S(8.0, 4.7, 0.4, 1.0, 1.5, 100_000, 40)) for scale in ("", "long_") for name, traits in _EXTRAS.items()),
    View("density", POINT, _NEW | T.SHIFT, "kde", "value",
         S(8.6, 2.6, 0.2, 0.45, 1.15, 400_000, 200)),
    View("gap", POINT, _NEW, "kde", "value",
         S(25.0, 2.6, 0.2, 0.45, 1.15, 400_000, 200)),
    View("stopped", CONTEXTUAL, T.DIRECT | T.SHIFT, "gaussian", "value",
         S(1.0)),
    View("dwell", COLLECTIVE, T.DIRECT, "gaussian", "long_mean",
         S(1.0)),
    View("drift", COLLECTIVE, T.DIRECT, "gaussian", "long_mean",
         S(9.0)),
    View("relation", CONTEXTUAL, T.JOINT | T.SINGLE, "multivariate", "value",
         S(9.0, 6.0, 0.1, 0.9, 0.3, 30_000, 60, 2.5)),
    View("agreement", COLLECTIVE, T.JOINT, "multivariate", "change",
         S(4.3, 6.0, 0.1, 0.8, 1.0, 8_000, 60)),
)
# fmt: on

_GROUPS = (T.FAST, T.SLOW, T.OPTIONAL, T.DIRECT, T.JOINT)
TABLE = tuple(row for group in _GROUPS for row in _ROWS if group in row.traits)
VIEWS = tuple(row.name for row in TABLE)
ALL_VIEWS = len(VIEWS)  # loops over views vectorise only while this is a multiple of 4


def _numbers(names: str) -> tuple[int, ...]:
    return tuple(VIEWS.index(name) for name in names.split())


def _run(group: Trait) -> tuple[int, int]:
    members = [number for number, row in enumerate(TABLE) if group in row.traits]
    return members[0], members[-1] + 1


def _having(traits: Trait) -> int:
    """A set of views is a bit for each."""
    return sum(1 << number for number, row in enumerate(TABLE) if row.traits & traits)


VALUE, CHANGE, CONTEXT, MEAN, SPREAD = _numbers("value change context mean spread")
LONG_MEAN, LONG_SPREAD, DENSITY, GAP = _numbers("long_mean long_spread density gap")
STOPPED, DWELL, DRIFT, RELATION, AGREEMENT = _numbers("stopped dwell drift relation agreement")
SCALES = _numbers("context_mean hours_mean")
SHORT_EXTRAS, LONG_EXTRAS = (_numbers(" ".join(scale + name for name in _EXTRAS)) for scale in ("", "long_"))

FAST, SLOW, OPTIONAL, DIRECT, JOINT = map(_run, _GROUPS)
LEVELS, RESIDUALS, SPREADS, SLOPES, COUNTS = map(_having, (T.LEVEL, T.RESIDUAL, T.SPREAD, T.SLOPE, T.COUNT))
WINDOWS, SHIFTS, SINGLES, LAGGING, JOINTS = map(_having, (T.WINDOW, T.SHIFT, T.SINGLE, T.LAGGING, T.JOINT))
LONG_WINDOWS = sum(1 << number for number, name in enumerate(VIEWS) if name.startswith("long_"))
USUAL_FEATURES = OPTIONAL[0] + -OPTIONAL[0] % 4  # a whole number of vectors; the spare places hold NaN
MEMORIES = np.array([SHIFT_MEMORY if T.SLOW in row.traits else 1.0 for row in TABLE])  # times `memory`
OWN_VIEWS = (1 << ALL_VIEWS) - 1 - JOINTS
SHAPES = SPREADS | SLOPES | COUNTS | 1 << CHANGE  # these say nothing of the level
UNEXPLAINED = OWN_VIEWS & ~(RESIDUALS | COUNTS | 1 << STOPPED | 1 << DRIFT)  # these know of no drivers or peers
_POINTS, _CONTEXTUALS = (sum(1 << n for n, row in enumerate(TABLE) if row.kind == k) for k in (POINT, CONTEXTUAL))


class ViewConfig(Record):
    """A `Sensitivity`, as the core reads it."""

    threshold: float
    usual_peak: float
    first_weight: float
    others_weight: float
    lead: float
    readings: float
    youth: float
    isolation: float


VIEW_CONFIGS: Records[ViewConfig] = zeros(ViewConfig, ALL_VIEWS)
VIEW_CONFIGS[:] = [tuple(row.sensitivity) for row in TABLE]


@kernel
def has(views: int, view: int) -> bool:
    return bool(views >> view & 1)


@kernel
def kind_of(view: int) -> int:
    return POINT if has(_POINTS, view) else CONTEXTUAL if has(_CONTEXTUALS, view) else COLLECTIVE


def features_in(views: int) -> int:
    """The end of the run of Gaussian features that has to be computed for this set of views."""
    return OPTIONAL[1] if views & _having(T.OPTIONAL) else USUAL_FEATURES
