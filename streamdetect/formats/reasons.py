"""Why a message or a row yields no reading, and what mends it."""

from collections.abc import Sequence

from streamdetect.errors import StreamdetectError
from streamdetect.readings import MAX_CHANNELS, MAX_NAME_LENGTH

MAX_DEPTH = 32
MAX_FIELDS = 20 * MAX_CHANNELS  # a fleet's table has a column for every channel of any sensor

# The message or row, the reason's code, and a sentence about this case.
Rejection = tuple[int, str, str]

_ADVICE = {
    "tombstone": "messages without a value hold no reading; filter them out before the topic",
    "too_large": "raise max_message_bytes under [input]",
    "unreadable": "messages must be JSON, InfluxDB line protocol, or Avro in Confluent's wire format",
    "too_deep": f"a message may nest {MAX_DEPTH} levels deep",
    "unknown_schema": "set schema_registry or avro_schema under [input] to where the writer's schema is",
    "no_sensor": "set sensor under [input] to the field that names the sensor",
    "long_name": f"a name may have {MAX_NAME_LENGTH:,} characters; check sensor and channels under [input]",
    "no_time": "set time under [input] to the field that holds the time",
    "bad_time": "set time, time_format, time_unit or date_order under [input]",
    "no_channel": "set channel under [input] to the field that names the channel",
    "no_values": "set channels or records under [input] to where the numbers are",
    "too_many_channels": f"a sensor may have {MAX_CHANNELS:,} channels; choose some with channels under [input]",
    "extra_fields": "quote fields that hold the separator, or set separator or header_row under [input]",
    "late": "raise lateness under [defaults], so that stragglers are put in order",
    "future": "check the sensor's clock, and time_unit under [input]",
    "too_many_sensors": "raise max_sensors under [limits], or check sensor under [input]",
}


class Unusable(Exception):
    """A message cannot be made into readings."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason


class RegistryUnavailable(StreamdetectError):
    """The schema registry gave no answer. The messages may well be good: wait, and decode them again."""


class Caution(str):
    """A note that a file may have been misread, unlike those that say how it was read."""


def advice(reason: str) -> str:
    """What a user can do about rejections for `reason`."""
    return _ADVICE.get(reason, "see the [input] settings")


def quoted(value: object) -> str:
    """A user's value as it stands in a message to them: short, on one line, and harmless to a terminal."""
    text = str(value)
    return repr(text if len(text) <= 60 else f"{text[:57]}...")


def one_sensor(name: str) -> str:
    """How a note says that a file has no sensor column."""
    return f"the one sensor is {quoted(name)}"


def listed(names: Sequence[str], most: int = 12) -> str:
    return ", ".join(map(quoted, names[:most])) + (f" and {len(names) - most:,} more" if len(names) > most else "")
