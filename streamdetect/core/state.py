"""Everything the detector remembers, as plain arrays. All zeros is a model that has seen nothing.

A sensor has one record, a run of channel records, and a block of `arena` for whatever its settings give a size:
`[queue of held readings | each channel's panes, and in a peer group its board | covariance factors]`.
"""

from typing import Annotated, NamedTuple

from streamdetect.core.cleaning.absence import Absence
from streamdetect.core.cleaning.counters import Counter
from streamdetect.core.cleaning.stuck import Hold
from streamdetect.core.compiling.jit import kernel
from streamdetect.core.compiling.records import Floats, Record, Records, UInt32, Unsaved
from streamdetect.core.config import SensorConfig
from streamdetect.core.evidence.joint import Joint
from streamdetect.core.expectation.consensus import BOARD_WORDS
from streamdetect.core.expectation.model import Model
from streamdetect.core.incidents.alarm import Alarm
from streamdetect.core.incidents.episodes import Episode
from streamdetect.core.incidents.habits import Habits
from streamdetect.core.incidents.lifecycle import Incident
from streamdetect.core.statistics.window import WORDS
from streamdetect.core.timing.cadence import Cadence
from streamdetect.core.timing.presence import Presence
from streamdetect.core.timing.reordering import Order
from streamdetect.core.timing.schedule import Timer
from streamdetect.core.timing.stream_clock import Clock
from streamdetect.core.units import Time

BLOCK_PARTS = ("queue", "panes", "factors")  # their names in saved state, in the order of `block_parts`


class Stream(Record):
    clock: Clock
    sensors: Annotated[int, Unsaved]


class Sensor(Record):
    alive: Annotated[bool, Unsaved]
    config_index: Annotated[UInt32, Unsaved]  # an unsigned index needs no test for a negative one
    width: int
    first_channel: Annotated[int, Unsaved]
    block: Annotated[int, Unsaved]
    limit: Annotated[float, Unsaved]  # the strength at which the probability is epsilon
    caution: float  # see `calibration.next_caution`
    readings: int
    first_time: Time
    window_end: Time
    window_open: bool
    steps: int
    learned: int  # panes, by the channel that has seen most
    warm: bool
    group: Annotated[int, Unsaved]  # one more than the slot of its peer group, or 0
    waiting: bool  # a value of it waits for its peers
    gathers: bool  # it was made as a peer group
    members: Annotated[int, Unsaved]
    chain: Annotated[UInt32, Unsaved]  # in the backlog
    alarm: Alarm
    joint: Joint
    order: Order
    cadence: Cadence
    behaviour: Incident
    stuck: Incident
    out_of_range: Incident
    silent: Incident


class Channel(Record):
    name: Annotated[UInt32, Unsaved]
    config_index: Annotated[UInt32, Unsaved]
    outside: bool  # of its valid range, when it was last measured
    latest: float
    measured: Time  # when
    interval: float  # and how long after the value before
    smallest: float  # of its positive values
    presence: Presence
    counter: Counter
    hold: Hold
    absence: Absence
    pane: Annotated[Floats, WORDS]  # being filled, in event time
    episode: Episode
    model: Model
    habits: Habits
    board: Annotated[int, Unsaved]  # one more than its place in the peer group, or 0
    waits: bool
    waiting_value: float
    waiting_since: Time
    waiting_pane: Annotated[Floats, WORDS]


class State(NamedTuple):
    stream: Records[Stream]
    sensors: Records[Sensor]
    channels: Records[Channel]
    arena: Floats
    schedule: Records[Timer]


@kernel
def stuck_since(channel: Channel) -> int:
    return channel.absence.since if channel.absence.reported else channel.hold.since


# Each `_of` function gives the first place and the length of a sensor's share, for `slicing.part`.
@kernel
def channels_of(sensor: Sensor) -> tuple[int, int]:
    return sensor.first_channel, sensor.width


@kernel
def _channel_words(sensor_config: SensorConfig) -> int:
    return sensor_config.panes * WORDS + BOARD_WORDS * sensor_config.is_group


@kernel
def block_parts(sensor_config: SensorConfig, width: int) -> tuple[int, int, int]:
    """Where a sensor's queue, panes and factors end within its block."""
    queue = sensor_config.capacity * (1 + width)
    panes = queue + _channel_words(sensor_config) * width
    return queue, panes, panes + width * width * sensor_config.multivariate * (width > 1)


@kernel
def queue_of(sensor: Sensor, sensor_config: SensorConfig) -> tuple[int, int]:
    return sensor.block, block_parts(sensor_config, sensor.width)[0]


@kernel
def panes_of(sensor: Sensor, sensor_config: SensorConfig, channel: int) -> tuple[int, int]:
    first = sensor.block + block_parts(sensor_config, sensor.width)[0]
    return first + channel * _channel_words(sensor_config), sensor_config.panes * WORDS


@kernel
def board_of(sensor: Sensor, sensor_config: SensorConfig, channel: int) -> tuple[int, int]:
    first, size = panes_of(sensor, sensor_config, channel)
    return first + size, BOARD_WORDS * sensor_config.is_group


@kernel
def factors_of(sensor: Sensor, sensor_config: SensorConfig) -> tuple[int, int]:
    _, start, end = block_parts(sensor_config, sensor.width)
    return sensor.block + start, end - start
