"""Local time and maintenance, looked up in tables of spans."""

from streamdetect.core.compiling.jit import kernel
from streamdetect.core.compiling.records import Records
from streamdetect.core.config import Rows, SensorConfig, Span
from streamdetect.core.units import DAY, WEEK

_MONDAY = 4 * DAY  # 1970 began on a Thursday


@kernel
def _value_at(spans: Records[Span], rows: Rows, time: int) -> int:
    """The value of the last span that starts by `time`; 0 when there is none."""
    low, high = rows.first, rows.end
    while low < high:
        middle = (low + high) >> 1
        if spans[middle].start <= time:
            low = middle + 1
        else:
            high = middle
    value: int = spans[low - 1].value if low > rows.first else 0
    return value


@kernel
def local_time(spans: Records[Span], sensor_config: SensorConfig, time: int) -> int:
    return time + _value_at(spans, sensor_config.offsets, time)


@kernel
def within_week(local: int) -> int:
    return (local - _MONDAY) % WEEK


@kernel
def time_of_week(spans: Records[Span], sensor_config: SensorConfig, time: int) -> int:
    """Local time since Monday began."""
    return within_week(local_time(spans, sensor_config, time))


@kernel
def as_observed(spans: Records[Span], sensor_config: SensorConfig, time: int, weekly: int) -> int:
    """A holiday counts as a Sunday."""
    return WEEK - DAY + weekly % DAY if _value_at(spans, sensor_config.holidays, time) else weekly


@kernel
def in_maintenance(spans: Records[Span], sensor_config: SensorConfig, time: int, weekly: int) -> bool:
    return _value_at(spans, sensor_config.pauses, time) + _value_at(spans, sensor_config.weekly_pauses, weekly) > 0
