"""Which fields of a record are its sensor, time and channels. Only the fields' names decide, never their order."""

from dataclasses import dataclass

from streamdetect.formats import fields
from streamdetect.formats.reasons import MAX_FIELDS, Unusable
from streamdetect.formats.roles import Names, find_series
from streamdetect.readings import MAX_NAME_LENGTH
from streamdetect.settings.input import InputSettings


@dataclass(frozen=True, slots=True)
class Roles:
    sensor: list[str]  # fields, or $key, $topic and $header.NAME
    maybe_sensor: str | None  # names the sensor when nothing else does
    time: list[str]
    date: str | None  # goes before a time that is only a time of day
    channels: dict[str, str]
    pair: tuple[str, str] | None  # the fields of a name/value pair
    label: str | None
    partial: bool  # other records may hold more channels of the same reading


def find_roles(settings: InputSettings, label: str | None, prefix: str, keys: tuple[str, ...]) -> Roles:
    if max(map(len, keys), default=0) > MAX_NAME_LENGTH:
        raise Unusable("long_name")
    if len(keys) > MAX_FIELDS:
        raise Unusable("too_many_channels", f"the reading has {len(keys):,} fields")
    own = {key.removeprefix(prefix): key for key in keys if key.startswith(prefix)}
    # Short names are looked up in the record, and then beside it, from the nearest level outwards.
    scopes = [own]
    for depth in reversed(range(prefix.count("."))):
        outer = "".join(f"{part}." for part in prefix.split(".")[:depth])
        scopes.append({key.removeprefix(outer): key for key in keys if key.startswith(outer)})
    if not prefix:
        settings = fields.fitting(settings, own)

    names = Names(scopes)
    # Telegraf's JSON, and line protocol, name a series by its measurement and its tags.
    telegraf = "name" in own and any(name.startswith("fields.") for name in own)
    named = names.given(settings.sensor)
    time = names.given(settings.time) or names.usual(fields.TIME, *named)[:1]
    date = None if settings.time else next(iter(names.usual(fields.DATE, *named, *time)), None)
    series = find_series(names, settings, time, label, names.given(["name", "tags.*"]) if telegraf else [])
    pair = (series.channel, series.value) if series.channel and series.value and not telegraf else None
    if telegraf and not settings.channels:
        settings = settings.model_copy(update={"channels": ("fields.*",)})
    elif settings.value and not settings.channels:
        settings = settings.model_copy(update={"channels": (settings.value,)})

    taken = {*series.sensor, *time, series.label, *(names.given([settings.channel]) if pair else ())}
    reachable = {name: key for scope in reversed(scopes) for name, key in scope.items()}
    channels = fields.channels(settings, own, {name for name, key in own.items() if key in taken})
    if prefix and settings.channels and not channels:  # named by their full paths
        channels = fields.channels(settings, reachable, {name for name, key in reachable.items() if key in taken})
    channels = {channel: reachable[name] for channel, name in channels.items()}
    return Roles(series.sensor, series.maybe_sensor, time, date, channels, pair, series.label, telegraf)
