"""What has been worked out but not yet committed."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from streamdetect.alerts import Alert
from streamdetect.kafka.clients import Offset, Record
from streamdetect.kafka.clients.interface import Offsets
from streamdetect.kafka.input.dead_letters import DeadLetter
from streamdetect.kafka.state.incidents import ORIGIN
from streamdetect.kafka.topics import Topics


@dataclass(slots=True)
class Outbox:
    """Records and offsets for one transaction, and the counts that become true when it commits."""

    topics: Topics
    records: list[Record] = field(default_factory=list)
    scores: list[Record] = field(default_factory=list)
    """Apart from `records`, because they can wait for the next commit."""
    offsets: dict[tuple[str, int], Offset] = field(default_factory=dict)
    messages: int = 0
    readings: int = 0
    refused: int = 0
    """Those of `readings` that the detector rejected."""
    alerts: Counter[str] = field(default_factory=Counter)
    rejected: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)

    def add_alerts(self, alerts: list[Alert], origin: str) -> None:
        topic, headers = self.topics.alerts, [(ORIGIN, origin.encode())]
        self.records += [Record(topic, alert.sensor.encode(), alert.to_json(), None, headers) for alert in alerts]
        self.alerts.update(alert.status for alert in alerts)

    def add_dead_letters(self, letters: Iterable[DeadLetter]) -> None:
        topic = self.topics.dead_letters
        for letter in letters:
            self.records.append(letter.record(topic, self.topics.input, self.topics.message_bytes(topic)))
            self.rejected[letter.reason] += 1
            self.examples[letter.reason] = letter.detail


def contents(outboxes: list[Outbox]) -> tuple[Iterable[Record], Offsets]:
    """The records and offsets of one transaction for them all."""
    records = (record for outbox in outboxes for record in outbox.records)
    return records, {place: offset for outbox in outboxes for place, offset in outbox.offsets.items()}
