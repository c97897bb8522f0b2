"""The open incidents that each destination knows of, in a compacted topic.

An incident can stay open for longer than the alert topic keeps its first alert, so that topic cannot serve.
"""

from collections.abc import Callable
from contextlib import closing

from streamdetect.alerts import Alert
from streamdetect.errors import StreamdetectError
from streamdetect.kafka.clients import Record
from streamdetect.kafka.topics import Topics, read_span
from streamdetect.settings.kafka import KafkaSettings

_CONFIG = {"cleanup.policy": "compact", "segment.bytes": str(16 << 20), "segment.ms": "3600000"}


def ledger_topic(settings: KafkaSettings) -> str:
    return f"{settings.group_id}.notified"


class Ledger:
    """One destination's part: the key is `<destination>/<incident>`, and the value the last alert that was sent."""

    def __init__(self, topics: Topics, topic: str, destination: str) -> None:
        self._topics, self._topic, self._prefix = topics, topic, f"{destination}/".encode()
        topics.ensure(topic, 1, _CONFIG)
        if topics.admin.config(topic).get("cleanup.policy") != "compact":
            raise StreamdetectError(f"the topic {topic!r} holds the open incidents; set its cleanup.policy to compact")

    def read(self, check: Callable[[], None]) -> list[Alert]:
        latest: dict[bytes, bytes | None] = {}
        with closing(self._topics.client.reader(self._topic)) as reader:
            for messages in read_span(reader, 0, *self._topics.span(self._topic, 0), check):
                pairs = zip(messages.keys, messages.values, strict=True)
                latest |= {key: value for key, value in pairs if key and key.startswith(self._prefix)}
        return [Alert.from_json(value) for value in latest.values() if value]

    def record(self, incident: str, alert: Alert | None) -> Record:
        """Without an alert, the incident is over."""
        return Record(self._topic, self._prefix + incident.encode(), alert.to_json() if alert else None, 0)
