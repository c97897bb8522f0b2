"""The migration of format 1's models and incidents to format 2.

All that format 1 had learned is kept. What it lacked, such as a spread for each time of day, starts from the nearest
thing that it had, or from nothing. As in `format_1`, nothing here may depend on today's records.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamdetect.detector.persistence.columns import Columns, add, drop, rename

_OWN = ("minimum", "maximum", "slope", "count", "long_minimum", "long_maximum", "long_slope", "long_count")
# The order of the entries of each array in `model.gaussians`. `model.calibration` has them below, then above.
_VIEWS_1 = (
    "value", "change", "context", "context_mean", "mean", "spread", "long_mean", "long_spread", *_OWN,
    "density", "gap", "relation", "agreement",
)  # fmt: skip
_VIEWS_2 = (
    "value", "change", "context", "mean", "spread", "long_mean", "long_spread", "context_mean", "hours_mean",
    *_OWN, "density", "gap", "stopped", "dwell", "drift", "relation", "agreement",
)  # fmt: skip
_MINUTE = 60e6
_RESIDUAL_PRIORS = {
    "context": 0.0,
    "context_mean": 40 * _MINUTE,
    "hours_mean": 720 * _MINUTE,
}
_BINS = (96, 168, 64)
_FAULTS = {"behaviour": 0, "stuck": 3, "out_of_range": 4}
_RECOVERED = 3

_HISTORY = "count:i8 last:i8 spacing:f8 age:f8 tick_count:i8 tick_age:f8 review_count:i8 review_age:f8"
_NEW_OF_SENSORS = {
    "": "warm:? waiting:? gathers:?",
    "joint.history.": _HISTORY,
    "alarm.": "episodes:i8 kind:i8 notified:f8 envelope:f8 seen:i8 occasions:i8 onset:i8 news:i8 news_step:i8 "
    "lingers_until:i8 repeater:i8 muted_until:i8 outcome:i8 ended:i8 on:? grave:? owed:? muted:?",
}
_NEW_OF_CHANNELS = {
    "": "measured:i8 interval:f8 waits:? waiting_value:f8 waiting_since:i8 waiting_pane:8f8",
    "episode.": "seen:i8 abnormal:i8 fault:i8 outcome:i8 began:i8 local:i8 ended:i8 readings:i8 lasted:f8 "
    "calm_readings:i8 calm:f8 size:f8 habit_length:f8 habit_size:f8 familiar_length:f8 "
    "familiar_size:f8 missed:f8 miss_mean:f8 miss_variance:f8 streak:i8 "
    "streak_since:i8 onset:i8 strength:f8 view_index:i8 active:? told:? novel:? dead:? lasting:? void:? returning:? "
    "wanted:?",
    "episode.fit.": "count:f8 offset:f8 size:f8 level:f8 value:f8 mode:i8 explained:?",
    "hold.": "overlong:i8",
    "absence.": "values:i8 first:i8 length:i8 since:i8 ended:i8 longest:f4 overlong:f4 reported:? accepted:?",
    "habits.": "former:f8 began:16i8 count:i4 length:16f4 size:16f4",
    "model.": "memory:f8 unsettled:i8 reviews:i8 basis:i8 unreferenced:f8 shifts:2f8 zone:i8 partner:i4 partnered:? "
    "referenced:i1 warm:?",
    "model.history.": _HISTORY,
    "model.stop.": "readings:i8 lasted:f8 due:f8 stopped:f8",
    "model.contest.": "tested:6f8 gain:6f8 pool:6f8 winner:i4 ticks:6i4",
    "model.modes.": "trusted:i4 current:i4 level:4f4 spread:4f4 share:4f4 entries:4i4 settled:?",
    "model.dwell.": "lasted:f8 rest_value:f8 state:i4 count:6f4 mean:6f4 variance:6f4 longest:6f4",
    "model.drift.": "days:i8 covered:f8 weight:f8 total:f8 spreads:f8 reference:f8 noise:f8 moved:f8 distance:f8 "
    "levels:21f8",
    "model.curves.": "weight:f8 mean:f8 variance:f8 pool:f8 absorbed:f8 input_mean:4f8 input_variance:4f8 "
    "covariance:4f8 first:4f8 step:4f8 level:80f4 spread:80f4 visits:80f4",
}


def migrate_models(sensors: Columns, channels: Columns, warm_ups: NDArray[np.int64]) -> None:
    """`warm_ups` has each sensor's setting."""
    drop(channels, "name", "rules")
    rename(channels, {"model.profiles": "model.seasons", "model.opening": "model.initial_samples"})
    for columns, new in ((sensors, _NEW_OF_SENSORS), (channels, _NEW_OF_CHANNELS)):
        for prefix, layout in new.items():
            add(columns, layout, prefix)
    owners = np.repeat(np.arange(len(warm_ups)), sensors["width"])
    with np.errstate(all="ignore"):
        _migrate_time(sensors, channels, owners, warm_ups)
        _migrate_views(channels)
        _migrate_seasons(channels)
        _migrate_range(channels)
    _migrate_incidents(sensors, channels, owners)


