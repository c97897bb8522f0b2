"""Readings, channel by channel."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from streamdetect.core.params import LARGEST
from streamdetect.readings import Readings
from streamdetect.settings import ChannelRules, Settings
from streamdetect.settings.model import is_pattern

FEWEST_VALUES = 200

Values = NDArray[np.float64]


@dataclass(frozen=True, slots=True)
class Series:
    sensor: str
    name: str
    rules: ChannelRules
    time: NDArray[np.int64]
    values: Values

    def is_set(self, *settings: str) -> bool:
        """Whether the configuration speaks of any of these, even to give the default."""
        return not self.rules.model_fields_set.isdisjoint(settings)

    def only(self, kept: NDArray[np.bool_]) -> Self:
        return replace(self, time=self.time[kept], values=self.values[kept])

    def without(self, codes: Sequence[float]) -> Self:
        return self.only(~np.isin(self.values, codes))

    def rate(self) -> Self:
        growth = np.diff(self.values) / np.maximum(np.diff(self.time), 1)
        return replace(self, time=self.time[1:], values=growth).only(growth >= 0)

    def means(self, start: int, step: int, count: int) -> Values:
        """Of `count` stretches of time, with NaN for an empty one."""
        place = (self.time - start) // step
        within = (place >= 0) & (place < count)
        sums, sizes = (np.bincount(place[within], weights, count) for weights in (self.values[within], None))
        return np.asarray(sums / np.where(sizes, sizes, np.nan))


def series_of(readings: Readings, settings: Settings) -> Iterator[Series]:
    """Each channel that has enough values, in time order and without those that the detector would not learn."""
    row = np.repeat(np.arange(len(readings)), np.diff(readings.start))
    key = readings.sensor[row].astype(np.int64) * len(readings.channels) + readings.channel
    order = np.lexsort((readings.time[row], key))
    for cells in np.split(order, np.flatnonzero(np.diff(key[order])) + 1):
        if len(cells) < FEWEST_VALUES:
            continue
        sensor, name = readings.sensors[readings.sensor[row[cells[0]]]], readings.channels[readings.channel[cells[0]]]
        if is_pattern(sensor) or is_pattern(name):  # its table would speak for others too
            continue
        rules = settings.for_channel(sensor, name)
        (low, high), values = rules.valid_range or (-LARGEST, LARGEST), readings.value[cells]
        series = Series(sensor, name, rules, readings.time[row[cells]], values)
        series = series.only((values >= low) & (values <= high)).without(rules.missing_values)
        if len(series.values) >= FEWEST_VALUES and np.ptp(series.values):
            yield series


def by_sensor(series: Iterable[Series]) -> dict[str, list[Series]]:
    sensors: dict[str, list[Series]] = {}
    for each in sorted(series, key=lambda each: (each.sensor, each.name)):
        if len(each.values) >= FEWEST_VALUES:
            sensors.setdefault(each.sensor, []).append(each)
    return sensors
