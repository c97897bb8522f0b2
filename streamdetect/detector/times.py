"""Between Python's times and the core's microseconds."""

from datetime import UTC, datetime, timedelta, tzinfo

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)


def micros(length: timedelta) -> int:
    return length // MICROSECOND


def instant(moment: datetime, zone: tzinfo) -> int:
    """`zone` is for a moment that has none."""
    return micros((moment if moment.tzinfo else moment.replace(tzinfo=zone)) - EPOCH)


def moment(time: int) -> datetime:
    return EPOCH + MICROSECOND * time
