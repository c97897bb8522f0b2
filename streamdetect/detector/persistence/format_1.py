"""Format 1, of release 0.1.0, and its migration to format 2.

Its files name neither their fields' places nor the defaults that they were saved under, so both are frozen here.
Nothing in this module may depend on today's records or defaults.
"""

from functools import cache
from typing import Any

import msgspec
import numpy as np

from streamdetect.detector.persistence.columns import (
    Columns,
    SavedState,
    add,
    columns_of,
    damaged,
    drop,
    fields_of,
    record,
    rename,
    split_blocks,
)
from streamdetect.detector.persistence.format_1_models import migrate_models
from streamdetect.settings.base import parse_duration
from streamdetect.settings.model import matching


def migrate(saved: SavedState) -> None:
    _migrate_timing(saved.stream, saved.sensors, saved.channels)
    warm_ups = [each["warm_up"] for each in sensor_settings(saved.settings, saved.names)]
    migrate_models(saved.sensors, saved.channels, np.array(warm_ups, np.int64))
    saved.defaults["wraps_at"] = None


def _migrate_timing(stream: Columns, sensors: Columns, channels: Columns) -> None:
    drop(stream, "sensors")
    drop(sensors, "alive", "rules", "first_channel", "block", "limit")
    rename(stream, {"clock.settled": "clock.watermark"})
    rename(sensors, {"order.doubted": "order.refused"})
    rename(sensors, {"cadence.heard": "cadence.last_arrival", "cadence.excused": "cadence.timer_start"})
    stream["clock.landed"] = stream["clock.rear"] = np.full_like(stream["clock.front"], -(2**61))  # none
    stream["clock.stamp"] = stream["clock.front"]
    add(sensors, "outages:i8 since_outage:f8 last_outage:f8 lately:f8 rest:f8", "cadence.")
    add(sensors, "farthest_from:i8 farthest_to:i8", "order.")
    add(sensors, "lead:i8 current:?", "cadence.pace.")
    add(sensors, "last_gap:i8 reporting:i8 day:48i1 week:336i1", "cadence.hours.")
    # A channel is taken to have come with each of its sensor's readings.
    channels["presence.last"] = np.repeat(np.maximum(sensors["order.newest"], sensors["first_time"]), sensors["width"])
    channels["presence.readings"] = np.repeat(sensors["readings"], sensors["width"])


def sensor_settings(settings: dict[str, Any], names: list[str]) -> list[dict[str, Any]]:
    """Each sensor's settings as format 1 resolved them, in the form in which a user writes them."""
    tables = settings.get("sensors", {})
    wildcards = {pattern: None for pattern in tables if "*" in pattern or "?" in pattern}

    @cache
    def resolved(*patterns: str) -> dict[str, Any]:
        layers = [DEFAULTS, settings.get("defaults", {}), *(tables[pattern] for pattern in patterns)]
        return {key: value for layer in layers for key, value in layer.items()}

    return [resolved(*matching(wildcards, name), *[name] * (name in tables)) for name in names]


DEFAULTS: dict[str, Any] = {
    "direction": "both", "min_deviation": 0.0, "valid_range": None, "missing_values": [], "counter": False,
    "transform": "none", "features": ["value", "change", "mean", "spread", "long_mean", "long_spread"],
    "bandwidth": "auto", "stuck": True, "ignore": False, "epsilon": 1e-7, "timezone": "UTC", "lateness": "0s",
    "lateness_capacity": 256, "window": 12, "models": ["gaussian", "multivariate", "kde"], "kernel": "gaussian",
    "seasons": ["day", "week"], "cycle": "auto", "memory": 4_000, "warm_up": 80, "min_duration": "0s", "hold_off": 14,
    "hold_baseline_after": 30, "new_normal_after": 300, "silent_after": "auto", "maintenance": [], "derived": {},
}  # fmt: skip

PANE_WORDS = 8

