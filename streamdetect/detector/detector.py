"""The public detector."""

import os
import reprlib
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from streamdetect.alerts import Alert
from streamdetect.core.units import NEVER
from streamdetect.core.workspace import PEEK, PROCESS
from streamdetect.detector import commands, probability
from streamdetect.detector.elsewhere import Timekeeper
from streamdetect.detector.engine import Engine, Outcome, Position, Wanted
from streamdetect.detector.explain import open_alerts
from streamdetect.detector.newcomers import Newcomers
from streamdetect.detector.persistence import snapshot
from streamdetect.detector.persistence.format import decode, encode
from streamdetect.detector.persistence.loading import open_store
from streamdetect.detector.reconfiguring import carry_over, keeping_queues, restart_notice
from streamdetect.detector.status import Census, SensorStatus, census_of, newcomer_status, status_of, wrong_drivers
from streamdetect.detector.store import SensorStore
from streamdetect.errors import ConfigError, InputError, StateError
from streamdetect.files import replacing
from streamdetect.formats.times import UNREADABLE
from streamdetect.formats.zones import Progress, next_pass, passes, time_of
from streamdetect.readings import Readings
from streamdetect.settings import Settings

if TYPE_CHECKING:
    from streamdetect.detector.learned import Learned

Timestamp = datetime | int | float | str


