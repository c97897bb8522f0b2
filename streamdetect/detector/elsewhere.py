"""Letting time pass for sensors that are a part of a larger stream. All times are in microseconds."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from streamdetect.core.compiling.jit import compile_for
from streamdetect.core.params import MISSED_REPORTS, SHORTEST_SILENCE
from streamdetect.core.timing.elsewhere import run_on, soonest_silence
from streamdetect.core.units import NEVER
from streamdetect.detector.engine import NO_READINGS, Engine, Outcome, Wanted
from streamdetect.detector.store import SensorStore
from streamdetect.detector.times import micros
from streamdetect.settings import Settings


class Due(NamedTuple):
    """Of the sensors that can fall silent: the shortest gap that makes one so, and the least time that one has left."""

    limit: int
    left: int


@cache
def compile_soonest_silence() -> Callable[..., tuple[int, int]]:
    store = SensorStore(Settings.model_construct())
    return compile_for(soonest_silence, store.state(), store.compiled.tables())


class Timekeeper:
    """`Detector.timekeeper`. Use it at once: it is of the detector as it stands."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    @property
    def front(self) -> int:
        """The event time that the stream has reached."""
        return int(self._engine.store.stream["clock"]["front"][0])

    @property
    def harmless_gap(self) -> int:
        """A gap that makes no sensor silent, whatever its cadence turns out to be."""
        settings = self._engine.store.compiled.settings
        tables = [settings.defaults, *(t for t in settings.sensors.values() if "silent_after" in t.model_fields_set)]
        named = {"auto": SHORTEST_SILENCE, "never": NEVER}
        return min(named[each] if isinstance(each, str) else micros(each) for each in (t.silent_after for t in tables))

    def due(self) -> Due | None:
        store = self._engine.store
        limit, left = compile_soonest_silence()(store.state(), store.compiled.tables())
        return Due(limit, left) if limit < NEVER else None

    def wait(self, length: int, step: int, scores: Wanted = False) -> list[Outcome]:
        """Other sensors reported for this long, about every `step`. It goes from one deadline to the next."""
        outcomes = []
        while length > 0:
            due = self.due()
            pace = max(1, min(step, due.limit // MISSED_REPORTS)) if due else step
            move = min(length, max(due.left, 0) + pace) if due else length
            run_on(self._engine.store.state(), move, pace)
            outcomes.append(self._engine.process(NO_READINGS, scores))
            length -= move
        return outcomes
