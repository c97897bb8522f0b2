"""The settings, as the core reads them. Times are microseconds."""

from typing import Annotated, NamedTuple

from streamdetect.core.compiling.records import Floats, Ints, Record, Records
from streamdetect.core.evidence.views import ViewConfig
from streamdetect.core.params import DRIVERS

AUTO = -1


class Rows(Record):
    """Of a table that all sensors share."""

    first: int
    end: int


class Length(Record):
    """Both have to pass."""

    readings: int
    time: int


class Span(Record):
    start: int
    value: int


class Instruction(Record):
    operation: int
    name: int
    number: float


class SensorConfig(Record):
    lateness: int
    capacity: int  # of the queue of held readings
    panes: int  # in the short window
    stride: int  # of an event-time window; 0 when windows count readings
    memory: Length
    warm_up: Length
    min_duration: int
    hold_off: Length
    hold_baseline_after: Length
    new_normal_after: Length
    impatient: bool  # a young sensor accepts a new normal sooner
    silent_after: int
    idle_expiry: int
    cycle: int
    is_group: bool  # of peers
    epanechnikov: bool
    multivariate: bool
    daily: bool
    weekly: bool
    offsets: Rows  # from each start on, the zone's offset from UTC
    holidays: Rows  # from each start on, whether it is a holiday
    pauses: Rows  # from each start on, whether there is maintenance
    weekly_pauses: Rows  # the same, by local time of the week


class ChannelConfig(Record):
    views: int  # a bit for each view in use
    features: int  # how many have to be computed for them
    direction: float  # 1 up, -1 down, 0 both
    min_deviation: float
    min_fraction: float
    filtered: bool  # by any of the three above
    turn: float  # where an angle wraps; 0 for other channels
    lowest: float
    highest: float
    exponent: float  # of the transform; 0 is the logarithm
    bandwidth: float  # 0 unless it is fixed
    cross_validate: bool
    counter: bool
    stuck: bool
    ignore: bool
    missing_count: int
    missing: Annotated[Floats, 8]
    program: Rows  # of a derived channel
    driver_count: int
    drivers: Annotated[Ints, DRIVERS]  # their names


class Config(NamedTuple):
    sensors: Records[SensorConfig]
    channels: Records[ChannelConfig]
    views: Records[ViewConfig]
    spans: Records[Span]
    programs: Records[Instruction]
