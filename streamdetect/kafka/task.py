"""One partition's detector, and how far it has read.

The models are always the last snapshot plus the messages since. Whatever else changes them (new settings, a command, a
flush, time that passed elsewhere, a new source) makes a snapshot due, in one transaction with all that follows from it.
"""

import logging
import time
import zlib
from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from streamdetect.alerts import Alert
from streamdetect.detector import Detector, Outcome
from streamdetect.detector.engine import Reading
from streamdetect.errors import ConfigError
from streamdetect.formats.messages import encode
from streamdetect.formats.reasons import meaning
from streamdetect.formats.times import micros_of
from streamdetect.kafka.clients import Messages, Offset
from streamdetect.kafka.commands import CommandLog
from streamdetect.kafka.input.dead_letters import DeadLetter
from streamdetect.kafka.input.decoding import InputBatch, InputDecoder
from streamdetect.kafka.outbox import Outbox
from streamdetect.kafka.rekeying.batches import RekeyedBatch
from streamdetect.kafka.scores import Thinner
from streamdetect.kafka.silence.witness import Gap, Witness
from streamdetect.kafka.state import snapshots
from streamdetect.kafka.state.incidents import Aliases, Published, as_published, reconcile
from streamdetect.kafka.state.snapshots import Manifest, OffsetMetadata
from streamdetect.kafka.topics import Topics
from streamdetect.readings import EARLIEST, Readings
from streamdetect.service.rhythm import Rhythm
from streamdetect.service.stop import Stop
from streamdetect.service.watchdog import watched
from streamdetect.settings import Settings
from streamdetect.settings.model import matched_by

log = logging.getLogger("streamdetect")


