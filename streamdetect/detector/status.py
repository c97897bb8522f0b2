"""How the sensors are doing."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import numpy as np

from streamdetect.core.incidents import KINDS, TRACKS
from streamdetect.core.rules import NEVER
from streamdetect.detector.explain import incident_id
from streamdetect.detector.roster import Roster
from streamdetect.detector.times import moment

RISES_OF_A_COUNTER = 50
RISES_FOR_EACH_RESET = 200


class OpenIncident(NamedTuple):
    id: str
    kind: str
    started: datetime


@dataclass(frozen=True, slots=True)
class SensorStatus:
    readings: int
    first: datetime
    last: datetime
    channels: list[str]
    learning: str | None
    """Why the sensor cannot raise statistical alerts yet, or None."""
    held: int
    """Readings that wait to be put in order, or for their time to be confirmed."""
    open_incidents: list[OpenIncident]
    hints: list[str]


@dataclass(frozen=True, slots=True)
class Census:
    sensors: int
    learning: int
    open_incidents: int
    evicted: int
    holding: int
    """Sensors with something that `flush` would judge."""


def status_of(roster: Roster, slot: int) -> SensorStatus:
    sensor, channels, names = roster.sensors.rows[slot], roster.channels_of(slot), roster.channel_names(slot)
    profile, first, newest = roster.profile(slot), int(sensor["first_time"]), int(sensor["order"]["newest"])
    rules = [roster.book.channel(profile, name)[1] for name in names]
    counts = {
        name: n
        for name, n, own in zip(names, channels["model"]["count"].tolist(), rules, strict=True)
        if not own.ignore
    }
    learning = None
    if (most := sensor["learned"]) < profile.rules.warm_up:
        unit = "readings" if isinstance(profile.rules.window, int) else "windows"
        learning = f"has learned from {most} of the {profile.rules.warm_up} {unit} it needs"
    hints = [
        f"{name} is still learning ({count} of {profile.rules.warm_up})"
        for name, count in counts.items()
        if count < profile.rules.warm_up and not learning
    ]
    for name, counter, own in zip(names, channels["counter"], rules, strict=True):
        if (
            not (own.counter or own.ignore)
            and counter["rises"] > RISES_OF_A_COUNTER + RISES_FOR_EACH_RESET * counter["falls"]
        ):
            hints.append(f"{name} only rises; if it is a running total, set counter = true")
    incidents = [
        OpenIncident(
            incident_id(
                roster.names[slot], number, int(each["started" if track == "silent" else "opened"]), each["twin"]
            ),
            KINDS[each["kind"]],
            moment(int(each["started"])),
        )
        for number, track in enumerate(TRACKS)
        if (each := sensor[track])["open"]
    ]
    last = first if newest == -NEVER else newest
    held = int(sensor["order"]["held"])
    return SensorStatus(int(sensor["readings"]), moment(first), moment(last), names, learning, held, incidents, hints)


def census_of(roster: Roster) -> Census:
    sensors = roster.sensors.used
    alive = sensors["alive"]
    warm_ups = roster.book.tables().sensors["warm_up"][sensors["rules"]]
    return Census(
        len(roster.slots),
        int(np.count_nonzero(alive & (sensors["learned"] < warm_ups))),
        sum(int(np.count_nonzero(alive & sensors[track]["open"])) for track in TRACKS),
        roster.evicted,
        int(np.count_nonzero(alive & ((sensors["order"]["held"] > 0) | sensors["window_open"]))),
    )
