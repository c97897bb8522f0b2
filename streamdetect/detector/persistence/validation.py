"""The core checks no index, so loaded state must be shown to be safe before the core sees it.

A checksum rules out accidents, but not a file from a faulty program or a wrong migration. Most ranges are declared on
the fields themselves; what involves several fields is here.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamdetect.core.compiling.records import Below, Record, Records, Within
from streamdetect.core.state import Channel, Sensor, Stream
from streamdetect.core.units import LAST_TIME, LONGEST_RUN
from streamdetect.detector.newcomers import Newcomer, Newcomers
from streamdetect.detector.persistence.columns import SavedState, damaged
from streamdetect.detector.persistence.schema import column, marks_of, saved_fields
from streamdetect.detector.persistence.snapshot import Snapshot, part_sizes, restore, starts
from streamdetect.detector.store import SensorStore
from streamdetect.readings import EARLIEST, LATEST, MAX_CHANNELS


def checked_newcomers(saved: SavedState) -> Newcomers:
    for _, time, arrival, values in saved.newcomers:
        if not (EARLIEST <= time <= LATEST and abs(arrival) <= LONGEST_RUN and 1 <= len(values) <= MAX_CHANNELS):
            raise damaged("the reading of a sensor that was heard once is out of range")
    newcomers = Newcomers((name, Newcomer.of(time, at, values)) for name, time, at, values in saved.newcomers)
    _require(len(newcomers.by_name) == len(saved.newcomers), "two sensors have one name")
    _require(newcomers.by_name.keys().isdisjoint(saved.names), "two sensors have one name")
    return newcomers


def restore_checked(snapshot: Snapshot) -> SensorStore:
    sensors, channels, widths = snapshot.sensors, snapshot.channels, snapshot.sensors["width"]
    _require((widths >= 1) & (widths <= MAX_CHANNELS), "a sensor has no channels, or too many")
    _require(widths.sum() == len(channels), "its channels do not match its sensors")
    store = restore(snapshot)
    configs = store.compiled.tables().sensors[sensors["config_index"]]
    owners = np.repeat(np.arange(len(sensors)), widths)
    _require(len(store.slots) == len(sensors), "two sensors have one name")
    pairs = np.sort(owners << 32 | channels["name"])
    _require(pairs[1:] != pairs[:-1], "two channels of a sensor have one name")
    _require(
        np.array_equal(snapshot.sizes, part_sizes(store, sensors)),
        "its windows are not of the size that its settings give them",
    )

    def size(name: str) -> NDArray[Any]:
        return widths if name == "width" else configs[name]

    _check_fields(Stream, snapshot.stream, size)
    _check_fields(Sensor, sensors, size)
    _check_fields(Channel, channels, lambda name: size(name)[owners])
    _check_clocks(snapshot)
    _check_queues(snapshot, configs["capacity"])
    return store


def _require(holds: Any, reason: str) -> None:
    if not np.all(holds):
        raise damaged(reason)


def _check_fields[R: Record](kind: type[R], records: Records[R], size: Callable[[str], NDArray[Any]]) -> None:
    marks = marks_of(kind)
    for field in saved_fields(kind):
        values = column(records, field.path).T  # the records' axis last, to meet their sizes
        reason = f"the {kind.__name__.lower()} field {field.path!r} is out of range"
        if values.dtype == bool:
            _require(values.view(np.uint8) <= 1, reason)
        for mark in marks[field.path]:
            if isinstance(mark, Below):
                _require((values >= 0) & (values < (size(mark.end) if isinstance(mark.end, str) else mark.end)), reason)
            elif isinstance(mark, Within):
                unset = mark.unset is not None and values == mark.unset
                _require((values >= mark.low) & (values <= mark.high) | unset, reason)


def _check_clocks(snapshot: Snapshot) -> None:
    """A timer is put off to the stream's clock, so with the watermark ahead of that it would fire for ever."""
    clock, cadence = snapshot.stream[0].clock, snapshot.sensors["cadence"]
    arrivals = np.array([each.arrival for each in snapshot.newcomers.by_name.values()], np.int64)
    for moment in (clock.watermark, cadence["last_arrival"], cadence["timer_start"], arrivals):
        _require(moment <= clock.now, "it holds a moment that its stream has not reached")


def _check_queues(snapshot: Snapshot, capacities: NDArray[np.int64]) -> None:
    sensors, order = snapshot.sensors, snapshot.sensors["order"]
    held = order["held"]
    _require((order["suspect"] <= held) & (held <= capacities), "a sensor's held readings do not fit its queue")
    owners = np.repeat(np.arange(len(sensors)), held)
    places = (order["head"][owners] + np.arange(len(owners)) - starts(held)[owners]) % capacities[owners]
    times = snapshot.arena[sensors["block"][owners] + places * (1 + sensors["width"][owners])]
    _require(np.abs(times) <= LAST_TIME, "a held reading has no valid time")
