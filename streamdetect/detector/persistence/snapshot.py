"""Some sensors' state with the gaps closed up: what is saved, selected, merged, and carried into new settings."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from streamdetect.core.compiling.records import Record, Records
from streamdetect.core.state import Channel, Sensor, Stream, block_parts
from streamdetect.core.units import NEVER
from streamdetect.detector import probability
from streamdetect.detector.newcomers import Newcomers
from streamdetect.detector.persistence.schema import clear_unsaved
from streamdetect.detector.pool import Pool, as_bytes, as_records
from streamdetect.detector.store import SensorStore
from streamdetect.settings import Settings


@dataclass(slots=True)
class Snapshot:
    """Sensors, their channels and their blocks, each in the sensors' order. It depends on no earlier layout."""

    settings: Settings
    names: list[str]
    channel_names: list[str]
    stream: Records[Stream]
    sensors: Records[Sensor]
    channels: Records[Channel]
    sizes: NDArray[np.int64]
    """(sensors, parts of a block)"""
    arena: NDArray[np.float64]
    newcomers: Newcomers
    evicted: int


def take(store: SensorStore, slots: Sequence[int], newcomers: Newcomers) -> Snapshot:
    sensors = _rows(store.sensors.rows, np.array(slots, np.int64))
    sizes, (channels, arena) = part_sizes(store, sensors), _gather(store, sensors)
    channel_names = [store.compiled.names[number] for number in channels["name"].tolist()]
    stream = store.stream.copy()
    clear_unsaved(Stream, stream)
    clear_unsaved(Sensor, sensors)
    clear_unsaved(Channel, channels)
    names = [store.names[slot] for slot in slots]
    settings = store.compiled.settings
    return Snapshot(settings, names, channel_names, stream, sensors, channels, sizes, arena, newcomers, store.evicted)


def repack(store: SensorStore) -> None:
    """Free what sensors that went or grew left behind. Slots and channel numbers stay, so a batch can carry on."""
    sensors = store.sensors.used
    sensors["width"] *= sensors["alive"]
    sizes = _block_sizes(store, sensors)
    channels, arena = _gather(store, sensors)
    store.channels, store.arena = Pool(channels), Pool(arena)
    sensors["first_channel"], sensors["block"] = starts(sensors["width"]), starts(sizes)


def restore(snapshot: Snapshot) -> SensorStore:
    """The store takes over the snapshot's arrays."""
    store, sensors, channels = (
        SensorStore(snapshot.settings, snapshot.newcomers, snapshot.evicted),
        snapshot.sensors,
        snapshot.channels,
    )
    compiled, count, widths = store.compiled, len(sensors), sensors["width"].tolist()
    store.names, store.slots = snapshot.names, {name: slot for slot, name in enumerate(snapshot.names)}
    store.stream, store.live_channels = snapshot.stream, len(channels)
    store.sensors, store.channels = Pool(sensors), Pool(channels)
    store.arena = Pool(snapshot.arena)
    groups = [compiled.group(name) for name in snapshot.names]
    sensors["alive"] = True
    sensors["config_index"] = [group.index for group in groups]
    sensors["limit"] = [probability.limit(p.rules.epsilon, width) for p, width in zip(groups, widths, strict=True)]
    sensors["first_channel"], sensors["block"] = starts(sensors["width"]), starts(_block_sizes(store, sensors))
    owners = np.repeat(np.arange(count), widths).tolist()
    channels["name"] = [compiled.number(name) for name in snapshot.channel_names]
    channels["config_index"] = [
        compiled.channel(groups[o], n)[0] for o, n in zip(owners, snapshot.channel_names, strict=True)
    ]
    store.unlinked = [slot for slot, group in enumerate(groups) if group.rules.peers]
    store.schedule.claim(count)
    entries = store.schedule.used
    entries["due"], entries["slot"], entries["place"] = -NEVER, np.arange(count), np.arange(count)
    return store


def join(first: Snapshot, second: Snapshot) -> Snapshot:
    """Both must have the same settings. The stream's clock is the first's, unless that has never run."""
    if not (first.names or first.newcomers.by_name):
        first.stream = second.stream
    shift = int(first.stream[0].clock.now - second.stream[0].clock.now)
    for moment in ("last_arrival", "timer_start"):
        second.sensors["cadence"][moment] += shift
    shifted = ((name, replace(each, arrival=each.arrival + shift)) for name, each in second.newcomers.by_name.items())
    return Snapshot(
        first.settings,
        first.names + second.names,
        first.channel_names + second.channel_names,
        first.stream,
        as_records(np.concatenate([as_bytes(first.sensors), as_bytes(second.sensors)]), first.sensors),
        as_records(np.concatenate([as_bytes(first.channels), as_bytes(second.channels)]), first.channels),
        np.concatenate([first.sizes, second.sizes]),
        np.concatenate([first.arena, second.arena]),
        Newcomers([*first.newcomers.by_name.items(), *shifted]),
        first.evicted,
    )


def _gather(store: SensorStore, sensors: Records[Sensor]) -> tuple[Records[Channel], NDArray[np.float64]]:
    """Copies of the sensors' channels and of their blocks, end to end."""
    widths, arena = sensors["width"], store.arena.rows
    members = np.repeat(sensors["first_channel"] - starts(widths), widths) + np.arange(widths.sum())
    blocks = zip(sensors["block"].tolist(), _block_sizes(store, sensors).tolist(), strict=True)
    return _rows(store.channels.rows, members), np.concatenate([arena[:0], *(arena[at : at + n] for at, n in blocks)])


def _rows[R: Record](records: Records[R], chosen: NDArray[np.int64]) -> Records[R]:
    return as_records(as_bytes(records)[chosen], records)


def starts(sizes: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.cumsum(sizes) - sizes


def part_sizes(store: SensorStore, sensors: Records[Sensor]) -> NDArray[np.int64]:
    configs = store.compiled.tables().sensors[sensors["config_index"]].view(np.recarray)
    ends = block_parts(configs, sensors["width"])  # type: ignore[arg-type]
    return np.diff(np.column_stack(ends), prepend=0).astype(np.int64)


def _block_sizes(store: SensorStore, sensors: Records[Sensor]) -> NDArray[np.int64]:
    return np.asarray(part_sizes(store, sensors).sum(axis=1))
