"""The incident for an input that has stopped as a whole. It goes by the wall clock, since event time stands still."""

from datetime import UTC, datetime, timedelta
from typing import Self

import msgspec
from msgspec.structs import replace

from streamdetect.alerts import Alert, digest
from streamdetect.detector.sentences import span
from streamdetect.detector.times import micros


def input_name(source: str) -> str:
    """What stands for the sensor in the incident's alerts."""
    return f"input:{source}"


class Stop(msgspec.Struct, frozen=True):
    opened: Alert
    end: int
    """On Kafka, the sum of the input's high watermarks."""

    @classmethod
    def begin(cls, sensor: str, group: str, end: int, seconds: float, labels: dict[str, str]) -> Self:
        now, length = datetime.now(UTC), timedelta(seconds=seconds)
        incident = digest(group, end, now)
        opened = Alert(
            id=digest(incident, "opened"),
            incident=incident,
            status="opened",
            sensor=sensor,
            kind="silent",
            severity="critical",
            time=now,
            started=now - length,
            probability=None,
            score=None,
            channels=(),
            message=f"the whole input has stopped: no message for {span(micros(length))}, so no sensor is watched",
            labels=labels,
        )
        return cls(opened, end)

    def resolved(self) -> Alert:
        now = max(datetime.now(UTC), self.opened.time)
        return replace(
            self.opened,
            id=digest(self.opened.incident, "resolved"),
            status="resolved",
            reason="recovered",
            time=now,
            ended=now,
            message=f"the input is back after {span(micros(now - self.opened.started))}",
        )

    def cancelled(self) -> Alert:
        return replace(
            self.resolved(), reason="cancelled", message="the detector was stopped with its input still down"
        )
