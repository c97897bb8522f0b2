"""A message that cannot be used, kept as it came, with its reason and origin in headers."""

from typing import NamedTuple

from streamdetect.formats.messages import advice
from streamdetect.kafka.clients import Record

# Room is left for headers, within what a broker accepts by default.
_VALUE_BYTES, _KEY_BYTES, _DETAIL_LENGTH = 900_000, 10_000, 1_000

# The reasons that arise after decoding.
DETAILS = {
    "far_future": "the reading is dated far after its Kafka record",
    "late": "the sensor has moved on past the reading's time",
    "no_values": "every value is missing",
    "too_many_sensors": "the partition holds all the sensors that it may",
    "too_many_channels": "the sensor, or its partition, holds all the channels that it may",
    "too_wide": "the reading is too large to re-key",
}
_ADVICE = {
    "far_future": "check time and time_unit under [input], or raise max_ahead under [kafka]",
    "too_wide": "key the input by sensor",
}


class DeadLetter(NamedTuple):
    reason: str
    detail: str
    partition: int
    offset: int
    key: bytes | None
    value: bytes | None

    def record(self, topic: str, origin: str) -> Record:
        key, value = self.key and self.key[:_KEY_BYTES], self.value and self.value[:_VALUE_BYTES]
        facts = {"reason": self.reason, "detail": self.detail[:_DETAIL_LENGTH], "topic": origin}
        facts |= {"partition": str(self.partition), "offset": str(self.offset)}
        if (key, value) != (self.key, self.value):
            facts["truncated"] = "true"
        headers = [(name, text.encode(errors="replace")) for name, text in facts.items()]
        # kafka-python cannot send a message that has neither a key nor a value.
        return Record(topic, key, b"" if key is None and value is None else value, None, headers)


def remedy(reason: str) -> str:
    return _ADVICE.get(reason) or advice(reason)
