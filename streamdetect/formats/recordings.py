"""Files of readings, as one history."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from streamdetect.errors import ConfigError, InputError
from streamdetect.formats import fields
from streamdetect.formats.history import History
from streamdetect.formats.reasons import Caution, advice, listed, meaning, one_sensor, quoted
from streamdetect.formats.rows import Rows, combine_neighbours, concatenate, in_batches, is_newest_first, renumber
from streamdetect.formats.sources import Source
from streamdetect.formats.zones import Zones, input_settings
from streamdetect.readings import Readings
from streamdetect.settings import Settings
from streamdetect.settings.drivers import driver_faults, has_drivers
from streamdetect.settings.unmatched import unmatched_notice

_HOPELESS = 100_000  # faulty rows, with none usable

FilePath = str | os.PathLike[str]


class Recording:
    """The readings in some files; `-` is standard input.

    `sensor` names the sensor of a file that has no sensor column, and picks one out of a file that has. The files are
    read once, when anything is first asked of them, and any fault in them is raised then.
    """

    def __init__(
        self,
        paths: FilePath | Iterable[FilePath],
        settings: Settings,
        *,
        sensor: str | None = None,
        as_arrived: bool = False,
        label: str | None = None,
    ) -> None:
        self._settings, self._as_arrived = settings, as_arrived
        self.only = fields.tidy(sensor) if sensor else None
        """The one sensor that is read, if one was named."""
        paths = [paths] if isinstance(paths, str | os.PathLike) else paths
        section = input_settings(settings)
        self._sources = [Source(os.fspath(path), section, self.only, label) for path in paths]
        self._readings, self._labels = History(keep_order=as_arrived), History(keep_order=as_arrived)
        self._sensors: dict[str, int] = {}
        self._channels: dict[str, int] = {}
        self._partial = self._loaded = False
        self.rows = 0
        """Data rows read so far, usable or not."""
        self.cells = 0
        """Values in the usable rows."""
        self.cells_given = 0
        """How many of them `batches` has given out."""
        self.naive = False
        """Whether any time named no zone, and was read in its sensor's."""
        self.rejected: Counter[str] = Counter()
        self.examples: dict[str, str] = {}
        """For each reason in `rejected`, the first row that had it."""
        self.choices: list[str] = []
        self.notes: dict[str, list[str]] = {}
        """Each different note in `choices`, with the files that it is about."""
        self.empty_spans: dict[str, tuple[int, int]] = {}
        """For each sensor, the times of the first and the last of its rows that had no value."""

    @property
    def sensors(self) -> list[str]:
        """Their names, as the batches number them."""
        self.load()
        return list(self._sensors)

    def load(self) -> None:
        if not self._loaded:
            for number, source in enumerate(self._sources):
                self._load(number, source)
            if self.only and not self.cells:
                raise InputError(f"there is no sensor {quoted(self.only)}, only {listed(list(self._sensors))}")
            if self.only and (merged := sum(map(_is_one_sensor, self._sources))) > 1:
                merging = f"{merged:,} files have no sensor column, and are merged as the sensor {quoted(self.only)}"
                self._note(Caution(f"{merging}; to look at one of them, give just that file"))
            for kind, names in (("sensors", self._sensors), ("channels", self._channels)):
                if alike := fields.spelled_alike(names):
                    self._note(Caution(f"{listed(alike)} differ only in case or punctuation, and are separate {kind}"))
            self._loaded = True

    def early_batch(self, number: int) -> Readings | None:
        """While another thread loads: a batch that is in order so far. `begins_with` tells if it stayed so."""
        readings = None if self._partial else self._readings.added(number, (self._sensors, self._channels))
        self.cells_given += 0 if readings is None else len(readings.value)
        return readings

    def begins_with(self, early: int) -> bool:
        self.load()
        return not self._partial and self._readings.begins_with(early)

    def batches(self, early: int = 0) -> Iterator[Readings]:
        """The readings in time order, or as they were saved if `as_arrived`, after so many `early` batches.

        It can be called again.
        """
        self.load()
        self.cells_given = self.cells_given if early else 0
        batches = self._readings.read(list(self._sensors), list(self._channels), early)
        for readings in map(combine_neighbours, batches) if self._partial else batches:
            for batch in in_batches(readings):
                self.cells_given += len(batch.value)
                yield batch

    def labels(self) -> pl.DataFrame | None:
        """`sensor`, `timestamp` and `label` for each usable row of the files that have labels, in `batches`' order."""
        self.load()
        if not (parts := list(self._labels.read(list(self._sensors), ["label"]))):
            return None
        labels = concatenate(parts)
        return pl.DataFrame(
            {
                "sensor": pl.Series(labels.sensors, dtype=pl.String).gather(labels.sensor),
                "timestamp": pl.Series(labels.time).cast(pl.Datetime("us", "UTC")),
                "label": pl.Series(labels.value).fill_nan(0),
            }
        )

    def unmatched_tables(self) -> str | None:
        """A line on the settings' tables that match no sensor or channel in the files, if there are any."""
        self.load()
        return unmatched_notice(self._settings, self._sensors, self._channels)

    def check_drivers(self, known: Mapping[str, Iterable[str]] | None = None) -> None:
        """Refuse a driver that its sensor never sends, unless it is among the sensor's channels that are `known`."""
        if not has_drivers(settings := self._settings):
            return
        sensors, channels, pairs = self.sensors, list(self._channels), np.zeros(0, np.int64)
        for readings in self._readings.read(sensors, channels):
            cells = np.repeat(readings.sensor.astype(np.int64), np.diff(readings.start)) * len(channels)
            pairs = np.union1d(pairs, pl.Series(cells + readings.channel).unique())
        sent: dict[str, list[str]] = {}
        for pair in pairs.tolist():
            sent.setdefault(sensors[pair // len(channels)], []).append(channels[pair % len(channels)])
        for sensor, own in sent.items():
            names = dict.fromkeys([*own, *(known or {}).get(sensor, ()), *settings.for_sensor(sensor).derived])
            for fault in driver_faults(names, partial(settings.for_channel, sensor)):
                raise ConfigError(f"the sensor {quoted(sensor)}: {fault}")

    def _load(self, number: int, source: Source) -> None:
        zones, newest_first, naive = Zones(self._settings), None, False
        usable, rejected, examples = 0, Counter[str](), dict[str, str]()
        for rows in source.rows():
            if newest_first is None and len(rows.readings):
                newest_first = not self._as_arrived and is_newest_first(rows.readings.time)
            time = zones.by_row_order(rows.readings, rows.naive, bool(newest_first))
            naive |= bool(rows.naive.any())
            self.rows += len(rows.readings) + len(rows.rejected)
            rows = self._without_empty(replace(rows, readings=replace(rows.readings, time=time)))
            usable += len(rows.readings)
            for row, reason, detail in rows.rejected:
                rejected[reason] += 1
                examples.setdefault(reason, f"{source.name}: row {row}: {detail}")
            self._keep(rows, number, bool(newest_first))
            if not usable and rejected.total() - rejected["no_values"] > _HOPELESS:
                break
        # Rows without values are common. Where most others fail, the file is being misread.
        faults = rejected - Counter(no_values=rejected["no_values"])
        if not usable or faults.total() > usable + rejected["no_values"]:
            for reason, _ in (faults or rejected).most_common(1):
                raise InputError(f"{examples[reason]}, and most rows are like it; {advice(reason)}")
            raise InputError(f"{source.name}: it has no data rows")
        if naive:
            self.naive = True
            zone = self._settings.defaults.timezone
            note = f"times name no clear zone, and are read in the sensor's timezone ({zone} by default)"
            source.notes.append(Caution(note))
        self.rejected += rejected
        self.examples = examples | self.examples
        for note in dict.fromkeys(source.notes):
            self._note(note, source)

    def _note(self, note: str, source: Source | None = None) -> None:
        self.choices.append(f"{source.name}: {note}" if source else str(note))
        if source and len(self._sources) > 1 and not self.only and (own := one_sensor(source.sensor)) in note:
            note = note.replace(own, "the sensor is named after the file")  # so that like files share the note
        self.notes.setdefault(note, []).extend([source.name] if source else [])

    def _without_empty(self, rows: Rows) -> Rows:
        readings = rows.readings
        if not (empty := readings.start[1:] == readings.start[:-1]).any():
            return rows
        for sensor, time in zip(readings.sensor[empty].tolist(), readings.time[empty].tolist(), strict=True):
            first, last = self.empty_spans.get(name := readings.sensors[sensor], (time, time))
            self.empty_spans[name] = min(first, time), max(last, time)
        rejected = [(row, "no_values", meaning("no_values")) for row in rows.origin[empty].tolist()]
        return replace(rows.only(~empty), rejected=rows.rejected + rejected)

    def _keep(self, rows: Rows, source: int, newest_first: bool) -> None:
        """Store the rows under the recording's own numbering of sensors and channels."""
        sensor = renumber(rows.readings.sensors, rows.readings.sensor, self._sensors)
        channel = renumber(rows.readings.channels, rows.readings.channel, self._channels)
        rows = replace(rows, readings=replace(rows.readings, sensor=sensor, channel=channel))
        if self.only and not (wanted := sensor == self._sensors.get(self.only, -1)).all():
            self.rows -= int(np.count_nonzero(~wanted))
            rows = rows.only(wanted)
        self._partial |= rows.partial
        self.cells += len(rows.readings.value)
        self._readings.add(rows.readings, source, newest_first)
        if rows.labels is not None:
            labels = Readings.from_table([], rows.readings.sensor, rows.readings.time, ["label"], rows.labels)
            self._labels.add(labels, source, newest_first)


def _is_one_sensor(source: Source) -> bool:
    return any(one_sensor(source.sensor) in note for note in source.notes)
