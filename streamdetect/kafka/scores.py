"""Each channel's value and band for the scores topic, thinned by event time.

Of a channel's readings in one interval the first goes out at once. The lowest and the highest follow with its next
interval, or with the partition's next snapshot, so a replay from that snapshot holds the same ones back.
"""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from operator import attrgetter

import msgspec

from streamdetect.detector import Scores
from streamdetect.detector.times import micros, moment
from streamdetect.kafka.clients import Record


class _Score(msgspec.Struct, gc=False):
    sensor: str
    channel: str
    timestamp: datetime
    value: float
    expected: float | None
    low: float | None
    high: float | None
    probability: float | None
    in_incident: bool


FIELDS = _Score.__struct_fields__


class _Interval(msgspec.Struct, gc=False):
    number: int
    first: _Score
    lowest: _Score
    highest: _Score

    def held(self) -> list[_Score]:
        if self.lowest is self.highest:
            return []
        extremes = (score for score in (self.lowest, self.highest) if score is not self.first)
        return sorted(extremes, key=attrgetter("timestamp"))


class Thinner:
    def __init__(self, topic: str, interval: timedelta) -> None:
        self._topic, self._length = topic, micros(interval)
        self._open: dict[tuple[str, str], _Interval] = {}

    def add(self, scores: Scores) -> list[Record]:
        table = scores.table().select(FIELDS).drop_nulls("value")
        times = table["timestamp"].dt.epoch("us").to_list()
        moments = map({time: moment(time) for time in set(times)}.__getitem__, times)
        found = map(
            _Score, *(moments if name == "timestamp" else table[name].to_list() for name in FIELDS), strict=True
        )
        return self._records(self._thin(found, times) if self._length else found)

    def flush(self) -> list[Record]:
        intervals, self._open = self._open, {}
        return self._records(score for interval in intervals.values() for score in interval.held())

    def _thin(self, scores: Iterable[_Score], times: list[int]) -> Iterator[_Score]:
        for score, time in zip(scores, times, strict=True):
            interval, number = self._open.get(key := (score.sensor, score.channel)), time // self._length
            if interval is None or interval.number != number:
                yield from interval.held() if interval else ()
                yield score
                self._open[key] = _Interval(number, score, score, score)
            elif score.value < interval.lowest.value:
                interval.lowest = score
            elif score.value > interval.highest.value:
                interval.highest = score

    def _records(self, scores: Iterable[_Score]) -> list[Record]:
        return [Record(self._topic, score.sensor.encode(), msgspec.json.encode(score)) for score in scores]
