"""`streamdetect sensor`: see a Kafka group's sensors, and give them commands."""

import sys
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamdetect.cli.options import Config, Overrides
from streamdetect.cli.terminal import first_and_more, plain, say
from streamdetect.errors import ConfigError

if TYPE_CHECKING:
    from streamdetect.detector import SensorStatus
    from streamdetect.kafka.commands import Action

app = typer.Typer(help="List, mute, relearn or accept the sensors of a Kafka group.", no_args_is_help=True)
Name = Annotated[str, typer.Argument(help="A sensor's name, or a pattern with * and ?.", show_default=False)]


@app.command("list")
def list_(
    config: Config = None,
    overrides: Overrides = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, not a table.")] = False,
) -> None:
    """Print each sensor's state and open incidents."""
    import msgspec

    from streamdetect.kafka.sensors import list_sensors
    from streamdetect.kafka.topics import connect
    from streamdetect.settings import load_settings

    settings = load_settings(config, overrides=overrides or ())
    with connect(settings) as topics:
        sensors = list_sensors(topics, settings)
    if as_json:
        rows = [_fields(name, status) for name, status in sensors.items()]
        sys.stdout.buffer.write(msgspec.json.format(msgspec.json.encode(rows)) + b"\n")
        return
    table = [("SENSOR", "STATE", "LAST READING (UTC)", "DETAILS")]
    table += [(plain(name), _state(s), f"{s.last:%Y-%m-%d %H:%M:%S}", _details(s)) for name, s in sensors.items()]
    width = min(max(len(row[0]) for row in table), 60)
    for name, state, last, details in table:
        line = f"{name:{width}}  {state:8}  {last:19}  {details}".rstrip()
        print(line.encode(sys.stdout.encoding, "backslashreplace").decode(sys.stdout.encoding))


@app.command()
def mute(
    sensor: Name,
    duration: Annotated[str, typer.Option("--for", metavar="DURATION", help="As in 2h. 0s ends a mute.")],
    config: Config = None,
    overrides: Overrides = None,
) -> None:
    """No alerts for that much of the sensor's event time, from its newest reading."""
    from streamdetect.settings.base import parse_duration

    try:
        length = parse_duration(duration)
    except ValueError as error:
        raise ConfigError(f"--for: {error}") from None
    _send("mute", sensor, config, overrides, length)


@app.command()
def relearn(sensor: Name, config: Config = None, overrides: Overrides = None) -> None:
    """Forget the sensor's model, as after a repair."""
    _send("relearn", sensor, config, overrides)


@app.command()
def accept(sensor: Name, config: Config = None, overrides: Overrides = None) -> None:
    """What the sensor does now is normal: resolve its incident as new_normal, and learn it."""
    _send("accept", sensor, config, overrides)


def _send(
    action: Action, sensor: str, config: Path | None, overrides: list[str] | None, length: timedelta = timedelta(0)
) -> None:
    from streamdetect.kafka.sensors import send_command
    from streamdetect.kafka.topics import connect
    from streamdetect.settings import load_settings

    settings = load_settings(config, overrides=overrides or ())
    with connect(settings) as topics:
        receipt = send_command(topics, settings, action, sensor, length)
    what = f"{action} {first_and_more(receipt.sensors)}"
    if receipt.applied:
        say(f"Applied: {what}.")
    elif receipt.running:
        say(f"Queued: {what}. Not all workers have confirmed it yet. It will take effect; do not send it again.")
    else:
        say(f"Queued: {what}. No worker is running; it takes effect when one starts.")


def _fields(name: str, status: SensorStatus) -> dict[str, object]:
    incidents = [{"incident": each.id, "kind": each.kind, "started": each.started} for each in status.open_incidents]
    return {"sensor": name, "state": _state(status), **asdict(status), "open_incidents": incidents}


def _state(status: SensorStatus) -> str:
    if kinds := {each.kind for each in status.open_incidents}:
        return "silent" if "silent" in kinds else "incident"
    return "muted" if status.muted_until else "learning" if status.learning else "watched"


def _details(status: SensorStatus) -> str:
    notes = [f"{each.kind} since {each.started:%Y-%m-%d %H:%M:%S}" for each in status.open_incidents]
    if status.muted_until:
        notes.append(f"muted until {status.muted_until:%Y-%m-%d %H:%M:%S}")
    return "; ".join(filter(None, [*notes, status.learning]))
