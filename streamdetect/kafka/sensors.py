"""A group's sensors from outside: how they are doing, and commands for them. Workers may be running or not."""

import time
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from datetime import timedelta
from typing import NamedTuple

import msgspec

from streamdetect.detector import SensorStatus
from streamdetect.errors import ConfigError, StreamdetectError
from streamdetect.kafka.clients import Disconnected, Record
from streamdetect.kafka.commands import Action, Command
from streamdetect.kafka.rekeying.placement import Placement
from streamdetect.kafka.state.recovery import Recovery
from streamdetect.kafka.state.snapshots import OffsetMetadata
from streamdetect.kafka.task import Task
from streamdetect.kafka.topics import Topics
from streamdetect.settings import Settings
from streamdetect.settings.model import is_pattern, matched_by
from streamdetect.settings.unmatched import nearest

_POLL_SECONDS = 0.1


class Receipt(NamedTuple):
    """`applied` says that every partition has committed the command. Otherwise it waits in Kafka."""

    sensors: list[str]
    applied: bool
    running: bool
    """Whether the group has a worker."""


def list_sensors(topics: Topics, settings: Settings) -> dict[str, SensorStatus]:
    """Every sensor by name, as of its partition's last commit. This restores each partition in turn."""
    found = {}
    for task in _tasks(topics, settings):
        published = {own: alias.incident for own, alias in task.aliases.items()}
        for name, status in task.detector.sensors().items():
            incidents = [each._replace(id=published.get(each.id, each.id)) for each in status.open_incidents]
            found[name] = replace(status, open_incidents=incidents)
    return dict(sorted(found.items()))


def send_command(
    topics: Topics,
    settings: Settings,
    action: Action,
    sensor: str,
    duration: timedelta = timedelta(0),
    *,
    known: Collection[str] | None = None,
    patience: float = 30.0,
) -> Receipt:
    """Send a command for a name or a pattern, and wait `patience` seconds at most for the workers to apply it.

    `duration` is that of a mute. A caller that has the sensors' names gives them as `known`, which spares a restore.
    """
    text = msgspec.json.encode(Command(action, sensor, duration.total_seconds()))
    try:
        msgspec.json.decode(text, type=Command)
    except msgspec.ValidationError as error:
        raise ConfigError(f"that is not a command: {error}") from None
    known = _names(topics, settings, sensor) if known is None else known
    if not (sensors := sorted(matched_by(sensor, known))):
        near = nearest(sensor, known, cutoff=0)
        hint = f"the nearest is {near!r}" if near else "it has no sensors yet"
        raise ConfigError(f"no sensor of the group {settings.kafka.group_id!r} matches {sensor!r}; {hint}")
    topics.ensure_log(topics.commands)
    with closing(topics.client.writer()) as writer:
        writer.write([Record(topics.commands, None, text, 0)])
    return Receipt(sensors, *_wait(topics, topics.span(topics.commands, 0)[1], time.monotonic() + patience))


def _tasks(topics: Topics, settings: Settings, sensor: str | None = None) -> Iterator[Task]:
    """The partition where `sensor` is likeliest comes first."""
    topics.require(topics.input, "input_topic")
    if not (partitions := topics.admin.partitions(topics.state)):
        raise StreamdetectError(f"the group {settings.kafka.group_id!r} has never run; check kafka.group_id")
    topics.check_partitions(partitions, topics.partitions)
    home = Placement(topics).home(sensor) if sensor else 0
    with closing(Recovery(topics, rekeyed=topics.is_rekeyed(), accept_gap=False)) as recovery:
        for step in range(partitions):
            yield recovery.task((home + step) % partitions, settings)


def _names(topics: Topics, settings: Settings, sensor: str) -> set[str]:
    """All names, or enough of them to hold this one."""
    names: set[str] = set()
    for task in _tasks(topics, settings, sensor):
        names.update(task.detector.names())
        if sensor in names and not is_pattern(sensor):
            break
    return names


def _wait(topics: Topics, end: int, deadline: float) -> tuple[bool, bool]:
    """Whether all partitions got to `end` in the log of commands, and whether a worker runs."""
    waiting, source = set(range(topics.partitions)), topics.rekeyed if topics.is_rekeyed() else topics.input
    with closing(topics.client.reader(source)) as reader:
        running = True
        while True:
            with suppress(Disconnected):  # the command is already sent, and an error would invite sending it twice
                running = topics.admin.has_members(topics.client.settings.group_id)
                for partition in sorted(waiting):
                    metadata = OffsetMetadata.committed(reader, source, partition)
                    if not metadata or metadata.commands < end:
                        break
                    waiting.remove(partition)
            if not waiting or not running or time.monotonic() > deadline:
                return not waiting, running
            time.sleep(_POLL_SECONDS)
