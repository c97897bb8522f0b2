"""Forgetting channels that are no longer sent. That happens only when their sensor has a new one."""

from collections.abc import Container

import numpy as np

from streamdetect.core.compiling.records import Below
from streamdetect.core.incidents.lifecycle import TRACKS
from streamdetect.core.params import ESTABLISHED, NEWCOMER_PATIENCE, PATIENCE_GAPS
from streamdetect.core.state import Sensor
from streamdetect.detector.persistence.schema import column, marks_of
from streamdetect.detector.pool import as_bytes, as_records
from streamdetect.detector.store import SensorStore

_CHANNEL_PLACES = [path for path, marks in marks_of(Sensor).items() if Below("width") in marks]


def idle_channels(store: SensorStore, slot: int, time: int, sent: Container[str], needed: int) -> list[int]:
    """The places of the channels past `idle_expiry`, and of as many more as are `needed` and can be spared.

    Names that never became established all go at once, which leaves room for many more. Then the longest idle go.
    """
    sensor, presence = store.sensors.rows[slot], store.channels_of(slot)["presence"]
    config, derived = store.compiled.tables().sensors[sensor.config_index], store.group(slot).rules.derived
    idle = np.abs(time - presence["last"])  # a last stamp far ahead was wrong
    patience = min(max(NEWCOMER_PATIENCE, PATIENCE_GAPS * sensor.cadence.longest), config.idle_expiry)
    held = np.roll(store.parts(slot)[0], -sensor.order.head, axis=0)[: sensor.order.held, 1:]
    spare = (idle >= patience + config.stride) & np.isnan(held).all(axis=0)
    spare &= [name not in sent and name not in derived for name in store.channel_names(slot)]
    first = spare & ((idle >= config.idle_expiry) | ((needed > 0) & (presence["readings"] <= ESTABLISHED)))
    rest = sorted(np.flatnonzero(spare & ~first).tolist(), key=lambda place: -idle[place])
    return [*np.flatnonzero(first).tolist(), *rest[: max(needed - int(first.sum()), 0)]]


def tracks_that_need(store: SensorStore, slot: int, places: list[int]) -> list[str]:
    """Without these channels, an incident on one of these tracks would seem to recover."""
    needed = store.channels_of(slot)["episode"]["active"][places].any()
    return [track for track in TRACKS if needed and track != "silent"]


def replace_channels(store: SensorStore, slot: int, places: list[int], new: list[str]) -> None:
    names, channels, (queue, panes, factors) = store.channel_names(slot), store.channels_of(slot), store.parts(slot)
    kept = np.setdiff1d(np.arange(len(names)), places)
    sensor = store.sensors.rows[slot : slot + 1]
    if _related(store, slot, places):
        sensor["joint"], factors = 0, factors[:0]
    moved = np.zeros(len(names), np.int64)
    moved[kept] = np.arange(len(kept))
    for path in _CHANNEL_PLACES:
        column(sensor, path)[...] = moved[column(sensor, path)]
    model = channels["model"]
    model["partnered"] &= np.isin(model["partner"], kept)
    model["partner"] = moved[model["partner"]]
    parts = queue[:, [0, *1 + kept]], panes.reshape(len(names), -1)[kept].ravel(), factors[:, kept][:, :, kept]
    store.rebuild(slot, [names[place] for place in kept] + new, as_records(as_bytes(channels)[kept], channels), parts)


def _related(store: SensorStore, slot: int, places: list[int]) -> bool:
    """Whether the model of the channels together has to start again. The first channel holds part of it."""
    factors = store.parts(slot)[2]
    return bool(factors[:, places].any() or factors[:, :, places].any() or (0 in places and factors.any()))
