"""Time zones, holidays and maintenance, as the step functions that the core looks up: lists of (start, value)."""

from collections import Counter
from datetime import date, datetime, time, timedelta
from functools import cache
from itertools import accumulate
from typing import get_args
from zoneinfo import ZoneInfo

from streamdetect.core.units import DAY, NEVER, SECOND, WEEK
from streamdetect.detector.times import instant, micros
from streamdetect.settings.rules import SensorRules, Weekday, public_holidays

Spans = tuple[tuple[int, int], ...]

_WEEKDAYS = get_args(Weekday)
_LAST_SECOND = 4_102_444_800  # the year 2100
_YEARS, _HOLIDAY_YEARS = range(1900, 2200), range(1990, 2100)
_PROBE = 6 * 86_400  # no zone has changed its clocks twice in less


@cache
def zone_offsets(name: str) -> Spans:
    if name == "UTC":
        return ()
    zone = ZoneInfo(name)

    def offset(second: int) -> int:
        return micros(datetime.fromtimestamp(second, zone).utcoffset())  # type: ignore[arg-type]

    spans = [(-NEVER, offset(0))]
    for high in range(_PROBE, _LAST_SECOND, _PROBE):
        if offset(high) != spans[-1][1]:
            low = high - _PROBE
            while high - low > 1:
                middle = (low + high) // 2
                low, high = (middle, high) if offset(middle) == spans[-1][1] else (low, middle)
            spans.append((high * SECOND, offset(high)))
    return tuple(spans)


def pauses(rules: SensorRules) -> tuple[Spans, Spans]:
    """Maintenance by absolute time, and by local time of the week."""
    zone = ZoneInfo(rules.timezone)
    once, weekly = [], []
    for stretch in rules.maintenance:
        if isinstance(stretch.start, datetime) and isinstance(stretch.end, datetime):
            once.append((instant(stretch.start, zone), instant(stretch.end, zone)))
        elif isinstance(stretch.start, time) and isinstance(stretch.end, time):
            length = (_of_day(stretch.end) - _of_day(stretch.start)) % DAY or DAY
            for day in stretch.days or _WEEKDAYS:
                start = _WEEKDAYS.index(day) * DAY + _of_day(stretch.start)
                weekly += [(start, start + length), (start - WEEK, start + length - WEEK)]  # Sunday runs into Monday
    return _coverage(once), _coverage(weekly)


@cache
def holiday_spans(holidays: str | tuple[date, ...], timezone: str) -> Spans:
    days = public_holidays(holidays, _HOLIDAY_YEARS) if isinstance(holidays, str) else holidays
    midnights = (datetime.combine(day, time()) for day in days if day.year in _YEARS)
    zone = ZoneInfo(timezone)
    return _coverage([(instant(start, zone), instant(start + timedelta(days=1), zone)) for start in midnights])


def _of_day(clock: time) -> int:
    return ((clock.hour * 60 + clock.minute) * 60 + clock.second) * SECOND


def _coverage(stretches: list[tuple[int, int]]) -> Spans:
    """How many of the stretches cover each time."""
    changes = Counter(start for start, _ in stretches)
    changes.subtract(end for _, end in stretches)
    times = sorted(changes)
    return tuple(zip(times, accumulate(changes[each] for each in times), strict=True))
