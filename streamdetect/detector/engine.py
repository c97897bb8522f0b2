"""Driving the core: hand it a batch, do what it asks for, and collect what it reports."""

import math
import reprlib
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from typing import Any, Literal, NamedTuple

import numpy as np

from streamdetect.alerts import Alert
from streamdetect.core import loop
from streamdetect.core.compiling.jit import compile_for
from streamdetect.core.compiling.records import Records, zeros
from streamdetect.core.incidents.lifecycle import TRACKS
from streamdetect.core.timing.timers import cancel, flush_sensor
from streamdetect.core.units import NEVER
from streamdetect.core.workspace import (
    DONE,
    EXPIRED,
    FLUSH,
    FUTURE,
    JUDGE,
    PROCESS,
    REJECTIONS,
    REPORTED,
    SCRATCH,
    UNKNOWN,
    Batch,
    Cell,
    Chain,
    ChannelScore,
    Cursor,
    Detail,
    Event,
    Incoming,
    Rejection,
    Step,
    Workspace,
)
from streamdetect.detector.admission import admit
from streamdetect.detector.explain import to_alerts
from streamdetect.detector.peer_groups import compared, link_peers
from streamdetect.detector.persistence import snapshot
from streamdetect.detector.pool import as_bytes, as_records
from streamdetect.detector.scores import Scores
from streamdetect.detector.status import holding
from streamdetect.detector.store import SensorStore
from streamdetect.detector.threads import Judging, with_backlog
from streamdetect.detector.times import moment
from streamdetect.errors import InputError
from streamdetect.readings import EARLIEST, LATEST, MAX_CHANNELS, Readings
from streamdetect.settings import Settings

Wanted = bool | Literal["views"]

EVENTS_AT_ONCE = 256
CELLS_AT_ONCE = 65_536
NO_READINGS = Readings(
    [], np.zeros(0, np.int32), np.zeros(0, np.int64), np.zeros(1, np.int64), [], np.zeros(0, np.int32), np.zeros(0)
)


class Reading(NamedTuple):
    sensor: str
    timestamp: datetime
    values: dict[str, float]


@dataclass(slots=True)
class Outcome:
    """What came of a batch."""

    alerts: list[Alert] = field(default_factory=list)
    rejected: list[tuple[int, str]] = field(default_factory=list)
    """Rows and reasons. `future` is known only later: its row is that of the reading that showed it, or -1."""
    scores: Scores | None = None
    future: list[Reading] = field(default_factory=list)
    """The readings that were rejected as `future`. They may have come in an earlier batch."""


class Position(NamedTuple):
    """Where the core is. Between batches it is at row 0 and at no sensor."""

    row: int
    """The row of the batch that was last taken in."""
    sensor: str | None
    """The sensor being worked on: that row's, or one whose timer the row has set off."""


def _workspace(names: int) -> Workspace:
    return Workspace(
        zeros(Cursor, 1),
        zeros(Incoming, names),
        zeros(ChannelScore, MAX_CHANNELS),
        np.zeros(SCRATCH),
        zeros(Event, EVENTS_AT_ONCE),
        zeros(Rejection, 2 * loop.MOST_REJECTIONS),
        zeros(Step, 0),
        zeros(Cell, 0),
        zeros(Detail, 0),
        np.zeros(0),
        zeros(Chain, 0),
    )


def _batch_of_one() -> Batch:
    return Batch(
        np.zeros(1, np.int32),
        np.zeros(1, np.int32),
        np.zeros(1, np.int64),
        np.zeros(2, np.int64),
        np.zeros(MAX_CHANNELS, np.int32),
        np.arange(MAX_CHANNELS, dtype=np.int32),
        np.zeros(MAX_CHANNELS),
    )


@cache
def compile_core() -> Callable[..., int]:
    """Compile the core, or load it from the cache. A detector does this when it is first used."""
    store = SensorStore(Settings.model_construct())
    return compile_for(loop.run, store.state(), store.compiled.tables(), _workspace(0), _batch_of_one(), PROCESS)


