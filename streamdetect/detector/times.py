"""Between Python's times and the core's microseconds."""

from datetime import datetime, timedelta, tzinfo

from streamdetect.formats.times import MICROSECOND, UTC_EPOCH, micros_of


def micros(length: timedelta) -> int:
    return length // MICROSECOND


def instant(moment: datetime, zone: tzinfo) -> int:
    """`zone` is for a moment that has none."""
    return micros_of(moment if moment.tzinfo else moment.replace(tzinfo=zone))


def moment(time: int) -> datetime:
    return UTC_EPOCH + MICROSECOND * time
