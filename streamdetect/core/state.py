"""Everything the detector remembers, as plain arrays. All zeros is a model that has seen nothing.

A sensor owns one record, a run of channel records, and a block of `arena` for whatever its settings give a size:
`[queue of held readings | each channel's panes | covariance factors]`.
"""

from typing import NamedTuple

from streamdetect.core.cadence import CADENCE, CLOCK
from streamdetect.core.incidents import INCIDENT
from streamdetect.core.intake import COUNTER
from streamdetect.core.jit import Floats, Record, Records, kernel, record
from streamdetect.core.joint import JOINT
from streamdetect.core.model import MODEL
from streamdetect.core.ordering import ORDER
from streamdetect.core.stuck import HOLD
from streamdetect.core.window import WORDS

STREAM = record(clock=CLOCK, sensors="i8")

SENSOR = record(
    alive="?",
    rules="u4",  # an unsigned index needs no test for a negative one
    width="i8",
    first_channel="i8",
    block="i8",
    limit="f8",  # the strength at which the probability is epsilon
    caution="f8",  # see `calibration.next_caution`
    readings="i8",
    first_time="i8",
    window_end="i8",
    window_open="?",
    steps="i8",
    learned="i8",  # panes, by the channel that has seen most
    joint=JOINT,
    order=ORDER,
    cadence=CADENCE,
    behaviour=INCIDENT,
    stuck=INCIDENT,
    out_of_range=INCIDENT,
    silent=INCIDENT,
)

CHANNEL = record(
    name="u4",
    rules="u4",
    outside="?",
    latest="f8",
    smallest="f8",  # of its positive values
    counter=COUNTER,
    hold=HOLD,
    pane=("f8", WORDS),  # being filled, in event time
    model=MODEL,
)


class State(NamedTuple):
    stream: Records
    sensors: Records
    channels: Records
    arena: Floats
    schedule: Records


class Rules(NamedTuple):
    sensors: Records
    channels: Records
    spans: Records
    programs: Records


# Each `_of` function gives the first place and the length of a sensor's share, for `slicing.part`.
@kernel
def channels_of(sensor: Record) -> tuple[int, int]:
    return sensor.first_channel, sensor.width


@kernel
def block_parts(rules: Record, width: int) -> tuple[int, int, int]:
    """Where a sensor's queue, panes and factors end within its block."""
    queue = rules.capacity * (1 + width)
    panes = queue + rules.panes * WORDS * width
    return queue, panes, panes + width * width * rules.multivariate * (width > 1)


@kernel
def queue_of(sensor: Record, rules: Record) -> tuple[int, int]:
    return sensor.block, block_parts(rules, sensor.width)[0]


@kernel
def panes_of(sensor: Record, rules: Record, channel: int) -> tuple[int, int]:
    size = rules.panes * WORDS
    return sensor.block + block_parts(rules, sensor.width)[0] + channel * size, size


@kernel
def factors_of(sensor: Record, rules: Record) -> tuple[int, int]:
    _, start, end = block_parts(rules, sensor.width)
    return sensor.block + start, end - start
