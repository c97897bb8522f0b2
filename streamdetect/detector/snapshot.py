"""Some sensors' state with the gaps closed up: what is saved, selected, merged, and carried into new settings."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamdetect.core.rules import NEVER
from streamdetect.core.state import CHANNEL, SENSOR, block_parts
from streamdetect.detector import probability
from streamdetect.detector.pool import Pool, as_bytes
from streamdetect.detector.roster import Roster
from streamdetect.errors import StateError
from streamdetect.settings import Settings


@dataclass(slots=True)
class Snapshot:
    """Sensors, their channels and their blocks, each in the sensors' order. It depends on no earlier layout."""

    settings: Settings
    names: list[str]
    channel_names: list[str]
    stream: NDArray[Any]
    sensors: NDArray[Any]
    channels: NDArray[Any]
    arena: NDArray[np.float64]
    evicted: int


def take(roster: Roster, slots: Sequence[int]) -> Snapshot:
    sensors = _rows(roster.sensors.rows, np.array(slots, np.int64))
    channels, arena = _gather(roster, sensors)
    channel_names = [roster.book.names[number] for number in channels["name"].tolist()]
    sensors["rules"] = sensors["first_channel"] = sensors["block"] = channels["rules"] = channels["name"] = 0
    stream = roster.stream.copy()
    stream["sensors"] = 0
    names = [roster.names[slot] for slot in slots]
    return Snapshot(roster.book.settings, names, channel_names, stream, sensors, channels, arena, roster.evicted)


def repack(roster: Roster) -> None:
    """Free what sensors that went or grew left behind. Slots and channel numbers stay, so a batch can carry on."""
    sensors = roster.sensors.used
    sensors["width"] *= sensors["alive"]
    sizes = _block_sizes(roster, sensors)
    channels, arena = _gather(roster, sensors)
    roster.channels, roster.arena = Pool(CHANNEL, channels), Pool(np.float64, arena)
    sensors["first_channel"], sensors["block"] = _starts(sensors["width"]), _starts(sizes)


def restore(snapshot: Snapshot) -> Roster:
    """The roster takes over the snapshot's arrays."""
    roster, sensors, channels = Roster(snapshot.settings), snapshot.sensors, snapshot.channels
    book, count, widths = roster.book, len(sensors), sensors["width"].tolist()
    # The core checks no index.
    if count != len(snapshot.names) or not sum(widths) == len(channels) == len(snapshot.channel_names):
        raise StateError("the state is damaged: its names do not match its sensors and channels")
    roster.names, roster.slots = snapshot.names, {name: slot for slot, name in enumerate(snapshot.names)}
    roster.stream, roster.evicted, roster.live_channels = snapshot.stream, snapshot.evicted, len(channels)
    roster.sensors, roster.channels = Pool(SENSOR, sensors), Pool(CHANNEL, channels)
    roster.arena = Pool(np.float64, snapshot.arena)
    profiles = [book.profile(name) for name in snapshot.names]
    sensors["rules"] = [profile.index for profile in profiles]
    sensors["limit"] = [probability.limit(p.rules.epsilon, width) for p, width in zip(profiles, widths, strict=True)]
    sizes = _block_sizes(roster, sensors)
    if sizes.sum() != len(snapshot.arena):
        raise StateError("the state is damaged: its windows are not of the size that its settings give them")
    sensors["first_channel"], sensors["block"] = _starts(sensors["width"]), _starts(sizes)
    owners = np.repeat(np.arange(count), widths).tolist()
    channels["name"] = [book.number(name) for name in snapshot.channel_names]
    channels["rules"] = [book.channel(profiles[o], n)[0] for o, n in zip(owners, snapshot.channel_names, strict=True)]
    roster.schedule.claim(count)
    entries = roster.schedule.used
    entries["due"], entries["slot"], entries["place"] = -NEVER, np.arange(count), np.arange(count)
    return roster


def join(first: Snapshot, second: Snapshot) -> Snapshot:
    """Both must have the same settings. The stream's clock is the first's, unless that has never run."""
    clock, other = first.stream["clock"][0], second.stream["clock"][0]
    if not first.names:
        first.stream = second.stream
    else:
        for moment in ("heard", "excused"):
            second.sensors["cadence"][moment] += clock["now"] - other["now"]
    return Snapshot(
        first.settings,
        first.names + second.names,
        first.channel_names + second.channel_names,
        first.stream,
        np.concatenate([as_bytes(first.sensors), as_bytes(second.sensors)]).reshape(-1).view(SENSOR),
        np.concatenate([as_bytes(first.channels), as_bytes(second.channels)]).reshape(-1).view(CHANNEL),
        np.concatenate([first.arena, second.arena]),
        first.evicted,
    )


def _gather(roster: Roster, sensors: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.float64]]:
    """Copies of the sensors' channels and of their blocks, end to end."""
    widths, arena = sensors["width"], roster.arena.rows
    members = np.repeat(sensors["first_channel"] - _starts(widths), widths) + np.arange(widths.sum())
    blocks = zip(sensors["block"].tolist(), _block_sizes(roster, sensors).tolist(), strict=True)
    return _rows(roster.channels.rows, members), np.concatenate([arena[:0], *(arena[at : at + n] for at, n in blocks)])


def _rows(records: NDArray[Any], chosen: NDArray[np.int64]) -> NDArray[Any]:
    return as_bytes(records)[chosen].reshape(-1).view(records.dtype)


def _starts(sizes: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.cumsum(sizes) - sizes


def _block_sizes(roster: Roster, sensors: NDArray[Any]) -> NDArray[np.int64]:
    rules = roster.book.tables().sensors[sensors["rules"]].view(np.recarray)
    return np.asarray(block_parts(rules, sensors["width"])[2], np.int64)  # type: ignore[arg-type]
