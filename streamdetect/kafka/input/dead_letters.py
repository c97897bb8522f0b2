"""A message that cannot be used, kept as it came, with its reason and origin in headers."""

from typing import NamedTuple

from streamdetect.kafka.clients import Record

_VALUE_BYTES, _KEY_BYTES, _DETAIL_LENGTH = 900_000, 10_000, 1_000


class DeadLetter(NamedTuple):
    reason: str
    detail: str
    partition: int
    offset: int
    """-1 where it is no longer known."""
    key: bytes | None
    value: bytes | None

    def record(self, topic: str, origin: str, room: int) -> Record:
        """Cut to at most `room` bytes."""
        facts = {"reason": self.reason, "detail": self.detail[:_DETAIL_LENGTH], "topic": origin}
        facts |= {"partition": str(self.partition), "offset": str(self.offset), "truncated": "true"}
        headers = [(name, text.encode(errors="replace")) for name, text in facts.items()]
        room = max(0, room - sum(len(name) + len(text) for name, text in headers))
        key = self.key and self.key[: min(_KEY_BYTES, room // 2)]
        value = self.value and self.value[: min(_VALUE_BYTES, room - len(key or b""))]
        if (key, value) == (self.key, self.value):
            headers.pop()
        # kafka-python cannot send a message that has neither a key nor a value.
        return Record(topic, key, b"" if key is None and value is None else value, None, headers)
