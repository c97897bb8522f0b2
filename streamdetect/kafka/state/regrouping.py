"""New `peers` settings take effect only if every model can stay in its partition."""

from collections.abc import Iterable, Iterator
from contextlib import closing

from streamdetect.errors import ConfigError
from streamdetect.kafka.rekeying.grouping import Grouping
from streamdetect.kafka.rekeying.placement import RESEED, Placement
from streamdetect.kafka.state.recovery import Check, Recovery
from streamdetect.kafka.state.transfer import unjudged
from streamdetect.kafka.topics import Topics
from streamdetect.settings import Settings

Known = Iterable[tuple[str, int]]
"""Sensors, each with its partition."""


def regroup(topics: Topics, settings: Settings, check: Check, *, accept_gap: bool) -> None:
    """Make the settings' peer groups those of all workers, or raise ConfigError. A change restores each partition."""
    placement, wanted = Placement(topics), Grouping.of(settings)
    if wanted == placement.grouping:
        return
    if topics.partitions > 1:
        with closing(Recovery(topics, rekeyed=topics.is_rekeyed(), accept_gap=accept_gap)) as recovery:
            known = _known(topics, recovery, settings, check)
            obstacle = _split(known, wanted) if placement.trusting else _moved(known, placement.grouping, wanted)
        placement.refresh()  # another worker may have made the change, and met those sensors since
        if obstacle and wanted != placement.grouping:
            raise ConfigError(f"{obstacle}. To change peers and keep what was learned, {RESEED}")
    placement.set_grouping(wanted)


def _known(topics: Topics, recovery: Recovery, settings: Settings, check: Check) -> Iterator[tuple[str, int]]:
    for partition in range(topics.partitions):
        task = recovery.task(partition, settings, check)
        names = {*task.detector.names(), *(name for each in unjudged(topics, task, check) for name in each.sensors)}
        yield from ((name, partition) for name in sorted(names - task.detector.settings.peer_groups().keys()))


def _moved(known: Known, before: Grouping, after: Grouping) -> str | None:
    for sensor, _ in known:
        if before.key(sensor) != (key := after.key(sensor)):
            change = f"leave the peer group {before.key(sensor)!r}" if key == sensor else f"join the peer group {key!r}"
            return f"the sensor {sensor!r} would {change}, but its model cannot move to another partition"
    return None


def _split(known: Known, grouping: Grouping) -> str | None:
    homes: dict[str, int] = {}
    for sensor, partition in known:
        if (key := grouping.key(sensor)) != sensor and homes.setdefault(key, partition) != partition:
            return f"with kafka.trust_keys, the peer group {key!r} would be in partitions {homes[key]} and {partition}"
    return None
