"""What a destination is given, and what it must do."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from streamdetect.alerts import Alert
from streamdetect.errors import StreamdetectError


class Undelivered(StreamdetectError):
    """The destination did not take a message. The text never holds the address."""


@dataclass(slots=True)
class Change:
    """What a destination has yet to hear of one incident."""

    sent: Alert | None
    """The last alert that it was sent."""
    alerts: list[Alert]
    """Those that have come since. A reminder has none."""

    @property
    def history(self) -> list[Alert]:
        return [self.sent, *self.alerts] if self.sent else self.alerts

    @property
    def latest(self) -> Alert:
        return self.history[-1]

    @property
    def faults(self) -> list[Alert]:
        """The alerts that say what was wrong. The resolution stands in for them if they were never seen."""
        return [alert for alert in self.history if alert.status != "resolved"] or [self.latest]


class Destination(ABC):
    remind_seconds: float | None = None
    """How often it must hear again of each open incident, if at all."""

    def __init__(self, service: str, address: str) -> None:
        # The name goes into logs and saved state. A slow hash keeps a password in the address from being guessed.
        digest = hashlib.pbkdf2_hmac("sha256", address.encode(), b"streamdetect", 100_000, dklen=4)
        self.name = f"{service}-{digest.hex()}"

    @abstractmethod
    def send(self, changes: Sequence[Change], others: Iterable[Alert]) -> Iterator[Sequence[Change]]:
        """Deliver one group's changes, and yield each part of them once it has arrived. It may raise `Undelivered`.

        `others` are the group's open incidents that have not changed.
        """