class Engine:
    def __init__(self, store: SensorStore, rejected: Counter[str]) -> None:
        self.store, self.rejected = store, rejected
        self._work, self._one = _workspace(0), _batch_of_one()
        # Storing through a memoryview is several times quicker than through NumPy.
        one = self._one
        self._one_views: tuple[Any, ...] = tuple(a.data for a in (one.slots, one.time, one.start, one.names, one.value))
        self._strength: Any = self._work.cursor["strength"].data
        self._work.cursor["slot"] = -1
        self._run = compile_core()
        self._judging: Judging | None = None
        self._refresh()

    def process(self, readings: Readings, scores: Wanted) -> Outcome:
        self._tidy()
        slots, number = self.store.slots.get, self.store.compiled.number
        batch = Batch(
            np.array([slots(name, -1) for name in readings.sensors], np.int32),
            np.ascontiguousarray(readings.sensor, np.int32),
            np.ascontiguousarray(readings.time, np.int64),
            np.ascontiguousarray(readings.start, np.int64),
            np.array([number(name) for name in readings.channels], np.int32),
            np.ascontiguousarray(readings.channel, np.int32),
            np.ascontiguousarray(readings.value, np.float64),
        )
        self._refresh()
        _check_bounds(batch)
        return self._drive(batch, readings.sensors, PROCESS, scores)

    def flush(self, scores: Wanted) -> Outcome:
        if scores:  # a score is all that judging a newcomer's reading can give
            for name in list(self.store.newcomers.by_name):
                self.store.settle(name)
            self._refresh()
        return self._drive(self._one, (), FLUSH, scores)

    def pause(self, scores: Wanted) -> list[Outcome]:
        if not compared(self.store).any():
            return [self.flush(scores)]
        outcomes, empty = [], self._one._replace(time=NO_READINGS.time)
        for slot in np.flatnonzero(holding(self.store)).tolist():
            if self.store.sensors.rows["alive"][slot]:  # a timer may have ended it meanwhile
                self._work.cursor["slot"] = slot
                flush_sensor(self._state, self._config, self._work, NEVER)
                outcomes.append(self._drive(empty, (), PROCESS, scores))
        return outcomes

    def command(self, action: Callable[..., list[Alert]], *arguments: Any) -> list[Alert]:
        alerts = action(self.store, *arguments)
        self._refresh()
        return alerts

    def one(self, sensor: str, time: int, values: Mapping[str, Any], task: int) -> Outcome | None:
        """A batch of one, with nothing allocated on the way. None when there is nothing to report."""
        slots, times, starts, names, cells = self._one_views
        numbers, count = self.store.compiled.numbers, 0
        try:
            for name, value in values.items():
                names[count] = numbers[name]
                cells[count] = math.nan if value is None else value
                count += 1
        except LookupError, TypeError, ValueError, OverflowError:
            return self.one(sensor, time, self._introduce(values), task)
        if (slot := self.store.slots.get(sensor, -1)) < 0:
            sensor = _check_name(sensor, "sensor")
        slots[0], times[0], starts[1] = slot, time, count
        status = self._run(self._state, self._config, self._work, self._one, task)
        if status == DONE:
            return None
        outcome = self._drive(self._one, (sensor,), task, False, status)
        self._tidy()
        return outcome

    def _introduce(self, values: Mapping[str, Any]) -> dict[str, float]:
        """The values as floats, with a number given to each channel's name."""
        if len(values) > MAX_CHANNELS:
            raise InputError(f"a reading has at most {MAX_CHANNELS} channels, not {len(values)}")
        plain = {_check_name(name, "channel"): _number(name, value) for name, value in values.items()}
        self._tidy()
        for name in plain:
            self.store.compiled.number(name)
        self._refresh()
        return plain

    @property
    def strength(self) -> float:
        """Of the reading last peeked at."""
        return float(self._strength[0])

    @property
    def position(self) -> Position:
        cursors, names = [self._work.cursor, *getattr(self._judging, "cursors", ())], self.store.names
        cursor = next((each for each in reversed(cursors) if each[0].draining), cursors[0]).copy()[0]
        return Position(int(cursor.taken), names[cursor.slot] if 0 <= cursor.slot < len(names) else None)

    def _drive(self, batch: Batch, sensors: Any, task: int, scores: Wanted, status: int | None = None) -> Outcome:
        try:
            return self._complete(batch, sensors, task, scores, status)
        except BaseException:
            # Ctrl-C in a notebook, say. The next batch must not resume in the middle of this one.
            stamp = self._work.cursor[0].stamp
            as_bytes(self._work.cursor).fill(0)
            self._work.cursor["stamp"], self._judging = stamp, None
            self._work.cursor["slot"] = -1
            self._refresh()
            raise

    def _complete(self, batch: Batch, sensors: Any, task: int, scores: Wanted, status: int | None) -> Outcome:
        outcome, work, cursor = Outcome(scores=Scores() if scores else None), self._work, self._work.cursor[0]
        if scores:
            steps, cells = zeros(Step, CELLS_AT_ONCE), zeros(Cell, CELLS_AT_ONCE)
            details = zeros(Detail, CELLS_AT_ONCE * (scores == "views"))
            work = work._replace(steps=steps, cells=cells, details=details)
        else:
            work = with_backlog(work, batch)
        while True:
            try:
                status = self._run(self._state, self._config, work, batch, task) if status is None else status
            finally:  # what was taken in is learned, even after Ctrl-C
                if cursor.chains:
                    outcome.alerts += self._judge(work, batch)
            if status == UNKNOWN:
                self._admit(batch, sensors, outcome, work)
                work = work._replace(inbox=self._work.inbox)
            else:
                self._collect(outcome, work)
                if status in (DONE, REPORTED):
                    self.rejected.update(reason for _, reason in outcome.rejected)
                    return outcome
                if status == EXPIRED:
                    self.store.forget(int(cursor.slot))
            status = None

    def _judge(self, work: Workspace, batch: Batch) -> list[Alert]:
        """The alerts of the backlog, in their order among those of the timers."""
        self._judging = Judging(work, lambda each: self._run(self._state, self._config, each, batch, JUDGE))
        events = np.concatenate([*map(as_bytes, self._judging.events()), as_bytes(self._take_events(work))])
        events, self._judging = as_records(events, work.events), None
        return to_alerts(events[events["place"].argsort(kind="stable")], self.store)

    def _take_events(self, work: Workspace) -> Records[Event]:
        cursor = work.cursor[0]
        events = as_bytes(work.events[: cursor.events])
        taken, cursor.events = as_records(events.copy(), work.events), 0
        events.fill(0)  # an event sets only the fields that it has
        return taken

    def _admit(self, batch: Batch, sensors: Any, outcome: Outcome, work: Workspace) -> None:
        store, cursor = self.store, work.cursor[0]
        row = int(cursor.row)
        index, cells = batch.sensor[row], slice(batch.start[row], batch.start[row + 1])
        name, time = sensors[index], int(batch.time[row])

        def end_incidents(slot: int, tracks: Iterable[str]) -> None:
            self._collect(outcome, work)
            cursor.slot, sensor = slot, store.sensors.rows[slot]
            for track in tracks:
                cancel(sensor, cursor, work.events, TRACKS.index(track), max(time, sensor.order.judged))
            self._collect(outcome, work)

        if batch.slots[index] == store.slots.get(name, batch.slots[index]):  # or else admitted earlier in this batch
            sent = zip(batch.names[batch.channel[cells]].tolist(), batch.value[cells].tolist(), strict=True)
            values = {store.compiled.names[number]: value for number, value in sent if math.isfinite(value)}
            if reason := admit(store, name, time, values, end_incidents):
                self._collect(outcome, work)
                outcome.rejected.append((row, reason))
            # A channel that has no room must not blind the sensor's others.
            if name not in store.slots or (reason and values.keys().isdisjoint(store.channel_names(store.slots[name]))):
                cursor.row += 1
            else:
                cursor.partial = bool(reason)
            if store.scattered:
                snapshot.repack(store)
            self._refresh()
        batch.slots[index] = store.slots.get(name, -1)

    def _collect(self, outcome: Outcome, work: Workspace) -> None:
        cursor = work.cursor[0]
        if cursor.events:
            outcome.alerts += to_alerts(self._take_events(work), self.store)
        if count := cursor.rejections:
            rejections = work.rejections[:count].tolist()
            outcome.rejected += [(row, REJECTIONS[reason]) for row, reason, *_ in rejections]
            outcome.future += [self._held(slot, start) for _, reason, slot, start in rejections if reason == FUTURE]
        if outcome.scores is not None:
            cells = slice(cursor.cells)
            outcome.scores.add(work.steps[: cursor.steps], work.cells[cells], work.details[cells], self.store)
        cursor.events = cursor.rejections = cursor.steps = cursor.cells = cursor.discarded = False

    def _held(self, slot: int, start: int) -> Reading:
        names = self.store.channel_names(slot)
        time, *row = self.store.arena.rows[start : start + 1 + len(names)].tolist()
        values = {name: value for name, value in zip(names, row, strict=True) if not math.isnan(value)}
        return Reading(self.store.names[slot], moment(int(time)), values)

    def _tidy(self) -> None:
        if self.store.cluttered:
            self.store = snapshot.restore(
                snapshot.take(self.store, list(self.store.slots.values()), self.store.newcomers)
            )
            self._refresh()

    def _refresh(self) -> None:
        """Arrays are replaced when they grow."""
        link_peers(self.store)
        self._state, self._config = self.store.state(), self.store.compiled.tables()
        if (names := len(self.store.compiled.names)) > len(self._work.inbox):
            self._work = self._work._replace(inbox=zeros(Incoming, 2 * names))


