"""What the detector made of each reading, as tables."""

from typing import TYPE_CHECKING, Any

import numpy as np

from streamdetect.core.compiling.records import zeros
from streamdetect.core.evidence.views import VIEWS
from streamdetect.core.workspace import Cell, Detail, Step
from streamdetect.detector import probability
from streamdetect.detector.pool import Pool
from streamdetect.detector.store import SensorStore

if TYPE_CHECKING:
    import polars as pl


class Scores:
    """One row for each reading judged, or for each window where windows are in event time."""

    def __init__(self) -> None:
        self._steps, self._cells, self._details = Pool(zeros(Step, 0)), Pool(zeros(Cell, 0)), Pool(zeros(Detail, 0))
        self._sensors: list[str] = []
        self._channels: list[str] = []

    def add(self, steps: Any, cells: Any, details: Any, store: SensorStore) -> None:
        steps["lead"] += self._cells.size
        cells["step"] += self._steps.size
        self._steps.extend(steps)
        self._cells.extend(cells)
        self._details.extend(details)
        self._sensors, self._channels = store.names, store.compiled.names  # these lists only ever grow

    def table(self) -> pl.DataFrame:
        """A row for each channel of each reading: the reading's probability, and the channel's value and band."""
        import polars as pl

        steps, cells = self._steps.used, self._cells.used
        own = {
            "channel_probability": 10 ** -probability.scores(cells["strength"], steps["width"][cells["step"]]),
            "most_unusual": steps["lead"][cells["step"]] == np.arange(len(cells)),
        }
        return pl.DataFrame(self._verdicts(cells["step"]) | self._bands(slice(None)) | own, nan_to_null=True)

    def by_reading(self) -> pl.DataFrame:
        """The sensor's probability, with the value and band of its most unusual channel."""
        import polars as pl

        return pl.DataFrame(self._verdicts(slice(None)) | self._bands(self._steps.used["lead"]), nan_to_null=True)

    def by_channel(self) -> pl.DataFrame:
        """Each channel's band and probability; with `scores="views"`, each view's probability `p_` and feature `f_`."""
        import polars as pl

        cells, details = self._cells.used, self._details.used
        widths = self._steps.used["width"][cells["step"]]
        columns = {"probability": 10 ** -probability.scores(cells["strength"], widths)}
        for index, view in enumerate(VIEWS if len(details) == len(cells) else ()):
            columns[f"p_{view}"] = 10 ** -probability.scores(details["strength"][:, index], widths)
            columns[f"f_{view}"] = details["feature"][:, index]
        return pl.DataFrame(self._where(cells["step"]) | self._bands(slice(None)) | columns, nan_to_null=True)

    def _verdicts(self, rows: Any) -> dict[str, Any]:
        steps = self._steps.used
        score = probability.scores(steps["strength"], steps["width"])[rows]
        flags = {name: steps[name][rows] for name in ("learning", "in_incident")}
        return self._where(rows) | {"probability": 10**-score, "score": score} | flags

    def _where(self, rows: Any) -> dict[str, Any]:
        import polars as pl

        steps = self._steps.used
        times = pl.Series(steps["time"][rows]).cast(pl.Datetime("us", "UTC"))
        return {"sensor": _named(self._sensors, steps["slot"][rows]), "timestamp": times}

    def _bands(self, rows: Any) -> dict[str, Any]:
        cells = self._cells.used
        numbers = {name: cells[name][rows] for name in ("value", "expected", "low", "high")}
        return {"channel": _named(self._channels, cells["name"][rows]), **numbers}


def _named(names: list[str], numbers: Any) -> pl.Series:
    import polars as pl

    return pl.Series(names, dtype=pl.String).gather(np.ascontiguousarray(numbers))
