"""Why a message or a row yields no reading, and what mends it."""

from collections.abc import Sequence
from typing import NamedTuple

from streamdetect.errors import StreamdetectError
from streamdetect.readings import MAX_CHANNELS, MAX_NAME_LENGTH

MAX_DEPTH = 32
MAX_FIELDS = 20 * MAX_CHANNELS  # a fleet's table has a column for every channel of any sensor

# The message or row, the reason's code, and a sentence about this case.
Rejection = tuple[int, str, str]


class Reason(NamedTuple):
    meaning: str
    advice: str


# Every reason, whether a format, the detector or the worker finds it.
REASONS = {
    "tombstone": Reason("the message has no value", "filter such messages out before the topic"),
    "too_large": Reason("the message is too large", "raise max_message_bytes under [input]"),
    "unreadable": Reason("the message is in no known format", "send JSON, InfluxDB line protocol or Confluent's Avro"),
    "too_deep": Reason(f"the message nests more than {MAX_DEPTH} levels deep", "flatten it before the topic"),
    "unknown_schema": Reason("the Avro schema cannot be had", "set schema_registry or avro_schema under [input]"),
    "no_sensor": Reason("nothing names the sensor", "set sensor under [input] to the field that names the sensor"),
    "long_name": Reason(f"a name has over {MAX_NAME_LENGTH:,} characters", "check sensor and channels under [input]"),
    "no_time": Reason("no field holds the time", "set time under [input] to the field that holds the time"),
    "bad_time": Reason(
        "not a clear time between the years 1900 and 2200",
        "set time, time_format, time_unit or date_order under [input]",
    ),
    "no_channel": Reason("nothing names the channel", "set channel under [input] to the field that names the channel"),
    "no_values": Reason("no field holds a number", "set channels or records under [input] to where the numbers are"),
    "bad_number": Reason("a number's comma is unclear", 'set decimal = "," or "." under [input]'),
    "extra_fields": Reason(
        "it has more fields than the header",
        "quote fields that hold the separator, or set separator or header_row under [input]",
    ),
    "too_many_channels": Reason(
        "there is no room for more channels",
        f"a sensor may have {MAX_CHANNELS:,} channels; choose some with channels under [input]",
    ),
    "too_many_sensors": Reason(
        "there is no room for more sensors", "raise max_sensors under [limits], or check sensor under [input]"
    ),
    "group_name": Reason("the sensor has the name of a peer group", "give the group another name in peers"),
    "late": Reason("the sensor has moved on past the reading's time", "raise lateness under [defaults]"),
    "future": Reason("the reading is dated far ahead of its sensor", "check its clock, and time_unit under [input]"),
    "far_future": Reason(
        "the reading is dated far after its Kafka record",
        "check time and time_unit under [input], or raise max_ahead under [kafka]",
    ),
    "too_wide": Reason("the reading is too large to re-key", "key the input by sensor"),
}


class Unusable(Exception):
    """A message cannot be made into readings."""

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(detail or meaning(reason))
        self.reason = reason


class RegistryUnavailable(StreamdetectError):
    """The schema registry gave no answer. The messages may well be good: wait, and decode them again."""


class Caution(str):
    """A note that a file may have been misread, unlike those that say how it was read."""


def meaning(reason: str, value: object = None) -> str:
    """A sentence on a rejection, about this `value` if there is one."""
    return REASONS[reason].meaning if value is None else f"{quoted(value)} is {REASONS[reason].meaning}"


def advice(reason: str) -> str:
    return REASONS[reason].advice


def quoted(value: object) -> str:
    """A user's value as it stands in a message to them: short, on one line, and harmless to a terminal."""
    text = str(value)
    return repr(text if len(text) <= 60 else f"{text[:57]}...")


def one_sensor(name: str) -> str:
    """How a note says that a file has no sensor column."""
    return f"the one sensor is {quoted(name)}"


def listed(names: Sequence[str], most: int = 12) -> str:
    return ", ".join(map(quoted, names[:most])) + (f" and {len(names) - most:,} more" if len(names) > most else "")