def _migrate_time(sensors: Columns, channels: Columns, owners: Any, warm_ups: Any) -> None:
    """Format 1 counted readings, so a model's age is spread evenly over its sensor's life."""
    last, count = np.maximum(sensors["order.judged"], sensors["first_time"]), channels["model.count"]
    spacing = (last - sensors["first_time"]) / np.maximum(sensors["steps"], 1)
    for columns, prefix, counts, each in (
        (sensors, "joint.history.", sensors["steps"], slice(None)),
        (channels, "model.history.", count, owners),
    ):
        reviewed = counts - counts % 32
        columns |= {prefix + "count": counts, prefix + "last": last[each], prefix + "spacing": spacing[each]}
        columns |= {prefix + "age": counts * spacing[each], prefix + "tick_age": counts * spacing[each]}
        columns |= {prefix + "tick_count": counts, prefix + "review_count": reviewed}
        columns[prefix + "review_age"] = reviewed * spacing[each] - 30 * _MINUTE
    sensors["warm"], channels["model.warm"] = sensors["learned"] >= warm_ups, count >= warm_ups[owners]
    channels |= {"measured": last[owners], "interval": spacing[owners], "model.memory": np.full(len(count), 4000.0)}
    # The next review looks for working modes, and trusts them as format 1 did.
    channels |= {"model.reviews": np.where(count >= 16, 3, 0), "model.modes.settled": channels["model.warm"]}
    channels["model.unsettled"] = channels["model.switching"]
    drop(channels, "model.count", "model.reviewed", "model.switching", "model.residual")
    drop(sensors, "joint.reviewed")


def _migrate_views(channels: Columns) -> None:
    places = [_VIEWS_1.index(view) if view in _VIEWS_1 else len(_VIEWS_1) for view in _VIEWS_2]

    def reordered(path: str, sides: int, each: int = 1) -> Any:
        old = channels[path].reshape(-1, sides, len(_VIEWS_1), each)
        new = np.pad(old, ((0, 0), (0, 0), (0, 1), (0, 0)))[:, :, places]
        channels[path] = new.reshape(len(old), sides * len(_VIEWS_2) * each)
        return channels[path]

    count, centre, variance = (reordered(f"model.gaussians.{name}", 1) for name in ("count", "centre", "variance"))
    for view, prior in _RESIDUAL_PRIORS.items():  # these were in the channel's units, and now are in spreads
        place = _VIEWS_2.index(view)
        count[:, place] = np.maximum(prior / (channels["model.history.spacing"] + 1), 64)
        centre[:, place], variance[:, place] = 0.0, 1.0
    for name in ("sensitivity", "highest", "rising"):
        reordered(f"model.calibration.{name}", 2)
    channels["model.calibration.novel"] = channels["model.calibration.sensitivity"]
    channels["model.calibration.tail"] = reordered("model.calibration.peaks", 2, 6)[:, ::6]


