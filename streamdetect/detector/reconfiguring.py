"""Carrying what has been learned over to new settings."""

from datetime import timedelta

import numpy as np

from streamdetect.core.evidence.views import ALL_VIEWS, WINDOWS, has
from streamdetect.core.expectation.restarting import set_reference
from streamdetect.core.params import LEAST_READINGS
from streamdetect.detector.compiled_settings import SensorGroup
from streamdetect.detector.newcomers import Newcomers, can_wait
from streamdetect.detector.pool import as_bytes
from streamdetect.detector.store import SensorStore
from streamdetect.errors import ConfigError
from streamdetect.settings import Settings

# Settings that change what the learned numbers mean.
SENSOR_SHAPE = ("models", "timezone", "seasons", "cycle")
CHANNEL_SHAPE = ("counter", "transform", "features", "wraps_at")
# Settings that size the queue of held readings, which changes no model.
QUEUE_SHAPE = ("lateness", "lateness_capacity")
SAVED_SHAPE = {*SENSOR_SHAPE, *CHANNEL_SHAPE, *QUEUE_SHAPE, "window"}


def carry_over(old: SensorStore, settings: Settings) -> tuple[SensorStore, list[str]]:
    """A store under the new settings, and the sensors whose models had to start again."""
    new, restarted = SensorStore(settings, Newcomers(old.newcomers.by_name.items()), old.evicted), []
    new.stream = old.stream.copy()
    for name, old_slot in old.slots.items():
        before, after, channels = old.group(old_slot), new.compiled.group(name), old.channel_names(old_slot)
        slot = new.enrol(name)
        as_bytes(new.sensors.rows)[slot] = as_bytes(old.sensors.rows)[old_slot]
        new.sensors.rows[slot].group = new.sensors.rows[slot].members = 0
        wanted = after.with_derived(channels)
        new.place(slot, after, wanted)
        queue, panes, factors = old.parts(old_slot)
        new_queue = new.parts(slot)[0]
        if old.sensors.rows[old_slot].order.held >= len(new_queue):
            raise ConfigError(f"{name!r} holds readings that the new lateness has no room for; flush them first")
        same = _shape(old, before, channels) == _shape(new, after, channels)
        fits = same and before.rules.window == after.rules.window
        new.fill(
            slot, old.channels_of(old_slot), (queue, panes if fits else panes[:0], factors if same else factors[:0])
        )
        new.label(slot, after, wanted)
        if not same:
            start_again(new, slot)
            restarted.append(name)
        elif not fits:
            _change_window(new, slot, _stride(before) != _stride(after))
        for place, channel_name in enumerate(channels):
            if _signals(old, before, channel_name) != _signals(new, after, channel_name):
                channel = new.channels_of(slot)[place]
                channel.episode.void |= channel.episode.fit.explained
                if channel.model.referenced:
                    set_reference(channel.model, 0)
    new.schedule.used["due"] = 0
    for name, newcomer in list(new.newcomers.by_name.items()):
        if not can_wait(new.compiled, new.compiled.group(name), newcomer.values):
            new.settle(name)
    return new, restarted


def keeping_queues(settings: Settings, old: Settings) -> Settings:
    """`settings`, with the defaults that size queues as they are in `old`."""
    kept = {key: getattr(old.defaults, key) for key in QUEUE_SHAPE}
    return settings.model_copy(update={"defaults": settings.defaults.model_copy(update=kept)})


def restart_notice(names: list[str]) -> str:
    return f"The new settings restart {len(names):,} of the saved sensors, such as {names[0]!r}."


def _shape(store: SensorStore, group: SensorGroup, channels: list[str]) -> list[object]:
    shape: list[object] = [getattr(group.rules, key) for key in SENSOR_SHAPE]
    shape.append(group.is_peer_group)
    for name in channels:
        rules = store.compiled.channel(group, name)[1]
        shape += [group.rules.derived.get(name), *(getattr(rules, key) for key in CHANNEL_SHAPE)]
    return [set(each) if isinstance(each, tuple) else each for each in shape]  # a list's order means nothing


def _stride(group: SensorGroup) -> timedelta | None:
    return None if isinstance(group.rules.window, int) else group.rules.window.stride


def _signals(store: SensorStore, group: SensorGroup, channel: str) -> tuple[object, ...]:
    return store.compiled.channel(group, channel)[1].drivers, group.rules.peers


def _change_window(store: SensorStore, slot: int, other_panes: bool) -> None:
    """Only the views of windows learn afresh. Panes of another length scatter differently, so the rest soon adapts."""
    channels = store.channels_of(slot)
    models, windows = channels["model"], [has(WINDOWS, view) for view in range(ALL_VIEWS)]
    models["window"] = 0
    for moment in ("count", "centre", "variance"):
        models["gaussians"][moment][:, windows] = 0
    if other_panes:
        store.sensors.rows[slot].window_open, channels["pane"] = False, 0
        counts = models["gaussians"]["count"]
        np.minimum(counts, LEAST_READINGS["warm_up"], out=counts)


def start_again(store: SensorStore, slot: int) -> None:
    """Incidents, the cadence and held readings stay: they do not depend on the shape."""
    sensor, channels = store.sensors.rows[slot], store.channels_of(slot)
    for part in ("model", "hold", "pane"):
        channels[part] = 0
    channels["habits"], channels["episode"]["void"] = 0, True
    for part in ("steps", "learned", "warm", "caution", "window_open", "joint"):
        setattr(sensor, part, 0)
