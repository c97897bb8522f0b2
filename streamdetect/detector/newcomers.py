"""Sensors that have been heard only once. Each is kept as that one reading, and gets its models with its second.

Models take kilobytes, and a faulty producer can put a new name in every message. Nothing is lost by the wait, since
the core too holds a first reading until the next confirms its time.
"""

import sys
from array import array
from collections import OrderedDict
from collections.abc import Iterable, Mapping
from datetime import timedelta

import msgspec

from streamdetect.detector.compiled_settings import CompiledSettings, SensorGroup


class Newcomer(msgspec.Struct, frozen=True, gc=False):
    time: int
    arrival: int
    """By the stream's clock."""
    channels: tuple[str, ...]
    packed: bytes

    @classmethod
    def of(cls, time: int, arrival: int, values: Mapping[str, float]) -> Newcomer:
        names = sorted(values)
        return cls(time, arrival, tuple(map(sys.intern, names)), array("d", [values[name] for name in names]).tobytes())

    @property
    def values(self) -> dict[str, float]:
        return dict(zip(self.channels, array("d", self.packed), strict=True))


class Newcomers:
    """In order of arrival."""

    def __init__(self, named: Iterable[tuple[str, Newcomer]] = ()) -> None:
        self.by_name = OrderedDict(sorted(named, key=lambda each: each[1].arrival))
        self.channels = sum(len(each.channels) for each in self.by_name.values())

    def add(self, name: str, newcomer: Newcomer) -> None:
        self.by_name[name] = newcomer
        self.channels += len(newcomer.channels)

    def pop(self, name: str) -> Newcomer:
        newcomer = self.by_name.pop(name)
        self.channels -= len(newcomer.channels)
        return newcomer

    def oldest(self) -> tuple[str, Newcomer] | None:
        return next(iter(self.by_name.items()), None)


def can_wait(compiled: CompiledSettings, group: SensorGroup, values: Mapping[str, float]) -> bool:
    """False if this reading alone could lead to an alert, which only the core can raise."""
    for name, value in {**values, **dict.fromkeys(group.rules.derived)}.items():
        bounds = compiled.channel(group, name)[1].valid_range
        if bounds and (value is None or not bounds[0] <= value <= bounds[1]):
            return False
    return not isinstance(group.rules.silent_after, timedelta)