def _migrate_seasons(channels: Columns) -> None:
    old = drop(channels, *(f"model.seasons.{name}" for name in ("trusted", "tested", "weight", "error", "plain_error")))
    trusted, tested, weight, error, plain = old.values()
    pool, gain = np.nan_to_num(error / weight, posinf=0), np.clip(np.nan_to_num(np.log(plain / error) / 2), -4, 4)
    usable, seasons = (trusted[:, None] >> np.arange(3) & 1) > 0, slice(1, 4)
    channels["model.contest.pool"][:, seasons], channels["model.contest.gain"][:, seasons] = pool, gain
    channels["model.contest.ticks"][:, seasons] = np.minimum(tested, 24)
    channels["model.contest.tested"][:, seasons] = weight * channels["model.history.spacing"][:, None]
    channels["model.contest.winner"] = np.where(usable.any(1), 1 + np.where(usable, gain, -np.inf).argmax(1), 0)
    channels["model.seasons.spread"] = np.repeat(np.sqrt(pool), _BINS, axis=1)
    level = np.take_along_axis(channels["model.seasons.level"], channels["model.seasons.bin"] % sum(_BINS), axis=1)
    count = channels["model.seasons.count"]
    misses = channels["model.seasons.total"] = channels["model.seasons.total"] - count * level
    channels["model.seasons.squares"] = misses * misses / np.maximum(count, 1)
    # A cycle that was measured across a clock going back got a negative length.
    channels["model.seasons.period"] = np.abs(channels["model.seasons.period"])


def _migrate_range(channels: Columns) -> None:
    """The reservoir keeps rare values, so it knows the range."""
    origin, last = channels["model.origin"], channels["model.resolution.last"]
    used = channels["model.reservoir.weights"] > 0
    points = np.where(used, origin[:, None] + channels["model.reservoir.points"], last[:, None])
    lowest = points.min(1)
    channels["model.resolution.lowest"] = np.where(np.abs(lowest) < 1e-6 * np.abs(origin), 0.0, lowest)
    channels["model.resolution.highest"] = points.max(1)


def _migrate_incidents(sensors: Columns, channels: Columns, owners: Any) -> None:
    """Each open incident gets an episode on its leading channel, which ends it."""
    place = np.arange(len(owners)) - (np.cumsum(sensors["width"]) - sensors["width"])[owners]
    for track, fault in _FAULTS.items():
        is_open, strength = sensors[f"{track}.open"], sensors[f"{track}.strength"]
        leads = is_open[owners] & (place == sensors[f"{track}.channel"][owners])
        sensors["alarm.on"] |= is_open
        sensors["alarm.notified"] = sensors["alarm.envelope"] = np.maximum(
            sensors["alarm.notified"], strength * is_open
        )
        sensors["alarm.kind"] = np.maximum(sensors["alarm.kind"], sensors[f"{track}.kind"] * is_open * (fault == 0))
        for flag in ("active", "told", "novel", "wanted"):
            channels[f"episode.{flag}"] |= leads
        for moment in ("began", "local", "onset"):
            channels[f"episode.{moment}"][leads] = sensors[f"{track}.started"][owners][leads]
        channels["episode.fault"][leads], channels["episode.strength"][leads] = fault, strength[owners][leads]
    channels["episode.seen"] = channels["measured"]
    sensors["alarm.seen"] = sensors["alarm.ended"] = sensors["joint.history.last"]
    sensors["alarm.outcome"] += _RECOVERED
    for track in (*_FAULTS, "silent"):
        rename(sensors, {f"{track}.twin": f"{track}.sequence"})
        drop(sensors, *(f"{track}.{name}" for name in ("witness", "unheard", "abnormal", "calm", "age")))
