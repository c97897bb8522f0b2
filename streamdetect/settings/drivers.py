"""Drivers that cannot work: in a circle, or naming no channel."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter

from streamdetect.settings.explaining import dotted
from streamdetect.settings.model import Settings
from streamdetect.settings.rules import ChannelRules, SensorTable
from streamdetect.settings.unmatched import nearest


def has_drivers(settings: Settings) -> bool:
    return any(_named(table) for table in (settings.defaults, *settings.sensors.values()))


def refuse_circles(settings: Settings) -> None:
    """Each table is tried with those that its own pattern matches. Other overlaps show only with a sensor's name."""
    if not has_drivers(settings):
        return
    tables: dict[tuple[str, ...], SensorTable] = {("defaults",): settings.defaults}
    for path, table in (tables | {("sensors", pattern): each for pattern, each in settings.sensors.items()}).items():
        for name, rules in table.channels.items():
            if name in rules.drivers:
                raise ValueError(f"{dotted((*path, 'channels', name, 'drivers'))}: {name!r} cannot drive itself")
        sensor = path[1] if path[1:] else ""
        names = sorted({name for _, layer in settings.layers(sensor) for name in _named(layer)})
        if circle := _circle({name: settings.for_channel(sensor, name).drivers_of(name) for name in names}):
            raise ValueError(f"{dotted(path)}: {circle}")


def driver_faults(channels: Collection[str], rules_of: Callable[[str], ChannelRules]) -> Iterator[str]:
    """What is wrong with the drivers of a sensor that has these channels, derived ones included."""
    drivers = {name: rules.drivers_of(name) for name in channels if (rules := rules_of(name)).drivers}
    lost = {each: name for name in drivers if not rules_of(name).ignore for each in drivers[name]}
    for driver, name in lost.items():
        if driver not in channels:
            near = nearest(driver, [each for each in channels if each != name], 0)
            advice = f"the nearest is {near!r}" if near else "it has no other"
            yield f"{name!r} has the driver {driver!r}, but the sensor has sent no such channel; {advice}"
    if circle := _circle(drivers):
        yield circle


def _circle(drivers: Mapping[str, Iterable[str]]) -> str | None:
    try:
        TopologicalSorter(drivers).prepare()
    except CycleError as error:
        first, *others = map(repr, error.args[1])
        return f"the drivers form a circle: {first} drives {', which drives '.join(others)}"
    return None


def _named(table: ChannelRules) -> list[str]:
    return [name for rules in (table, *getattr(table, "channels", {}).values()) for name in rules.drivers]
