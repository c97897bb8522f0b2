"""Which fields say what series a value belongs to: those given under `[input]`, or else those with usual names.

Messages and tables follow these same rules. A table can also show that a column does not hold what its name suggests.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from streamdetect.formats import fields
from streamdetect.settings.input import InputSettings


@dataclass(frozen=True, slots=True)
class Names:
    """The fields of a record or a table. Each scope maps short names to fields, and the nearest comes first."""

    scopes: Sequence[dict[str, str]]

    def given(self, paths: Iterable[str | None]) -> list[str]:
        """The fields at these paths, each once. `$key` and its kin stand for themselves."""
        found = []
        for path in filter(None, paths):
            matches = ([scope[name] for name in fields.find(scope, path)] for scope in self.scopes)
            found += [path] if path.startswith("$") else next(filter(None, matches), [])
        return list(dict.fromkeys(found))

    def usual(self, among: Sequence[str], *taken: str | None) -> list[str]:
        return [
            key for scope in self.scopes for name in fields.usual(scope, among) if (key := scope[name]) not in taken
        ]


@dataclass(frozen=True, slots=True)
class Series:
    sensor: list[str]
    maybe_sensor: str | None  # names the sensor when nothing else does
    channel: str | None
    value: str | None
    label: str | None


def find_series(
    names: Names,
    settings: InputSettings,
    time: list[str],
    label: str | None,
    tagged: list[str],
    suits: Callable[[str, Sequence[str]], bool] = lambda *_: True,
) -> Series:
    """`tagged` holds a measurement and its tags, if any. `suits` says if a field can be what some usual names mean."""

    def one(path: str | None, among: Sequence[str], *taken: str | None) -> str | None:
        usual = (key for key in names.usual(among, *time, *taken) if suits(key, among))
        return next(iter(names.given([path]) or usual), None)

    pair = names.given([settings.channel, settings.value])
    sensor, maybe_sensor = names.given(settings.sensor), None
    if not settings.sensor:
        sensor = tagged or list(filter(None, [one(None, fields.SENSOR, *pair)]))
        maybe_sensor = None if sensor else one(None, fields.MAYBE_SENSOR, *pair)
    elif all(part[0] == "$" for part in sensor) and any(part[0] != "$" for part in settings.sensor):
        sensor = []
    channel = one(settings.channel, fields.CHANNEL, *sensor, *pair)
    value = one(settings.value, fields.VALUE, *sensor, channel)
    return Series(sensor, maybe_sensor, channel, value, one(label, () if label else fields.LABEL))
