"""The rows of the page's fleet overview."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from streamdetect.detector import SensorStatus
from streamdetect.report.incidents import Incident

LONGEST_TEXT = 300
MOST_HINTS = 5


class Mark(NamedTuple):
    """A stretch that is known to be abnormal, drawn beside the incidents."""

    sensor: str
    start: datetime
    end: datetime
    text: str
    found: bool
    channels: Sequence[str] = ()
    """Those to show first."""


def sensor_row(
    name: str, status: SensorStatus | None, kinds: Mapping[str, int], judged: int, last: float | None
) -> dict[str, Any]:
    """A sensor that the detector has since forgotten has no status."""
    return {
        "name": short(name),
        "judged": judged,
        "last": last,
        "kinds": kinds,
        "learning": status and status.learning,
        "hints": [short(hint) for hint in status.hints[:MOST_HINTS]] if status else [],
    }


def incident_row(incident: Incident, sensor: int) -> dict[str, Any]:
    first, worst, last = incident.first, incident.worst, incident.last
    return {
        "sensor": sensor,
        "kind": worst.kind,
        "severity": worst.severity,
        "started": _milliseconds(first.started),
        "opened": _milliseconds(first.time),
        "ended": last.ended and _milliseconds(last.ended),
        "reason": last.reason,
        "score": worst.score,
        "channels": [short(channel.name) for channel in worst.channels[:4]],
        "message": short(worst.message),
    }


def mark_row(mark: Mark, sensor: int) -> dict[str, Any]:
    return {
        "sensor": sensor,
        "started": _milliseconds(mark.start),
        "ended": _milliseconds(mark.end),
        "found": mark.found,
        "channels": [short(channel) for channel in mark.channels],
        "message": short(mark.text),
    }


def short(text: str) -> str:
    """The text cut to a length that a page can hold thousands of times, and safe to encode."""
    text = text if len(text) <= LONGEST_TEXT else f"{text[: LONGEST_TEXT - 60]}…{text[-59:]}"
    return text.encode(errors="replace").decode()


def _milliseconds(moment: datetime) -> float:
    return moment.timestamp() * 1_000
