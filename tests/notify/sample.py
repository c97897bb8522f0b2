"""Alerts made by hand."""

from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from streamdetect import Alert

START = datetime(2026, 3, 1, 3, 10, tzinfo=UTC)


def opened(sensor="pump", kind="silent", severity="warning", number=0, **labels):
    incident = f"{sensor}-{kind}-{number}"
    return Alert(
        id=f"{incident}-0",
        incident=incident,
        status="opened",
        sensor=sensor,
        kind=kind,
        severity=severity,
        time=START + timedelta(minutes=6),
        started=START,
        probability=None,
        score=None,
        channels=(),
        message="no reading for 6 minutes" if kind == "silent" else "heat is 90; it is usually 40 to 60",
        labels=labels,
    )


def escalated(alert, **changes):
    later = {"id": f"{alert.id}+", "time": alert.time + timedelta(minutes=1), "message": "heat is 200"}
    return replace(alert, status="escalated", severity="critical", **later | changes)


def resolved(alert, reason="recovered"):
    """Its message speaks of a recovery whatever the reason, so that a test sees it if that is passed on."""
    time = START + timedelta(minutes=30)
    said = "back to normal after 30 minutes"
    return replace(alert, id=f"{alert.id}.", status="resolved", time=time, ended=time, reason=reason, message=said)
