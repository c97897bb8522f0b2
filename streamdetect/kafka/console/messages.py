"""The messages of the alert and scores topics, as the board takes them."""

import logging
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any

import msgspec
import polars as pl

from streamdetect.alerts import Alert
from streamdetect.kafka.clients import Messages

log = logging.getLogger("streamdetect")


class _Score(msgspec.Struct, gc=False):
    sensor: str
    channel: str
    timestamp: Annotated[datetime, msgspec.Meta(tz=True)]
    value: float | None
    expected: float | None
    low: float | None
    high: float | None
    probability: float


_ALERTS, _SCORES = msgspec.json.Decoder(Alert), msgspec.json.Decoder(_Score)
_SCHEMA: dict[str, Any] = {"sensor": pl.String, "channel": pl.String, "timestamp": pl.Datetime("us", "UTC")}


def alerts_in(poll: Sequence[Messages]) -> list[Alert]:
    return _decoded(poll, _ALERTS, "alert")


def scores_in(poll: Sequence[Messages]) -> pl.DataFrame:
    rows, names = _decoded(poll, _SCORES, "scores"), _Score.__struct_fields__
    columns = {name: [getattr(row, name) for row in rows] for name in names}
    table = pl.DataFrame(columns, {name: _SCHEMA.get(name, pl.Float64) for name in names})
    return table.with_columns(score=-pl.col("probability").clip(1e-300, 1).log10())


def _decoded[Item](poll: Sequence[Messages], decoder: msgspec.json.Decoder[Item], topic: str) -> list[Item]:
    items, strangers = [], 0
    for value in (value for messages in poll for value in messages.values):
        try:
            items.append(decoder.decode(value or b""))
        except msgspec.DecodeError, UnicodeError:
            strangers += 1
    if strangers:
        log.warning("%d messages of the %s topic are not a worker's, and are passed over", strangers, topic)
    return items
