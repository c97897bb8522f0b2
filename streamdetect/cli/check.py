"""`streamdetect check`: validate the configuration, and show what it means for a sensor."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from streamdetect.cli.options import Config
from streamdetect.cli.terminal import plain, say

if TYPE_CHECKING:
    from streamdetect.settings import Settings
    from streamdetect.settings.base import Section

Line = tuple[str, str]  # a line of TOML, and where it came from


def command(
    files: Annotated[
        list[Path] | None, typer.Argument(help="Recordings to check the names of drivers and tables against.")
    ] = None,
    config: Config = None,
    sensor: Annotated[str | None, typer.Option(help="Show this sensor's settings, and where each came from.")] = None,
    channel: Annotated[str | None, typer.Option(help="With --sensor, show this channel's settings too.")] = None,
) -> None:
    """Validate the configuration, with the environment's overrides."""
    from streamdetect.errors import ConfigError
    from streamdetect.settings import load_settings
    from streamdetect.settings.loading import environment

    if channel and sensor is None:
        raise ConfigError("--channel needs --sensor")
    settings = load_settings(config)
    if settings.input.avro_schema:
        from streamdetect.formats.messages import MessageDecoder

        MessageDecoder(settings)  # reads the schema
    if files:
        from streamdetect.formats.recordings import Recording

        recording = Recording(files, settings, sensor=sensor)
        recording.check_drivers()
        if unmatched := recording.unmatched_tables():
            say(unmatched)
    typer.echo(plain(f"{config or 'The configuration'} is valid."))
    if sensor is None:
        lines = list(_section_lines(settings, environment()))
    else:
        lines = list(_sensor_lines(settings, sensor, channel, environment()))
    width = min(max((len(text) for text, source in lines if source), default=0), 44)
    for text, source in lines:
        typer.echo(plain(f"{text:{width}}  # {source}") if source else f"\n{plain(text)}")


def _section_lines(settings: Settings, variables: dict[str, Any]) -> Iterator[Line]:
    """What is set, by the file or the environment."""
    from streamdetect.settings.explaining import dotted, sections

    tables: dict[tuple[str, ...], Section] = {(name,): getattr(settings, name) for name in sections()}
    tables |= {("sensors", pattern): table for pattern, table in settings.sensors.items()}
    for path, table in tables.items():
        if table.model_fields_set:
            yield f"[{dotted(path)}]", ""
        given = variables.get(path[0], {})
        for key, line in _as_lines(table, exclude_unset=True).items():
            yield line, "environment" if key in (given if len(path) == 1 else given.get(path[1], {})) else "file"


def _sensor_lines(settings: Settings, sensor: str, channel: str | None, variables: dict[str, Any]) -> Iterator[Line]:
    """Every setting of the sensor, then what differs for each channel that has a table."""
    from streamdetect.settings.explaining import dotted

    overridden: dict[tuple[str, ...], Any] = {("defaults",): variables.get("defaults", {})}
    overridden |= {("sensors", pattern): table for pattern, table in variables.get("sensors", {}).items()}
    patterns = [pattern for _, table in settings.layers(sensor) for pattern in getattr(table, "channels", ())]
    for name in [None, *([channel] if channel else sorted(set(patterns)))]:
        layers = settings.layers(sensor, name)
        sources = {key: path for path, table in layers for key in table.model_fields_set}
        own = {key for _, table in layers[len(settings.layers(sensor)) :] for key in table.model_fields_set}
        yield f"[{dotted(['sensors', sensor, *(['channels', name] if name else [])])}]", ""
        for key, line in _as_lines(settings.for_channel(sensor, name) if name else settings.for_sensor(sensor)).items():
            if name is None or channel or key in own:
                source = f"[{dotted(sources[key])}]" if key in sources else "default"
                yield line, source + (" in the environment" if key in overridden.get(sources.get(key, ()), ()) else "")


def _as_lines(table: Section, *, exclude_unset: bool = False) -> dict[str, str]:
    from streamdetect.settings.explaining import as_toml

    values = table.model_dump(mode="json", exclude_unset=exclude_unset)  # secrets are dumped as stars
    return {key: f"{key} = {as_toml(value)}" for key, value in values.items()}
