"""What passes between Python and the core in one run. None of it is state."""

from typing import Annotated, NamedTuple

from streamdetect.core.compiling.records import Floats, Floats32, Ints, Ints32, Record, Records
from streamdetect.core.evidence.views import ALL_VIEWS
from streamdetect.core.params import EVIDENCE_SHOWN
from streamdetect.core.statistics.window import WORDS

# What a run is asked to do.
PROCESS, FLUSH, PEEK = range(3)
# Why it returned. After any but DONE, Python acts and runs it again.
DONE, REPORTED, FULL, UNKNOWN, EXPIRED = range(5)

REJECTIONS = ("late", "future", "no_values")
LATE, FUTURE, NO_VALUES = range(len(REJECTIONS))


class Cursor(Record):
    row: int
    taken: int  # the row that was last taken in
    draining: bool
    discarded: bool  # held readings were rejected, and Python must fetch them before the queue is written to
    partial: bool  # the row's new channels were refused, and its known ones are to be taken
    slot: int
    until: int
    time: int  # being judged
    weekly: int  # the same, as a local time of the week
    events: int
    rejections: int
    steps: int
    cells: int
    stamp: int
    strength: float


class ChannelScore(Record):
    """One channel at the moment being judged."""

    present: bool
    switched: bool  # to another mode that the channel is known to have
    unwanted: bool  # by the operator's rules
    value: float
    modelled: float
    clipped: float
    floor: float
    excursion: float  # positive when the short window reaches further up than down
    lowest: float  # in the long window
    highest: float
    misfit: float  # the value minus what the other channels predict of it
    leeway: float  # the usual size of that
    gap: float
    nearest: int
    season: int
    bins: Annotated[Ints, 3]
    joint: int  # the views that it takes part in
    pane: Annotated[Floats, WORDS]
    feature: Annotated[Floats, ALL_VIEWS]
    deviation: Annotated[Floats, ALL_VIEWS]
    z: Annotated[Floats, ALL_VIEWS]
    strength: float
    view_index: int  # the view that speaks for it (Numba reserves the name `view`)
    weight: float
    expected: float
    low: float
    high: float


class Event(Record):
    slot: int
    track: int
    change: int
    kind: int
    critical: bool
    time: int
    started: int
    opened: int
    ended: int
    sequence: int
    ordinal: int
    strength: float
    width: int
    view_index: int
    seen: float  # the view's feature
    usual: float
    season: int
    period: int
    weekly: int
    shown: int
    names: Annotated[Ints, EVIDENCE_SHOWN]
    evidence: Annotated[Floats, 5 * EVIDENCE_SHOWN]  # value, expected, low, high, share


class Rejection(Record):
    row: int
    reason: int
    slot: int  # for FUTURE, the sensor, and where in the arena its reading still lies
    start: int


class Step(Record):
    slot: int
    time: int
    strength: float
    width: int
    lead: int
    learning: bool
    in_incident: bool


class Cell(Record):
    step: int
    name: int
    value: float
    expected: float
    low: float
    high: float
    strength: float


class Detail(Record):
    feature: Annotated[Floats, ALL_VIEWS]
    strength: Annotated[Floats32, ALL_VIEWS]


class Incoming(Record):
    """By channel name: its value in the reading being taken in, if `stamp` is that reading's."""

    stamp: int
    value: float


class Batch(NamedTuple):
    """`Readings`, with names turned into slots (-1 if unknown) and channel numbers."""

    slots: Ints32
    sensor: Ints32
    time: Ints
    start: Ints
    names: Ints32
    channel: Ints32
    value: Floats


class Workspace(NamedTuple):
    """Working space and results. `steps`, `cells` and `details` are empty unless scores are wanted."""

    cursor: Records[Cursor]
    inbox: Records[Incoming]
    scores: Records[ChannelScore]
    scratch: Floats
    events: Records[Event]
    rejections: Records[Rejection]
    steps: Records[Step]
    cells: Records[Cell]
    details: Records[Detail]
