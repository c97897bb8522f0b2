"""An alert: one change in an incident."""

import hashlib
from datetime import datetime
from typing import Any, Literal

import msgspec

Status = Literal["opened", "escalated", "resolved"]
Kind = Literal["point", "contextual", "collective", "stuck", "silent", "out_of_range"]
Severity = Literal["warning", "critical"]
Reason = Literal["recovered", "new_normal", "cancelled"]


def digest(*parts: object) -> str:
    """An id that derives from these."""
    return hashlib.blake2b(" ".join(map(str, parts)).encode(errors="surrogatepass"), digest_size=12).hexdigest()


class Evidence(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """One channel's part in an alert, in the sensor's own units. What is not known is None."""

    name: str
    value: float | None
    expected: float | None
    low: float | None
    high: float | None
    share: float
    unit: str | None = None


class Alert(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """An incident was opened, escalated or resolved. Only a resolved one has `ended` and `reason`."""

    id: str
    incident: str
    status: Status
    sensor: str
    kind: Kind
    severity: Severity
    time: datetime
    started: datetime
    ended: datetime | None = None
    reason: Reason | None = None
    probability: float | None
    score: float | None
    channels: tuple[Evidence, ...]
    message: str
    labels: dict[str, str] = msgspec.field(default_factory=dict)

    def __hash__(self) -> int:
        return hash(self.id)

    def to_json(self) -> bytes:
        return msgspec.json.encode(self)

    def to_dict(self) -> dict[str, Any]:
        return msgspec.json.decode(self.to_json(), type=dict[str, Any])

    @classmethod
    def from_json(cls, text: bytes | str) -> Alert:
        return msgspec.json.decode(text, type=cls)