class Task:
    def __init__(
        self, topics: Topics, partition: int, detector: Detector, decoder: InputDecoder, position: int
    ) -> None:
        self._topics = topics
        self.partition, self.detector, self.decoder = partition, detector, decoder
        self.source, self.position = topics.input, position
        self.committed: int | None = None
        self.outbox = Outbox(topics)
        self.manifest: Manifest | None = None
        self.snapshot_due = True
        self.alerts_checksum = 0
        self.origin = f"{topics.client.settings.group_id}/{partition}"
        self.aliases: Aliases = {}
        self.rhythm, self._last_time = Rhythm(), EARLIEST
        self.stop: Stop | None = None
        self.next_command = 0
        self.evicted = detector.census().evicted
        self.last_input = time.monotonic()
        self.thinner = Thinner(topics.scores, topics.client.settings.scores_interval) if topics.scores else None
        self.placed: set[str] = set()
        """Sensors known to belong in this partition."""

    def resume(self, manifest: Manifest) -> None:
        self.manifest, self.aliases, self.next_command = manifest, dict(manifest.aliases), manifest.commands
        self.rhythm, self._last_time, self.stop = manifest.rhythm, manifest.last_time, manifest.stop

    def consume(self, messages: Messages, batch: InputBatch | None = None, witness: Witness | None = None) -> None:
        """Judge the next messages of the source. `batch` spares decoding them again. A replay has no `witness`."""
        if self.source == self._topics.input:
            batch = batch or self.decoder.read(self.partition, messages)
            self.outbox.messages += len(messages)
            self.outbox.add_dead_letters(batch.dead_letters)
            self._detect_across_gaps(batch, messages.timestamps, batch.origin, witness)
        else:
            for value, stamp in zip(messages.values, messages.timestamps, strict=True):
                if value:
                    rekeyed = RekeyedBatch.unpack(value)
                    self._detect_across_gaps(rekeyed, [stamp], np.zeros_like(rekeyed.offset), witness)
                else:
                    self._pause()
        self.position, self.last_input = messages.offset(-1) + 1, time.monotonic()

    def wait_out(self, witness: Witness, gap: Gap | None = None) -> None:
        """Let the time pass that the other partitions show for a gap, by default the one since the last message."""
        keeper = self.detector.timekeeper
        if not (due := keeper.due()):
            return
        gap = gap or Gap(self.partition, self.rhythm.last, self._reached())
        if passed := witness.passed(gap, self._event_times, due.limit, due.left):
            with watched(partial(self._where, None)):
                outcomes = keeper.wait(*passed, scores=bool(self.thinner))
            for outcome in outcomes:
                self._add_to_outbox(outcome)
            self.snapshot_due = True

    def obey(self, commands: CommandLog) -> None:
        if self.next_command == commands.end:
            return
        if self.next_command < commands.first and self.detector.census().sensors:
            log.warning("partition %d: retention has deleted commands that were not applied", self.partition)
        # A place beyond the end was in a topic that has since been made anew.
        for command in commands.since(self.next_command if self.next_command < commands.end else 0):
            if names := matched_by(command.sensor, self.detector.names()):
                self._add_to_outbox(Outcome([alert for name in names for alert in command.apply(self.detector, name)]))
                self.snapshot_due = True
                log.info(
                    "partition %d: %s %r, for %d sensors", self.partition, command.action, command.sensor, len(names)
                )
        self.next_command, self.committed = commands.end, None

    def set_stop(self, stop: Stop | None) -> None:
        """The whole input has stopped, or has come back."""
        alerts = [stop.opened] if stop else [self.stop.resolved()] if self.stop else []
        self._add_to_outbox(Outcome(alerts))
        self.stop, self.snapshot_due = stop, True

    def open_alerts(self) -> list[Alert]:
        return [*self.detector.open_alerts(), *([self.stop.opened] if self.stop else [])]

    def pause(self) -> None:
        """The input has gone quiet: judge what is held."""
        if self.detector.census().holding:
            self._pause()
            self.snapshot_due = True

    def reconfigure(self, settings: Settings) -> None:
        decoder = InputDecoder(settings)
        self.snapshot_due |= decoder.describe() != self.decoder.describe()
        self.decoder = decoder
        if settings.detection() != self.detector.settings.detection():
            self.snapshot_due = True
            try:
                restarted = self.detector.reconfigure(settings)
            except ConfigError:  # more readings are held than the new lateness has room for
                self._add_to_outbox(self.detector.flush(scores=bool(self.thinner)))
                restarted = self.detector.reconfigure(settings)
            if restarted:
                text = "partition %d: the new settings change the shape of %d sensors, which learn anew: %.300s"
                log.warning(text, self.partition, len(restarted), ", ".join(map(repr, restarted[:20])))

    def reconcile(self, ours: Iterable[Alert], published: Published) -> None:
        """Publish what makes the alert topic agree with the detector. `ours` are open there, and this task's to end."""
        alerts, self.aliases = reconcile(self.open_alerts(), self.aliases, ours, published)
        self.outbox.add_alerts(alerts, self.origin)
        self.snapshot_due = True

    def hand_over(self) -> None:
        """Leave the rest of the input partition to the router, and read what it re-keys instead."""
        self.outbox.offsets[self.source, self.partition] = Offset(self.position)
        self.source, self.position, self.committed = self._topics.rekeyed, 0, None
        self.snapshot_due = True

    def seal(self) -> Outbox:
        """The outbox with the offset, and the snapshot if one is due. It must commit before anything else does."""
        topics, outbox = self._topics, self.outbox
        outbox.records += outbox.scores
        if self.snapshot_due or self.manifest is None:
            outbox.records += self.thinner.flush() if self.thinner else []
            self.manifest, records = snapshots.write(
                topics.state,
                self.partition,
                self.detector.to_bytes(),
                self.manifest.chunks if self.manifest else 0,
                topics.message_bytes(topics.state),
                source=self.source,
                offset=self.position,
                partitions=topics.partitions,
                start=topics.admin.watermarks(topics.state, [self.partition], high=True)[self.partition],
                taken=time.time(),
                decoding=self.decoder.describe(),
                aliases=dict(self.aliases),
                rhythm=self.rhythm,
                last_time=self._last_time,
                stop=self.stop,
                commands=self.next_command,
            )
            outbox.records += records
            self.snapshot_due, self.alerts_checksum = False, 0
        due = self.detector.timekeeper.due()
        patience = max(due.limit / 1e6, self.rhythm.patience) if due else None
        metadata = OffsetMetadata(self.manifest.start, self.alerts_checksum, patience, self.next_command)
        outbox.offsets[self.source, self.partition] = metadata.at(self.position)
        self.outbox, self.committed = Outbox(topics), self.position
        return outbox

    @property
    def urgent(self) -> bool:
        return self.snapshot_due or bool(self.outbox.records)

    @property
    def behind(self) -> bool:
        return self.position != self.committed

    @property
    def unsaved(self) -> bool:
        return self.manifest is None or self.manifest.offset != self.position

    def save(self) -> None:
        """Make a snapshot due, or if the last is still true only a commit, which keeps the offset from expiring."""
        self.snapshot_due |= self.unsaved
        self.committed = None

    def _detect_across_gaps(
        self,
        batch: InputBatch | RekeyedBatch,
        stamps: Sequence[int],
        origin: NDArray[np.int64],
        witness: Witness | None,
    ) -> None:
        """Stop at each gap that could have made a sensor silent. Row `i` was sent at `stamps[origin[i]]`."""
        keeper, times, done, due = self.detector.timekeeper, batch.readings.time, 0, None
        if witness:
            fronts = np.maximum.accumulate(np.concatenate([[self._reached()], times]))
            jumps = np.diff(fronts)
            for row in np.flatnonzero(jumps > keeper.harmless_gap).tolist():
                if due and jumps[row] <= due.limit:
                    continue
                if row > done:
                    self._detect(batch.take(np.arange(done, row)))
                done, due = row, keeper.due()
                if due and times[row] - self._reached() > due.limit:
                    sent_from = stamps[origin[row - 1]] if row else self.rhythm.last
                    gap = Gap(self.partition, sent_from, self._reached(), stamps[origin[row]], int(times[row]))
                    self.wait_out(witness, gap)
                    due = None
        self._detect(batch.take(np.arange(done, len(times))) if done else batch)
        self.rhythm.hear(stamps)

    def _reached(self) -> int:
        """The detector's clock does not follow a reading after a long gap until the next one confirms it."""
        return max(self.detector.timekeeper.front, self._last_time)

    def _event_times(self, partition: int, messages: Messages) -> NDArray[np.int64]:
        if self.source == self._topics.input:
            return self.decoder.read(partition, messages).readings.time
        times = [RekeyedBatch.unpack(value).readings.time for value in messages.values if value]
        return np.concatenate([np.zeros(0, np.int64), *times])

    def _detect(self, batch: InputBatch | RekeyedBatch) -> None:
        with watched(partial(self._where, batch)):
            outcome = self.detector.process(batch.readings, scores=bool(self.thinner))
        self._last_time = int(batch.readings.time[-1]) if len(batch.readings) else self._last_time
        self.outbox.readings += len(batch.readings)
        self.outbox.refused += len(outcome.rejected)
        self._add_to_outbox(outcome)
        if outcome.rejected:
            # "future" names the reading that exposed the wrong one, which is itself fine.
            letters = (batch.dead_letter(row, reason) for row, reason in outcome.rejected if reason != "future")
            self.outbox.add_dead_letters(dict.fromkeys(letters))

    def _pause(self) -> None:
        with watched(partial(self._where, None)):
            outcomes = self.detector.pause(scores=bool(self.thinner))
        for outcome in outcomes:
            self._add_to_outbox(outcome)

    def _where(self, batch: InputBatch | RekeyedBatch | None) -> str:
        row, sensor = self.detector.position
        topic, (partition, offset) = self.source, (self.partition, self.position)
        if batch and row < len(batch.readings):
            topic, (partition, offset) = self._topics.input, batch.origin_of(row)
        return f"detection is in partition {partition} of {topic!r}, at offset {offset}, sensor {sensor!r}"

    def _add_to_outbox(self, outcome: Outcome) -> None:
        if self.thinner and outcome.scores:
            self.outbox.scores += self.thinner.add(outcome.scores)
        if outcome.alerts:
            self.outbox.add_alerts([as_published(alert, self.aliases) for alert in outcome.alerts], self.origin)
            # A sum, because the order of different sensors' alerts may depend on how the input was split into polls.
            checksums = (zlib.crc32(alert.id.encode()) for alert in outcome.alerts)
            self.alerts_checksum = (self.alerts_checksum + sum(checksums)) % 2**32
        self.outbox.add_dead_letters(map(self._future_letter, outcome.future))

    def _future_letter(self, reading: Reading) -> DeadLetter:
        """Its message came earlier, so the letter holds the reading in the default form."""
        sensor, timestamp, values = reading
        [value] = encode(Readings.from_table([sensor], [0], [micros_of(timestamp)], list(values), [*values.values()]))
        partition = self.partition if self.source == self._topics.input else -1
        return DeadLetter("future", meaning("future"), partition, -1, sensor.encode(), value)
