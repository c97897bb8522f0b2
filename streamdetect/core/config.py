"""The settings, as the core reads them. Times are microseconds."""

from typing import Annotated, NamedTuple

from streamdetect.core.compiling.records import Floats, Record, Records

AUTO = -1


class Rows(Record):
    """Of a table that all sensors share."""

    first: int
    end: int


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
    memory: float
    warm_up: int
    min_duration: int
    hold_off: int
    hold_baseline_after: int
    new_normal_after: int
    silent_after: int
    idle_expiry: int
    cycle: int
    epanechnikov: bool
    multivariate: bool
    daily: bool
    weekly: bool
    offsets: Rows  # from each start on, the zone's offset from UTC
    pauses: Rows  # from each start on, whether there is maintenance
    weekly_pauses: Rows  # the same, by local time of the week


class ChannelConfig(Record):
    views: int  # a bit for each view in use
    features: int  # how many have to be computed for them
    direction: float  # 1 up, -1 down, 0 both
    min_deviation: float
    min_fraction: float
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


class Config(NamedTuple):
    sensors: Records[SensorConfig]
    channels: Records[ChannelConfig]
    spans: Records[Span]
    programs: Records[Instruction]
