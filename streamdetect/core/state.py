"""Everything the detector remembers, as plain arrays. All zeros is a model that has seen nothing.

A sensor has one record, a run of channel records, and a block of `arena` for whatever its settings give a size:
`[queue of held readings | each channel's panes | covariance factors]`.
"""

from typing import Annotated, NamedTuple

from streamdetect.core.cleaning.counters import Counter
from streamdetect.core.cleaning.stuck import Hold
from streamdetect.core.compiling.jit import kernel
from streamdetect.core.compiling.records import Floats, Record, Records, UInt32, Unsaved
from streamdetect.core.config import SensorConfig
from streamdetect.core.evidence.joint import Joint
from streamdetect.core.expectation.model import Model
from streamdetect.core.incidents.lifecycle import Incident
from streamdetect.core.statistics.window import WORDS
from streamdetect.core.timing.cadence import Cadence
from streamdetect.core.timing.presence import Presence
from streamdetect.core.timing.reordering import Order
from streamdetect.core.timing.schedule import Timer
from streamdetect.core.timing.stream_clock import Clock
from streamdetect.core.units import NEVER, Time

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
    threshold_scale: float  # see `calibration.next_threshold_scale`
    readings: int
    first_time: Time
    window_end: Time
    window_open: bool
    steps: int
    learned: int  # panes, by the channel that has seen most
    muted: bool
    muted_until: Time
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
    outside: bool
    latest: float
    smallest: float  # of its positive values
    presence: Presence
    counter: Counter
    hold: Hold
    pane: Annotated[Floats, WORDS]  # being filled, in event time
    model: Model


class State(NamedTuple):
    stream: Records[Stream]
    sensors: Records[Sensor]
    channels: Records[Channel]
    arena: Floats
    schedule: Records[Timer]


@kernel
def is_muted(sensor: Sensor, time: int) -> bool:
    return bool(sensor.muted and time < sensor.muted_until)


@kernel
def is_troubled(sensor: Sensor, time: int) -> bool:
    """A fault that a mute keeps pending must be kept out of the models, as an open one is."""
    return bool(sensor.behaviour.open or (sensor.behaviour.abnormal > 0 and is_muted(sensor, time - 1)))


@kernel
def opening_delay(sensor: Sensor, sensor_config: SensorConfig, time: int) -> int:
    """For how long a fault stays pending."""
    return NEVER if is_muted(sensor, time) else sensor_config.min_duration


# Each `_of` function gives the first place and the length of a sensor's share, for `slicing.part`.
@kernel
def channels_of(sensor: Sensor) -> tuple[int, int]:
    return sensor.first_channel, sensor.width


@kernel
def block_parts(sensor_config: SensorConfig, width: int) -> tuple[int, int, int]:
    """Where a sensor's queue, panes and factors end within its block."""
    queue = sensor_config.capacity * (1 + width)
    panes = queue + sensor_config.panes * WORDS * width
    return queue, panes, panes + width * width * sensor_config.multivariate * (width > 1)


@kernel
def queue_of(sensor: Sensor, sensor_config: SensorConfig) -> tuple[int, int]:
    return sensor.block, block_parts(sensor_config, sensor.width)[0]


@kernel
def panes_of(sensor: Sensor, sensor_config: SensorConfig, channel: int) -> tuple[int, int]:
    size = sensor_config.panes * WORDS
    return sensor.block + block_parts(sensor_config, sensor.width)[0] + channel * size, size


@kernel
def factors_of(sensor: Sensor, sensor_config: SensorConfig) -> tuple[int, int]:
    _, start, end = block_parts(sensor_config, sensor.width)
    return sensor.block + start, end - start
