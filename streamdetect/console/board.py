"""All that the console knows, and the part of it that one look at the page needs."""

import heapq
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from itertools import islice
from threading import Lock
from typing import Any, NamedTuple, Self

import polars as pl

from streamdetect.alerts import Alert
from streamdetect.console.history import History, Moments, around
from streamdetect.console.incidents import Entry, Incidents, open_groups
from streamdetect.detector.status import OpenIncident, SensorStatus
from streamdetect.detector.times import instant
from streamdetect.report.curves import channel_curves, probability_curve
from streamdetect.report.overview import incident_row, milliseconds, sensor_row
from streamdetect.report.report import MOST_CHANNELS
from streamdetect.settings import Settings

MOST_SENSORS, MOST_INCIDENTS = 200, 500  # listed at once
MOST_FAVOURED, MOST_VIEWED = 500, 50  # sensors with a longer history, for an incident or for having been looked at
ROWS, ROWS_EACH = 30_000, 3_000  # drawn at once, and of one channel
STALE_SECONDS = 15


class Standing(NamedTuple):
    """How a sensor is doing."""

    last: datetime | None = None
    learning: str | None = None
    muted_until: datetime | None = None
    hints: Sequence[str] = ()
    open_incidents: Sequence[OpenIncident] = ()

    @classmethod
    def of(cls, status: SensorStatus) -> Self:
        return cls(status.last, status.learning, status.muted_until, status.hints or (), status.open_incidents or ())


class Query(NamedTuple):
    """The parts of the page's address that choose what it is sent."""

    search: str = ""
    kind: str = ""
    sensor: str = ""
    incident: str = ""


