"""A message that cannot be used, kept as it came, with its reason and origin in headers."""

from typing import NamedTuple

from streamdetect.kafka.clients import Record

# Room is left for headers, within what a broker accepts by default.
_VALUE_BYTES, _KEY_BYTES, _DETAIL_LENGTH = 900_000, 10_000, 1_000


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
