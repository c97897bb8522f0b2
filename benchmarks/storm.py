"""The alerts of a power cut."""

from datetime import UTC, datetime, timedelta

from streamdetect import Alert

START = datetime(2026, 3, 1, 3, 10, tzinfo=UTC)


def power_cut(sensors: int, sites: int = 50) -> list[Alert]:
    return [
        Alert(
            id=f"a{number:023x}",
            incident=f"{number:024x}",
            status="opened",
            sensor=f"meter-{number}",
            kind="silent",
            severity="warning",
            time=START + timedelta(minutes=6),
            started=START,
            probability=None,
            score=None,
            channels=(),
            message="no reading for 6 minutes",
            labels={"site": f"s{number % sites}"},
        )
        for number in range(sensors)
    ]
