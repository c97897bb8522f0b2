"""Drivers that cannot work: in a circle, or naming no channel."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter

from streamdetect.settings.explaining import dotted
from streamdetect.settings.model import Settings, is_pattern
from streamdetect.settings.rules import ChannelRules, SensorTable
from streamdetect.settings.unmatched import nearest


def has_drivers(settings: Settings) -> bool:
    return any(_named(table) for table in (settings.defaults, *settings.sensors.values()))


def refuse_circles(settings: Settings) -> None:
    """Each table is tried with those that its own pattern matches. Other overlaps show only with a sensor's name."""
    if not has_drivers(settings):
        return
    wild = {pattern: table for pattern, table in settings.sensors.items() if is_pattern(pattern)}
    tables: list[tuple[tuple[str, ...], dict[str, SensorTable]]] = [(("defaults",), {})]
    tables += [(("sensors", pattern), wild | {pattern: table}) for pattern, table in settings.sensors.items()]
    for path, sensors in tables:
        near, sensor = Settings.model_construct(defaults=settings.defaults, sensors=sensors), path[-1]
        for name, rules in sensors.get(sensor, settings.defaults).channels.items():
            if name in rules.drivers:
                raise ValueError(f"{dotted((*path, 'channels', name, 'drivers'))}: {name!r} cannot drive itself")
        names = sorted({name for _, table in near.layers(sensor) for name in _named(table)})
        if circle := _circle({name: near.for_channel(sensor, name).drivers_of(name) for name in names}):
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
