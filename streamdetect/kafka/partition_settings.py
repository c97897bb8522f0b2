"""What the detection settings come to on Kafka."""

from datetime import timedelta

from streamdetect.readings import MAX_CHANNELS
from streamdetect.settings import Settings
from streamdetect.settings.rules import Limits

_IDLE_EXPIRY = timedelta(days=90)
_HEADROOM, _SPARE_SENSORS = 1.25, 50  # hashing is uneven, the more so for few sensors


def for_one_partition(settings: Settings, partitions: int) -> Settings:
    """The settings with one partition's share of the limits. A worker runs for ever, so idle sensors expire."""
    limits = settings.limits

    def share(total: int, spare: int) -> int:
        return min(total, int(_HEADROOM * total / partitions) + spare)

    shared = Limits(
        max_sensors=share(limits.max_sensors, _SPARE_SENSORS),
        max_channels=share(limits.max_channels, MAX_CHANNELS),
        idle_expiry=limits.idle_expiry or _IDLE_EXPIRY,
    )
    return settings.model_copy(update={"limits": shared})
