"""What passes between Python and the core in one run. None of it is state."""

from typing import Annotated, NamedTuple

from streamdetect.core.compiling.records import Floats, Floats32, Ints, Ints32, Record, Records
from streamdetect.core.evidence.views import ALL_VIEWS
from streamdetect.core.params import EVIDENCE_SHOWN, INPUTS
from streamdetect.core.statistics.window import WORDS

SCRATCH = 8_704  # numbers: a derived channel's stack, and eight for each channel that a sensor may have

# What a run is asked to do.
PROCESS, FLUSH, PEEK, JUDGE = range(4)
# Why it returned. After DONE or REPORTED the batch is finished; after any other, Python acts and runs it again.
DONE, REPORTED, FULL, UNKNOWN, EXPIRED = range(5)

REJECTIONS = ("late", "future", "no_values", "group_name")
LATE, FUTURE, NO_VALUES, GROUP_NAME = range(len(REJECTIONS))


class Cursor(Record):
    row: int
    taken: int  # the row that was last taken in
    draining: bool
    discarded: bool  # held readings were rejected, and Python must fetch them before the queue is written to
    partial: bool  # the row's new channels were refused, and its known ones are to be taken
    slot: int
    until: int
    time: int  # being judged
    judged: int  # how far the sensor has been released; later than `time` if a value has waited for peers
    local: int  # the same, by the sensor's own clock
    weekly: int  # and as a time of the week, in which a holiday is a Sunday
    events: int
    rejections: int
    steps: int
    group: int  # one more than the slot of a peer group that is due a reading, or 0
    group_time: int
    group_spacing: float
    cells: int
    stamp: int
    strength: float
    chains: int
    place: int  # in the backlog: its end, or just past the start of the entry being judged
    next: int  # the entry to judge after that


class Chain(Record):
    """One sensor's entries in the backlog."""

    slot: int
    first: int
    last: int
    values: int


class ChannelScore(Record):
    """One channel at the moment being judged."""

    # Cleaning.
    value: float
    present: bool  # it has a pane to be judged
    fault: int  # the kind of a fault of the sensor itself, or 0
    resting: bool  # at the value that it holds longest
    pane: Annotated[Floats, WORDS]
    consensus: float  # of its peers
    discord: float  # how far they typically are from it
    # Expectation. Levels are relative to the model's origin.
    elapsed: float  # the time that it stands for
    spacings: float  # the time since the last pane, in usual ones
    modelled: float
    clipped: float
    turns: float  # what an angle has gone round
    floor: float
    excursion: float  # positive when the short window reaches further up than down
    lowest: float  # in the long window
    highest: float
    signals: int  # how many `inputs` its curves have; 0 when one is missing
    inputs: Annotated[Floats, INPUTS]
    referred: bool  # they are drivers or peers
    explained: bool  # and they give the level `base` and the spread `scale`
    base: float
    scale: float
    remainder: float
    zone: int  # how far the local clock is ahead of UTC
    bins: Annotated[Ints, 3]
    nearest_mode: int
    mode: int  # that it is in, or -1
    context: int
    level: float
    spread: float
    residual: float
    # Evidence.
    unsettling: bool  # it follows a gap or a switch of modes
    due: bool  # it is clearly expected to be above zero
    nothing: bool
    state: int  # see `dwell`
    gap: float
    nearest: int
    joint: int  # the views that it takes part in
    misfit: float  # the value minus what the other channels predict of it
    leeway: float  # the usual size of that
    feature: Annotated[Floats, ALL_VIEWS]
    deviation: Annotated[Floats, ALL_VIEWS]
    z: Annotated[Floats, ALL_VIEWS]
    # The verdict: first as if the operator had no rules, and then with them.
    peaking: bool  # a view is far enough out to be at a peak
    unfiltered: float
    abnormal: int  # the views that reach the limit
    novel: bool  # one of them would, even with every past peak counted
    sudden: float  # the greatest such strength, of the views that do not lag
    unwanted: bool
    strength: float
    view_index: int  # the view that speaks for it (Numba reserves the name `view`)
    # For an alert.
    weight: float
    expected: float
    low: float
    high: float


class Event(Record):
    place: int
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
    context: int
    absent: bool  # it is stuck for having no value
    lasting: bool  # it is told for having lasted
    explained: bool
    signals: int
    partner: int  # the name of the channel that its curve follows
    inputs: Annotated[Floats, INPUTS]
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
    """Working space and results. `steps`, `cells` and `details` are empty unless scores are wanted.

    With an empty `backlog`, readings are judged at once.
    """

    cursor: Records[Cursor]
    inbox: Records[Incoming]
    scores: Records[ChannelScore]
    scratch: Floats
    events: Records[Event]
    rejections: Records[Rejection]
    steps: Records[Step]
    cells: Records[Cell]
    details: Records[Detail]
    backlog: Floats
    chains: Records[Chain]