class Board:
    """One thread feeds it, and any may read it."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._lock = settings, Lock()
        self._incidents = Incidents(settings)
        self._history = History(settings.console.cache_rows, self._moments)
        self._fleet = _Fleet({})
        self._viewed: dict[str, None] = {}
        self._health: dict[str, Any] = {}
        self._reported = time.monotonic()
        self.report({}, ["The console is starting, and does not know everything yet."])

    def add_alerts(self, alerts: Iterable[Alert]) -> None:
        with self._lock:
            for alert in alerts:
                self._incidents.add(alert)

    def add_scores(self, scores: pl.DataFrame) -> None:
        if len(scores):
            self._history.add(scores)

    def set_sensors(self, sensors: Mapping[str, Standing]) -> None:
        self._fleet = _Fleet(sensors)
        with self._lock:
            reported = ((name, each) for name, standing in sensors.items() for each in standing.open_incidents)
            self._incidents.expect(reported)

    def report(
        self,
        figures: Mapping[str, str],
        alarms: Sequence[str] = (),
        *,
        notes: Sequence[str] = (),
        rejected: Sequence[str] = (),
    ) -> None:
        """Say how the feed is doing, every few seconds. `alarms` are reasons why the page may miss a fault."""
        self._health = {"figures": figures, "alarms": alarms, "notes": notes, "rejected": rejected}
        self._reported = time.monotonic()

    def overview(self, query: Query) -> dict[str, Any]:
        """As a report's overview, but of what matches the query, of which only the first are listed."""
        fleet, health, everything, words = self._fleet, self._health, self._entries(), query.search.lower().split()
        found = everything
        for word in words:
            found = [each for each in found if word in each.words]
        matching = [each for each in found if each.worst.kind == query.kind] if query.kind else found
        still_open = [each for each in matching if not each.last.reason]
        groups, named, group_count = open_groups(still_open, self._settings)
        chosen = [each for each in everything if each.first.incident == query.incident] if query.incident else []
        own = islice((each for each in matching if each.first.sensor == query.sensor), MOST_INCIDENTS)
        listed = {each.first.incident: each for each in (*named, *matching[:MOST_INCIDENTS], *chosen, *own)}

        troubled = {each.first.sensor for each in everything}
        quiet = [] if query.kind else fleet.matching(words)
        names = dict.fromkeys([*(each.first.sensor for each in listed.values()), *quiet[:MOST_SENSORS]])
        if query.sensor in fleet.sensors or query.sensor in troubled:
            names[query.sensor] = None
        kinds = defaultdict[str, Counter[str]](Counter)
        for each in listed.values():
            kinds[each.first.sensor][each.worst.kind] += not each.last.reason

        all_open = [each for each in everything if not each.last.reason]
        silent = sum(each.worst.kind == "silent" for each in all_open)
        counts = {"silent": silent, "learning": fleet.learning, "muted": fleet.muted}
        times = [time for each in listed.values() for time in (each.first.started, each.last.time)] + fleet.newest
        notes = list(health["notes"])
        if len(listed) < len(matching):
            notes.append(f"The page lists {len(listed):,} of {len(matching):,} incidents. Search to find the others.")
        return {
            "sensors": [_sensor_row(name, fleet.sensors.get(name, Standing()), +kinds[name]) for name in names],
            "incidents": list(map(incident_row, listed.values())),
            "groups": groups,
            "marks": [],
            "kinds": Counter(each.worst.kind for each in found),
            "span": [milliseconds(pick(times)) if times else None for pick in (min, max)],
            "totals": {
                "sensors": len(fleet.sensors) + len(troubled - fleet.sensors.keys()),
                "incidents": len(everything),
                "open": len(all_open),
            },
            "matched": {
                "sensors": len({each.first.sensor for each in matching}.union(quiet)),
                "incidents": len(matching),
                "open": len(still_open),
                "groups": group_count,
            },
            "figures": {name: f"{count:,}" for name, count in counts.items()} | health["figures"],
            "alarms": self._alarms(),
            "notes": notes,
            "rejected": health["rejected"],
        }

    def charts(self, query: Query) -> dict[str, Any] | None:
        """The curves of the query's sensor, or None if no reading of it is kept."""
        name, rows = query.sensor, self._history.of(query.sensor)
        with self._lock:
            self._viewed = dict.fromkeys([*(each for each in self._viewed if each != name), name][-MOST_VIEWED:])
        if rows.is_empty():
            return None
        own = [each for each in self._entries() if each.first.sensor == name]
        incident = next((each for each in own if each.first.incident == query.incident), own[0] if own else None)
        blamed = [channel.name for channel in incident.worst.channels] if incident else []
        present = set(rows["channel"].unique())
        channels = [each for each in dict.fromkeys([*blamed, *sorted(present)]) if each in present][:MOST_CHANNELS]
        room = min(ROWS, ROWS_EACH * len(channels))
        rows = around(
            rows.filter(pl.col("channel").is_in(channels)), room, name, _moment(incident) if incident else None
        )
        verdicts = rows.group_by("time", maintain_order=True).agg(pl.max("score").fill_null(0))
        rules = self._settings.for_sensor(name)
        return {
            "epsilon": rules.epsilon,
            "timezone": rules.timezone,
            "width": len(present),
            "probability": probability_curve(_numbered(verdicts)),
            "channels": [
                channel_curves(each, self._settings.for_channel(name, each), _numbered(rows.filter(channel=each)))
                for each in channels
            ],
            "learned": None,
        }

    def _entries(self) -> list[Entry]:
        with self._lock:
            return list(self._incidents)

    def _alarms(self) -> Sequence[str]:
        alarms: Sequence[str] = self._health["alarms"]
        if not alarms and (age := time.monotonic() - self._reported) > STALE_SECONDS:
            return [f"The console has had no news for {age:,.0f} seconds. What it shows may be out of date."]
        return alarms

    def _moments(self) -> Moments:
        with self._lock:
            latest = list(islice(self._incidents, MOST_FAVOURED))
            return self._viewed | {each.first.sensor: _moment(each) for each in reversed(latest)}


class _Fleet:
    """The sensors at one time, with what every look at the page would otherwise work out again."""

    def __init__(self, sensors: Mapping[str, Standing]) -> None:
        self.sensors = dict(sensors)
        self.learning = sum(bool(each.learning) for each in sensors.values())
        self.muted = sum(bool(each.muted_until) for each in sensors.values())
        self.newest = heapq.nlargest(1, (each.last for each in sensors.values() if each.last))
        # A muted sensor comes first, because it can be at fault without an incident.
        names = sorted(sorted(sensors), key=lambda name: not sensors[name].muted_until)
        self._words = [(name, name.lower() + _state(sensors[name])) for name in names]

    def matching(self, words: Sequence[str]) -> list[str]:
        found = self._words
        for word in words:
            found = [each for each in found if word in each[1]]
        return [name for name, _ in found]


def _state(standing: Standing) -> str:
    return " muted" * bool(standing.muted_until) + " learning" * bool(standing.learning)


def _sensor_row(name: str, standing: Standing, kinds: Mapping[str, int]) -> dict[str, Any]:
    last, muted = (milliseconds(time) if time else None for time in (standing.last, standing.muted_until))
    return sensor_row(name, kinds, 0, last, standing.learning, standing.hints) | {"muted": muted}


def _moment(entry: Entry) -> int:
    return instant(entry.worst.time, UTC)


def _numbered(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.with_columns(ordinal=pl.int_range(pl.len()))
