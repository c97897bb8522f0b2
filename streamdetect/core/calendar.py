"""Local time and maintenance, looked up in tables of spans."""

from streamdetect.core.jit import Record, Records, kernel
from streamdetect.core.rules import DAY, WEEK

_MONDAY = 4 * DAY  # 1970 began on a Thursday


@kernel
def _value_at(spans: Records, rows: Record, time: int) -> int:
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
def time_of_week(spans: Records, rules: Record, time: int) -> int:
    """Local time since Monday began."""
    return (time + _value_at(spans, rules.offsets, time) - _MONDAY) % WEEK


@kernel
def in_maintenance(spans: Records, rules: Record, time: int, weekly: int) -> bool:
    return _value_at(spans, rules.pauses, time) + _value_at(spans, rules.weekly_pauses, weekly) > 0
