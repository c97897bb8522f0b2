"""Each channel's value and band for the scores topic, thinned by event time.

Of a channel's readings in one interval the first goes out at once. The lowest and the highest follow with its next
interval, or with the partition's next snapshot, so a replay from that snapshot holds the same ones back.
"""

from datetime import timedelta
from typing import Any

import msgspec

from streamdetect.detector import Scores
from streamdetect.detector.times import micros, moment
from streamdetect.kafka.clients import Record

FIELDS = ("sensor", "channel", "timestamp", "value", "expected", "low", "high", "probability", "in_incident")
_TIME, _VALUE = FIELDS.index("timestamp"), FIELDS.index("value")
Row = tuple[Any, ...]


class _Interval(msgspec.Struct, gc=False):
    number: int
    first: Row
    lowest: Row
    highest: Row

    def held(self) -> list[Row]:
        extremes = (row for row in (self.lowest, self.highest) if row is not self.first)
        return sorted(extremes, key=lambda row: row[_TIME])


class Thinner:
    def __init__(self, topic: str, interval: timedelta) -> None:
        self._topic, self._length = topic, micros(interval)
        self._open: dict[Row, _Interval] = {}

    def add(self, scores: Scores) -> list[Record]:
        table = scores.table()
        rows = table.with_columns(table["timestamp"].dt.epoch("us")).select(FIELDS).drop_nulls("value").rows()
        return list(map(self._record, self._thin(rows) if self._length else rows))

    def flush(self) -> list[Record]:
        intervals, self._open = self._open, {}
        return [self._record(row) for interval in intervals.values() for row in interval.held()]

    def _thin(self, rows: list[Row]) -> list[Row]:
        kept = []
        for row in rows:
            interval, number = self._open.get(row[:_TIME]), row[_TIME] // self._length
            if interval is None or interval.number != number:
                kept += [*interval.held(), row] if interval else [row]
                self._open[row[:_TIME]] = _Interval(number, row, row, row)
            elif row[_VALUE] < interval.lowest[_VALUE]:
                interval.lowest = row
            elif row[_VALUE] > interval.highest[_VALUE]:
                interval.highest = row
        return kept

    def _record(self, row: Row) -> Record:
        fields = dict(zip(FIELDS, row, strict=True), timestamp=moment(row[_TIME]))
        return Record(self._topic, row[0].encode(), msgspec.json.encode(fields))