_INCIDENT = record(
    "strength:f8 started:i8 opened:i8 ended:i8 alerts:i4 channel:i4 witness:i4 unheard:i4 twin:i4 abnormal:i4 calm:i4 "
    "age:i4 open:? kind:i1 critical:? spare:5u1"
)
_MODEL = record(
    "count:i8 origin:f8 reviewed:i8 calm:i8 switching:i8 residual:f8 "
    "resolution forecast gaussians calibration reservoir window profiles search opening:16f8",
    resolution=record("last:f8 step:f8 changes:i8"),
    forecast=record("level:f8 departure:f8 variance:f8 covariance:f8 pulls:i8"),
    gaussians=record("count:20f8 centre:20f8 variance:20f8"),
    calibration=record("knee:f8 steepness:f8 sensitivity:40f4 highest:40f4 rising:40f4 peaks:240f4"),
    reservoir=record("radius:f8 bandwidth:f8 stretch:f8 points:64f4 weights:64f4"),
    window=record("filled:i8 filling:8f8 past:8f8 blocks:56f8"),
    profiles=record(
        "trusted:i8 period:i8 total:3f8 tested:3i8 weight:3f8 error:3f8 plain_error:3f8 bin:3i4 count:3i4 "
        "level:328f4 visits:328u1"
    ),
    search=record("pending:i8 total:f8 since:i8 samples:256f4 filled:i4 halvings:i4"),
)
_LAYOUTS = {
    "stream": record("clock sensors:i8", clock=record("front:i8 now:i8 settled:i8 behind:i8")),
    "sensors": record(
        "width:i8 first_channel:i8 block:i8 limit:f8 caution:f8 readings:i8 first_time:i8 window_end:i8 steps:i8 "
        "learned:i8 joint order cadence behaviour stuck out_of_range silent rules:u4 alive:? window_open:? spare:2u1",
        joint=record("count:i8 reviewed:i8 surprise:f8"),
        order=record(
            "head:i8 held:i8 newest:i8 judged:i8 leapt_from:i8 leapt_to:i8 strays:i8 doubted:i8 suspect:? spare:7u1"
        ),
        cadence=record("gaps:i8 visits:i8 longest:f8 absence:f8 first:f8 second:f8 third:f8 heard:i8 excused:i8"),
        **dict.fromkeys(("behaviour", "stuck", "out_of_range", "silent"), _INCIDENT),
    ),
    "channels": record(
        "latest:f8 smallest:f8 counter hold pane:8f8 model name:u4 rules:u4 outside:? spare:7u1",
        counter=record("total:f8 time:i8 below:i8 rises:i8 falls:i8 known:? spare:7u1"),
        hold=record("value:f8 length:i8 since:i8 changes:i8 longest:f8 rest_value:f8 rest_longest:f8 excuse:f8"),
        model=_MODEL,
    ),
    "arena": np.dtype("<f8"),
}


class _Contents(msgspec.Struct):
    settings: dict[str, Any]
    names: list[str]
    channel_names: list[str]
    evicted: int
    rejected: dict[str, int]
    layouts: dict[str, str]
    arrays: dict[str, memoryview]


def read(payload: bytes) -> SavedState:
    found = msgspec.msgpack.decode(payload, type=_Contents)
    layouts = {name: str(dtype.descr) for name, dtype in _LAYOUTS.items()}
    if found.layouts != layouts or found.arrays.keys() != layouts.keys():
        raise damaged("its arrays are not those of format version 1")
    stream, sensors, channels = (
        columns_of(found.arrays[name], _LAYOUTS[name].itemsize, list(fields_of(_LAYOUTS[name])))
        for name in ("stream", "sensors", "channels")
    )
    widths = sensors["width"]
    if (widths < 0).any() or not (
        len(widths) == len(found.names) and widths.sum() == len(channels["name"]) == len(found.channel_names)
    ):
        raise damaged("its names do not match its sensors and channels")
    try:
        defaults = {key: found.settings.get("defaults", {}).get(key, value) for key, value in DEFAULTS.items()}
        sizes = _block_sizes(sensor_settings(found.settings, found.names), widths)
    except (AttributeError, ArithmeticError, LookupError, TypeError, ValueError) as error:
        raise damaged(f"its settings cannot be read ({error})") from None
    blocks = split_blocks(found.arrays["arena"], sizes)
    return SavedState(
        found.settings,
        defaults,
        found.names,
        found.channel_names,
        found.evicted,
        found.rejected,
        stream,
        sensors,
        channels,
        blocks,
    )


def _block_sizes(settings: list[dict[str, Any]], widths: Any) -> Columns:
    """`queue` is a ring of rows `[time, value...]`, `panes` is by channel, and `factors` is a square, or empty."""
    duration = cache(parse_duration)

    def panes(window: Any) -> Any:
        if isinstance(window, dict):
            return duration(window["size"]) // duration(window.get("step") or window["size"])
        return window

    capacities = [2 + (each["lateness_capacity"] if duration(each["lateness"]) else 0) for each in settings]
    joint = np.array(["multivariate" in each["models"] for each in settings], bool) & (widths > 1)
    return {
        "queue": np.array(capacities, np.int64) * (1 + widths),
        "panes": np.array([panes(each["window"]) for each in settings], np.int64) * PANE_WORDS * widths,
        "factors": joint * widths * widths,
    }