class Detector:
    """Watches any number of sensors. Its alerts are a function of its settings and the readings, however batched.

    >>> detector = Detector()
    >>> detector.update("pump-7", "2026-03-01T12:00:00Z", {"temperature": 71.2})
    []

    One thread at a time may use it.
    """

    def __init__(self, settings: Settings | None = None) -> None:
        self._engine = Engine(SensorStore(settings or Settings.model_construct()), Counter())

    @property
    def settings(self) -> Settings:
        return self._engine.store.compiled.settings

    @property
    def rejected(self) -> Counter[str]:
        """How many readings could not be used, by reason."""
        return self._engine.rejected

    @property
    def position(self) -> Position:
        """Where the core is in the batch. Any thread may read this, even while `process` runs."""
        return self._engine.position

    @property
    def timekeeper(self) -> Timekeeper:
        """For a caller that gives this detector only some of a stream's sensors."""
        return Timekeeper(self._engine)

    def update(self, sensor: str, timestamp: Timestamp, values: Mapping[str, float | None]) -> list[Alert]:
        """Take one reading. A value of None or NaN is missing."""
        outcome = self._one(sensor, timestamp, values, PROCESS)
        return outcome.alerts if outcome else []

    def update_many(self, frame: Any) -> list[Alert]:
        """Take the rows of a Polars, pandas or Arrow table, in the order given."""
        return self._many(frame, scores=False).alerts

    def score_many(self, frame: Any) -> Outcome:
        """As `update_many`. The outcome has the `alerts`, and in `scores.table()` every channel's value and band."""
        return self._many(frame, scores=True)

    def process(self, readings: Readings, *, scores: Wanted = False) -> Outcome:
        """Take a batch in order of arrival, and report on it in full."""
        return self._engine.process(readings, scores)

    def flush(self, *, scores: Wanted = False) -> Outcome:
        """Judge held readings and close open windows, as at the end of the stream. Open incidents stay open."""
        return self._engine.flush(scores)

    def pause(self, *, scores: Wanted = False) -> list[Outcome]:
        """As `flush`, for a stream that will go on: sensors with peers keep waiting for the others to report."""
        return self._engine.pause(scores)

    def probability(self, sensor: str, timestamp: Timestamp, values: Mapping[str, float | None]) -> float:
        """The probability that this reading would get next; 1 while the sensor is learning. It changes no state."""
        self._one(sensor, timestamp, values, PEEK)
        store, strength = self._engine.store, self._engine.strength
        return 10 ** -probability.score(strength, store.width(sensor)) if strength else 1.0

    def mute(self, sensor: str, duration: timedelta) -> list[Alert]:
        """Cancel the sensor's incidents, and open none for this much event time. No time ends a mute."""
        return self._engine.command(commands.mute, sensor, duration)

    def relearn(self, sensor: str) -> list[Alert]:
        """Forget the sensor's model, as after a repair."""
        return self._engine.command(commands.relearn, sensor)

    def accept(self, sensor: str) -> list[Alert]:
        """Resolve the sensor's incident as `new_normal`, and learn what it does now."""
        return self._engine.command(commands.accept, sensor)

    def names(self) -> list[str]:
        store = self._engine.store
        return [*store.slots, *store.newcomers.by_name]

    def sensors(self) -> dict[str, SensorStatus]:
        store = self._engine.store
        settled = {name: status_of(store, slot) for name, slot in store.slots.items()}
        return settled | {name: newcomer_status(store, name, each) for name, each in store.newcomers.by_name.items()}

    def wrong_drivers(self) -> dict[str, str]:
        """The sensors with a driver that they have not sent, or a circle of drivers, and what is wrong."""
        return dict(wrong_drivers(self._engine.store))

    def open_alerts(self) -> list[Alert]:
        """An `opened` alert for each open incident, with the `id` of the alert that opened it, and no channels."""
        return open_alerts(self._engine.store)

    def learned(self, sensor: str) -> Learned:
        """The sensor's models as they stand."""
        from streamdetect.detector.learned import Learned, learned_of

        if sensor in self._engine.store.newcomers.by_name:
            return Learned({}, None)
        return learned_of(self._engine.store, commands.slot_of(self._engine.store, sensor))

    def census(self) -> Census:
        return census_of(self._engine.store)

    def reconfigure(self, settings: Settings) -> list[str]:
        """Change settings and keep what was learned. Returns the sensors whose change of shape restarts them."""
        if settings.detection() == self.settings.detection():
            self._engine.store.compiled.settings = settings
            return []
        store, restarted = carry_over(self._engine.store, settings)
        self._engine = Engine(store, self.rejected)
        return restarted

    def select(self, names: Iterable[str]) -> Self:
        """A copy that has only these sensors, and their peer groups."""
        store, chosen = self._engine.store, set(names)
        groups = {store.compiled.group(name).rules.peers for name in chosen & self._names()}
        taken = self._snapshot(chosen.union(filter(None, groups)))
        taken.evicted = 0
        return self._of(snapshot.restore(taken), Counter())

    def absorb(self, other: Detector) -> list[str]:
        """Take in a copy of another detector's sensors, in place of namesakes. Returns those our settings restart."""
        theirs = other._of(snapshot.restore(other._snapshot()), Counter())
        restarted = theirs.reconfigure(self.settings)
        kept = self._names() - other._names()  # our settings may have given theirs a peer group that we know already
        joined = snapshot.join(self._snapshot(kept), theirs._snapshot(theirs._names() - kept))
        self._engine = Engine(snapshot.restore(joined), self.rejected)
        return restarted

    def to_bytes(self) -> bytes:
        return encode(self._snapshot(), self.rejected)

    @classmethod
    def from_bytes(cls, data: bytes, settings: Settings | None = None) -> Self:
        """The saved detector, with the settings it was saved with unless others are given.

        A setting that was never set has today's default. Where that changes a sensor's shape, the sensor restarts.
        """
        saved = decode(data)
        store, chosen = open_store(saved)
        detector = cls._of(store, Counter(saved.rejected))
        try:
            restarted = detector.reconfigure(settings or chosen)
        except ConfigError:
            if settings is not None:
                raise
            warnings.warn("The state keeps its old lateness, since it holds readings that need it.", stacklevel=2)
            restarted = detector.reconfigure(keeping_queues(chosen, detector.settings))
        if restarted:
            warnings.warn(restart_notice(restarted), stacklevel=2)
        return detector

    def save(self, path: str | os.PathLike[str]) -> None:
        with replacing(path) as file:
            file.write(self.to_bytes())

    @classmethod
    def load(cls, path: str | os.PathLike[str], settings: Settings | None = None) -> Self:
        try:
            return cls.from_bytes(Path(path).read_bytes(), settings)
        except (OSError, StateError) as error:
            raise StateError(f"{path}: {getattr(error, 'strerror', error)}") from None

    @classmethod
    def _of(cls, store: SensorStore, rejected: Counter[str]) -> Self:
        detector = cls.__new__(cls)
        detector._engine = Engine(store, rejected)
        return detector

    def _names(self) -> set[str]:
        return self._engine.store.slots.keys() | self._engine.store.newcomers.by_name.keys()

    def _snapshot(self, names: set[str] | None = None) -> snapshot.Snapshot:
        store = self._engine.store
        slots = [slot for name, slot in store.slots.items() if names is None or name in names]
        newcomers = (each for each in store.newcomers.by_name.items() if names is None or each[0] in names)
        return snapshot.take(store, slots, Newcomers(newcomers))

    def _many(self, frame: Any, *, scores: bool) -> Outcome:
        from streamdetect.formats.frames import frame_readings

        outcome = self.process(frame_readings(frame, self.settings, self._progress), scores=scores)
        if late := sum(reason == "late" for _, reason in outcome.rejected):
            warnings.warn(f"{late} rows came too late to be used; sort by time, or set lateness", stacklevel=3)
        return outcome

    def _one(self, sensor: str, timestamp: Timestamp, values: Mapping[str, Any], task: int) -> Outcome | None:
        time, naive = time_of(timestamp, self.settings)
        if time == UNREADABLE:
            raise InputError(f"{reprlib.repr(timestamp)} is not a time between the years 1900 and 2200")
        if naive:
            time, repeat = passes(self.settings.for_sensor(sensor).timezone, time)
            if repeat:
                time = next_pass(time, repeat, self._progress(sensor))
        return self._engine.one(sensor, time, values, task)

    def _progress(self, name: str) -> Progress:
        store = self._engine.store
        if (slot := store.slots.get(name)) is None:
            newcomer = store.newcomers.by_name.get(name)
            return (newcomer.time, 0.0) if newcomer else None
        sensor = store.sensors.rows[slot]
        newest = sensor.order.newest  # a first reading is not counted until the next confirms it
        return int(sensor.first_time if newest == -NEVER else newest), float(sensor.cadence.first)