def _check_bounds(batch: Batch) -> None:
    """The core checks no index, so a malformed batch must not reach it."""
    rows, cells = len(batch.time), len(batch.value)
    if len(batch.sensor) != rows or len(batch.start) != rows + 1 or len(batch.channel) != cells:
        raise ValueError("the columns of these readings differ in length")
    for indices, count in (
        (batch.sensor, len(batch.slots)),
        (batch.channel, len(batch.names)),
        (batch.start, cells + 1),
    ):
        if len(indices) and indices.view(f"u{indices.itemsize}").max() >= count:
            raise ValueError("these readings refer to a sensor, a channel or a cell that they do not have")
    if rows and not (batch.time.min() >= EARLIEST and batch.time.max() <= LATEST):
        raise ValueError("these readings have a time that is not between the years 1900 and 2200, in microseconds")


def _check_name(name: object, what: str) -> str:
    if not isinstance(name, str) or name.encode(errors="replace").decode() != name:
        raise InputError(f"a {what}'s name must be text, not {name!r}")
    return str(name)


def _number(name: str, value: Any) -> float:
    try:
        return math.nan if value is None else math.fsum((value,))  # unlike `float`, it reads no text
    except TypeError, ValueError, OverflowError:
        raise InputError(f"{name!r} is {reprlib.repr(value)}, which is not a number that can be used") from None
