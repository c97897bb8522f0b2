"""Carrying what has been learned over to new settings."""

from streamdetect.detector.compiled_settings import SensorGroup
from streamdetect.detector.newcomers import Newcomers, can_wait
from streamdetect.detector.pool import as_bytes
from streamdetect.detector.store import SensorStore
from streamdetect.errors import ConfigError
from streamdetect.settings import Settings

# Settings that change what the learned numbers mean.
SENSOR_SHAPE = ("window", "models", "timezone", "seasons", "cycle")
CHANNEL_SHAPE = ("counter", "transform", "features")
# Settings that size the queue of held readings, which changes no model.
QUEUE_SHAPE = ("lateness", "lateness_capacity")


def carry_over(old: SensorStore, settings: Settings) -> tuple[SensorStore, list[str]]:
    """A store under the new settings, and the sensors whose models had to start again."""
    new, restarted = SensorStore(settings, Newcomers(old.newcomers.by_name.items()), old.evicted), []
    new.stream = old.stream.copy()
    for name, old_slot in old.slots.items():
        before, after, channels = old.group(old_slot), new.compiled.group(name), old.channel_names(old_slot)
        slot = new.enrol(name)
        as_bytes(new.sensors.rows)[slot] = as_bytes(old.sensors.rows)[old_slot]
        wanted = after.with_derived(channels)
        new.place(slot, after, wanted)
        queue, panes, factors = old.parts(old_slot)
        new_queue = new.parts(slot)[0]
        if old.sensors.rows[old_slot].order.held >= len(new_queue):
            raise ConfigError(f"{name!r} holds readings that the new lateness has no room for; flush them first")
        same = _shape(old, before, channels) == _shape(new, after, channels)
        new.fill(slot, old.channels_of(old_slot), (queue, panes, factors) if same else (queue, panes[:0], factors[:0]))
        new.label(slot, after, wanted)
        if not same:
            start_again(new, slot)
            restarted.append(name)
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
    for name in channels:
        rules = store.compiled.channel(group, name)[1]
        shape += [group.rules.derived.get(name), *(getattr(rules, key) for key in CHANNEL_SHAPE)]
    return [set(each) if isinstance(each, tuple) else each for each in shape]  # a list's order means nothing


def start_again(store: SensorStore, slot: int) -> None:
    """Incidents, the cadence and held readings stay: they do not depend on the shape."""
    sensor, channels = store.sensors.rows[slot], store.channels_of(slot)
    for part in ("model", "hold", "pane"):
        channels[part] = 0
    for part in ("steps", "learned", "threshold_scale", "window_open", "joint"):
        setattr(sensor, part, 0)
