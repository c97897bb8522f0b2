"""The rows of the page's fleet overview."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, NamedTuple

from streamdetect.formats.reasons import advice
from streamdetect.report.incidents import Incident

LONGEST_TEXT = 300
MOST_HINTS = 5


class Mark(NamedTuple):
    """What labels say of a stretch, drawn beside the incidents."""

    kind: Literal["found", "missed", "false alert", "not scored"]
    sensor: str
    start: datetime
    end: datetime
    text: str
    channels: Sequence[str] = ()
    """Those to show first."""
    incident: str | None = None
    """That of a false alert."""


def sensor_row(
    name: str, kinds: Mapping[str, int], judged: int, last: float | None, learning: str | None, hints: Sequence[str]
) -> dict[str, Any]:
    hints = [short(hint) for hint in hints[:MOST_HINTS]]
    return {"name": name, "judged": judged, "last": last, "kinds": kinds, "learning": learning, "hints": hints}


def incident_row(incident: Incident) -> dict[str, Any]:
    first, worst, last = incident.first, incident.worst, incident.last
    return {
        "id": first.incident,
        "sensor": first.sensor,
        "kind": worst.kind,
        "severity": worst.severity,
        "started": milliseconds(first.started),
        "opened": milliseconds(first.time),
        "time": milliseconds(worst.time),
        "ended": last.ended and milliseconds(last.ended),
        "reason": last.reason,
        "score": worst.score,
        "channels": worst.channels,
        "labels": worst.labels,
        "message": short(worst.message),
    }


def mark_row(mark: Mark, number: int) -> dict[str, Any]:
    return {
        "id": f"label-{number}",
        "kind": mark.kind,
        "sensor": mark.sensor,
        "started": milliseconds(mark.start),
        "ended": milliseconds(mark.end),
        "channels": [{"name": channel} for channel in mark.channels],
        "incident": mark.incident,
        "message": short(mark.text),
    }


def rejection_rows(rejected: Mapping[str, int], examples: Mapping[str, str]) -> list[str]:
    firsts = {reason: f" (first in {short(example)})" for reason, example in examples.items()}
    return [f"{count:,} as {reason}{firsts.get(reason, '')}: {advice(reason)}" for reason, count in rejected.items()]


def short(text: str) -> str:
    """The text cut to a length that a page can hold thousands of times, and safe to encode."""
    text = text if len(text) <= LONGEST_TEXT else f"{text[: LONGEST_TEXT - 60]}…{text[-59:]}"
    return text.encode(errors="replace").decode()


def milliseconds(moment: datetime) -> float:
    return moment.timestamp() * 1_000
