"""What passes between Python and the core in one run. None of it is state."""

from typing import NamedTuple

from streamdetect.core.jit import Floats, Records, record
from streamdetect.core.views import ALL_VIEWS
from streamdetect.core.window import WORDS

# What a run is asked to do.
PROCESS, FLUSH, PEEK = range(3)
# Why it returned. After any but DONE, Python acts and runs it again.
DONE, REPORTED, FULL, UNKNOWN, EXPIRED = range(5)

REJECTIONS = ("late", "future", "no_values")
LATE, FUTURE, NO_VALUES = range(len(REJECTIONS))

EVIDENCE_SHOWN = 5

CURSOR = record(
    row="i8",
    taken="i8",  # the row that was last taken in
    draining="?",
    slot="i8",
    until="i8",
    time="i8",  # being judged
    weekly="i8",  # the same, as a local time of the week
    events="i8",
    rejections="i8",
    steps="i8",
    cells="i8",
    stamp="i8",
    strength="f8",
)

# One channel at the moment being judged.
LOOK = record(
    present="?",
    switched="?",  # to another mode that the channel is known to have
    unwanted="?",  # by the operator's rules
    value="f8",
    modelled="f8",
    tamed="f8",
    floor="f8",
    excursion="f8",  # positive when the short window reaches further up than down
    lowest="f8",  # in the long window
    highest="f8",
    misfit="f8",  # the value minus what the other channels predict of it
    leeway="f8",  # the usual size of that
    gap="f8",
    nearest="i8",
    season="i8",
    bins=("i8", 3),
    joint="i8",  # the views that it takes part in
    pane=("f8", WORDS),
    feature=("f8", ALL_VIEWS),
    deviation=("f8", ALL_VIEWS),
    z=("f8", ALL_VIEWS),
    strength="f8",
    lens="i8",  # the view that speaks for it (Numba reserves the name `view`)
    weight="f8",
    expected="f8",
    low="f8",
    high="f8",
)

EVENT = record(
    slot="i8",
    track="i8",
    change="i8",
    kind="i8",
    critical="?",
    time="i8",
    started="i8",
    opened="i8",
    ended="i8",
    twin="i8",
    ordinal="i8",
    strength="f8",
    width="i8",
    lens="i8",
    seen="f8",  # the view's feature
    usual="f8",
    season="i8",
    period="i8",
    weekly="i8",
    shown="i8",
    names=("i8", EVIDENCE_SHOWN),
    evidence=("f8", 5 * EVIDENCE_SHOWN),  # value, expected, low, high, share
)

REJECTION = record(row="i8", reason="i8")
STEP = record(slot="i8", time="i8", strength="f8", width="i8", lead="i8", learning="?", in_incident="?")
CELL = record(step="i8", name="i8", value="f8", expected="f8", low="f8", high="f8", strength="f8")
DETAIL = record(feature=("f8", ALL_VIEWS), strength=("f4", ALL_VIEWS))
# By channel name: its value in the reading being taken in, if `stamp` is that reading's.
INBOX = record(stamp="i8", value="f8")


class Batch(NamedTuple):
    """`Readings`, with names turned into slots (-1 if unknown) and channel numbers."""

    slots: Records
    sensor: Records
    time: Records
    start: Records
    names: Records
    channel: Records
    value: Floats


class Desk(NamedTuple):
    """Working space and results. `steps`, `cells` and `details` are empty unless scores are wanted."""

    cursor: Records
    inbox: Records
    looks: Records
    scratch: Floats
    events: Records
    rejections: Records
    steps: Records
    cells: Records
    details: Records
