"""The detector as a River anomaly detector. It needs the `river` extra."""

import math
from typing import Any

from river.base import AnomalyDetector

from streamdetect.detector import Detector
from streamdetect.errors import InputError
from streamdetect.settings import Settings
from streamdetect.settings.input import InputSettings

SENSOR = "river"


class Scorer(AnomalyDetector):
    """Scores a stream of rows as the readings of one sensor, whose channels are the features.

    The score is that of an alert: the negative base-10 logarithm of the chance of a row this unusual. It is 0 while
    the scorer is learning, and 6 is one row in a million.

    Parameters
    ----------
    settings
        The detector's settings, of which `[defaults]` apply.
    time
        The feature that holds each row's time, as for `Detector.update`. Without it, rows are a second apart.

    Examples
    --------
    >>> import random
    >>> scorer, noise = Scorer(), random.Random(0)
    >>> for _ in range(500):
    ...     scorer.learn_one({"level": noise.gauss(20, 1)})
    >>> scorer.score_one({"level": 20.5}) < 6 < scorer.score_one({"level": 90})
    True
    """

    def __init__(self, settings: Settings | None = None, time: str | None = None) -> None:
        self.settings, self.time = settings, time
        self._detector, self._rows = Detector(self._own_settings()), 0
        self._plain_names: set[str] | None = None  # a row with just these needs no conversion

    def learn_one(self, x: dict[Any, Any]) -> None:
        time, values = (self._rows, x) if x.keys() == self._plain_names else self._reading(x)
        self._detector.update(SENSOR, time, values)
        self._rows += 1
        if values is not x and self.time is None and values.keys() == x.keys():
            self._plain_names = set(x)

    def score_one(self, x: dict[Any, Any]) -> float:
        time, values = (self._rows, x) if x.keys() == self._plain_names else self._reading(x)
        return 0.0 - math.log10(self._detector.probability(SENSOR, time, values))

    def _own_settings(self) -> Settings | None:
        """Row numbers are seconds, whatever `[input]` says of times."""
        if self.settings is None or self.time is not None:
            return self.settings
        return self.settings.model_copy(update={"input": InputSettings()})

    def _reading(self, x: dict[Any, Any]) -> tuple[Any, dict[str, Any]]:
        values = {str(name): value for name, value in x.items()}
        if (time := self._rows if self.time is None else values.pop(str(self.time), None)) is None:
            raise InputError(f"the row has no time in {self.time!r}")
        return time, values

    @property
    def _raw_memory_usage(self) -> int:
        """The size of the saved state. River's own walk would follow the machine code into all of Numba."""
        return len(self._detector.to_bytes())

    # River copies and stores models through these; the detector's arrays and machine code cannot go as they are.
    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_detector": self._detector.to_bytes()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._detector = Detector.from_bytes(state["_detector"], self._own_settings())
