"""Looking out for partitions that have paused, and for a stop of the whole input. Lag and outages are neither."""

import time
from collections.abc import Mapping

from streamdetect.kafka.clients import Reader
from streamdetect.kafka.silence.witness import Witness
from streamdetect.kafka.state.snapshots import OffsetMetadata
from streamdetect.kafka.task import Task
from streamdetect.kafka.topics import Topics
from streamdetect.kafka.watermarks import Watermarks
from streamdetect.service.stop import Stop, input_name

_BACKING_OFF = 0.1  # of a pause so far: when to look at it again
_WHOLE = -1


class SilenceWatch:
    def __init__(self, topics: Topics, source: str) -> None:
        self._topics, self._source = topics, source
        self._quiet = topics.client.settings.quiet_after.total_seconds()
        self.witness = Witness(topics, source) if topics.partitions > 1 else None
        self._reader: Reader | None = None
        self._end, self._moved = -1, time.monotonic()
        self._looked: dict[int, float] = {}

    def close(self) -> None:
        if self.witness:
            self.witness.close()
        if self._reader:
            self._reader.close()

    def interrupt(self) -> None:
        """Kafka is out of reach, and so it is for the producers."""
        self._moved = time.monotonic()

    def observe(self, watermarks: Watermarks, tasks: Mapping[int, Task]) -> None:
        if (end := sum(watermarks.input_ends.values())) != self._end:
            self._end, self._moved = end, time.monotonic()
        for number, task in tasks.items():
            paused = task.position >= watermarks.source_ends[number]
            if paused and self._time_to_look(number, task.last_input, watermarks.began):
                self.look_at(task)
        if not (first := tasks.get(0)):  # its snapshot holds the incident
            return
        if first.stop and first.stop.end != end:
            first.set_stop(None)
        elif not first.stop and self._time_to_look(_WHOLE, self._moved, watermarks.began):
            still, patience = watermarks.began - self._moved, self._patience()
            if patience is not None and still > patience + self._quiet:
                name, group = input_name(self._topics.input), self._topics.client.settings.group_id
                first.set_stop(Stop.begin(name, group, end, still, dict(first.detector.settings.defaults.labels)))

    def look_at(self, task: Task) -> None:
        """For a task that has read all there is."""
        if self.witness and time.time() - task.rhythm.last / 1000 > task.rhythm.patience:
            task.wait_out(self.witness)

    def _time_to_look(self, key: int, since: float, now: float) -> bool:
        pause = now - since
        if pause < self._quiet or now - self._looked.get(key, 0) < _BACKING_OFF * pause:
            return False
        self._looked[key] = now
        return True

    def _patience(self) -> float | None:
        """The least of any partition's, or None while no sensor can fall silent."""
        reader = self._reader = self._reader or self._topics.client.reader(self._source)
        found = (OffsetMetadata.committed(reader, self._source, number) for number in range(self._topics.partitions))
        return min((each.patience for each in found if each and each.patience is not None), default=None)
