"""The frames of one table become rows of readings."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamdetect.errors import InputError
from streamdetect.formats import fields
from streamdetect.formats.ahead import ahead
from streamdetect.formats.numbers import label_of
from streamdetect.formats.reasons import Caution, Rejection, advice, listed, meaning, one_sensor, quoted
from streamdetect.formats.rows import Rows, without_missing
from streamdetect.formats.tables.bookkeeping import ignoring
from streamdetect.formats.tables.layout import find_layout
from streamdetect.formats.tables.numbers import NumberReader
from streamdetect.formats.tables.series import SeriesWatch
from streamdetect.formats.tables.stamps import TimeReader, joined
from streamdetect.formats.tables.table import OVERFLOW, Layout, Table
from streamdetect.formats.times import SECOND, UNREADABLE
from streamdetect.readings import MAX_CHANNELS, MAX_NAME_LENGTH, Readings
from streamdetect.settings.input import InputSettings


def read_table(
    table: Table, settings: InputSettings, sensor: str, label: str | None, notes: list[str]
) -> Iterator[Rows]:
    """A whole table's rows, numbered as an editor shows them. `sensor` is the name to use if no column has one."""
    frames = (frame for frame in ahead(table.frames) if len(frame))
    if (first := next(frames, None)) is None:
        return
    layout = find_layout(first, settings, notes, label=label)
    reader = TableReader(layout, sensor, notes)
    reader.times.survey_numbers(reader.time_column(first), table.spreadsheet)
    # Frames wait here only until a date shows whether the day or the month comes first.
    waiting = [first]
    while not reader.times.settled_by(reader.time_column(waiting[-1])):
        if (frame := next(frames, None)) is None:
            raise reader.times.doubt()
        waiting.append(frame)
    watch = SeriesWatch(layout, first)
    del first
    row = table.first_row
    for frame in chain((waiting.pop(0) for _ in range(len(waiting))), frames):
        watch.check(frame)
        yield reader.read(frame, row)
        row += len(frame)
    notes += reader.describe()


class TableReader:
    def __init__(self, layout: Layout, sensor: str, notes: list[str]) -> None:
        self._layout, self._sensor = layout, sensor
        self.times = TimeReader(layout.settings, notes)
        sole = layout.value if layout.channel or list(layout.channels.values()) == [layout.value] else None
        self._numbers = NumberReader(layout.settings.decimal, [sole] if sole else [])

    def time_column(self, frame: pl.DataFrame) -> pl.Series:
        return joined([frame[name] for name in self._layout.time])

    def read(self, frame: pl.DataFrame, first_row: int) -> Rows:
        """The rows that have a sensor and a time, whether or not they have values."""
        layout = self._layout
        stamps = self.time_column(frame)
        time, naive = self.times.read(stamps)
        if layout.fraction:
            name, units = layout.fraction
            part = frame[name].cast(pl.Int64, strict=False).fill_null(0).to_numpy() % units * SECOND // units
            time = np.where((time != UNREADABLE) & (time % SECOND == 0), time + part, time)
        sensors, sensor = (
            _names(frame, layout.sensor) if layout.sensor else ([self._sensor], np.zeros(len(frame), np.int32))
        )
        faults = {"bad_time": time == UNREADABLE} | _name_faults(sensors, sensor, "no_sensor")
        if OVERFLOW in frame.columns and frame[OVERFLOW].null_count() < len(frame):
            faults = {"extra_fields": _has_text(frame[OVERFLOW]).to_numpy()} | faults
        pairs, pair = _names(frame, [layout.channel]) if layout.channel else ([], sensor)
        for reason, rows in _name_faults(pairs, pair, "no_channel").items():
            faults[reason] = faults.get(reason, False) | rows

        origin, rejected = np.arange(len(frame)) + first_row, []
        if (faulty := np.logical_or.reduce(list(faults.values()))).any():
            rejected = self._rejections(frame, stamps, faults, faulty, first_row)
            frame = frame.filter(good := ~faulty)
            time, naive, sensor, pair, origin = (each[good] for each in (time, naive, sensor, pair, origin))

        numbers = self._numbers.read([frame[name] for name in dict.fromkeys(layout.channels.values())])
        channels = [name for name, column in layout.channels.items() if column in numbers]
        values = [numbers[layout.channels[name]] for name in channels]
        table = values[0] if len(values) == 1 else np.stack(values, axis=1) if values else ()
        readings = Readings.from_table(sensors, sensor, time, channels, table)
        if layout.channel:
            # The value takes the pair's name as its channel, and any other number is a channel under that name.
            suffixes = ["" if layout.channels[name] == layout.value else f".{name}" for name in channels]
            channel = np.repeat(pair, len(channels)) * len(channels) + readings.channel
            readings = replace(readings, channels=[name + end for name in pairs for end in suffixes], channel=channel)
        readings = without_missing(readings)
        if len(channels) > MAX_CHANNELS and (widest := np.diff(readings.start).max(initial=0)) > MAX_CHANNELS:
            raise InputError(f"a row has {widest:,} values; {advice('too_many_channels')}")
        labels = _labels(frame[layout.label]) if layout.label else None
        return Rows(readings, naive, origin, rejected, labels, partial=bool(layout.channel))

    def describe(self) -> list[str]:
        """Sentences on what was chosen, once the table has been read."""
        layout, numbers = self._layout, self._numbers
        used = [name for name, column in layout.channels.items() if column in numbers.numeric]
        unused = [column for column in layout.channels.values() if column not in numbers.numeric]
        sensor = f"the sensor is in {listed(layout.sensor)}" if layout.sensor else one_sensor(self._sensor)
        channels = f"the channels are {listed(used)}" if used else "no column holds numbers"
        if layout.channel:
            channels = f"channels are named in {quoted(layout.channel)}, with their numbers in {listed(used)}"
        time = [*layout.time, *(layout.fraction or ())[:1]]
        notes = [f"the time is in {listed(time)}; {sensor}; {channels}"]
        if layout.label:
            notes.append(f"{quoted(layout.label)} holds labels, and is not a channel")
        if ignored := [name for name in layout.ignored if not name.startswith("column ") and name not in time]:
            notes.append(ignoring(ignored))
        if unused := [name for name in unused if not name.startswith("column ")]:
            notes.append(Caution(f"left out for holding no numbers: {listed(unused)}"))
        if "," in numbers.marks.values():
            notes.append("numbers have a decimal comma")
        if numbers.units:
            notes.append(
                f"units are taken off, leaving {listed([' in '.join(each) for each in numbers.units.items()])}"
            )
        for name, count in numbers.unread.most_common(5):
            example = quoted(numbers.examples[name])
            notes.append(
                Caution(
                    f"{quoted(name)} is read as missing where it is not a number, as in {example} ({count:,} in all)"
                )
            )
        return notes

    def _rejections(
        self,
        frame: pl.DataFrame,
        stamps: pl.Series,
        faults: dict[str, NDArray[np.bool_]],
        faulty: NDArray[np.bool_],
        first_row: int,
    ) -> list[Rejection]:
        """Why each faulty row is rejected. Blank lines, comments and repeats of the header are not rows at all."""
        rows = np.flatnonzero(faulty)
        cells = frame[rows].select(pl.col(pl.String))
        is_row = np.ones(len(rows), bool)
        if cells.width == frame.width:
            is_row &= np.logical_or.reduce([_has_text(column).to_numpy() for column in cells])
            is_row &= (
                ~cells.to_series().str.contains("^(#|```)").fill_null(False).to_numpy() | ~faults["bad_time"][rows]
            )
            for place in _headers(cells, rows, self._layout.time[0]):
                again = [" ".join((cell or "").split()) for cell in cells.row(place)]
                if any(cell and not name.startswith(cell) for cell, name in zip(again, frame.columns, strict=True)):
                    raise InputError(
                        f"row {rows[place] + first_row} starts a table with other columns; give it its own file"
                    )
                is_row[place] = False
        rejected = []
        for row in rows[is_row].tolist():
            reason = next(reason for reason, where in faults.items() if where[row])
            if reason == "bad_time" and stamps[row] is None:
                reason = "no_time"
            rejected.append((row + first_row, reason, meaning(reason, stamps[row] if reason == "bad_time" else None)))
        return rejected


def _headers(cells: pl.DataFrame, rows: NDArray[np.intp], time: str) -> list[int]:
    """Of these faulty `rows`, those that name the time again, or name it otherwise above words and no numbers."""
    text = pl.all().str.replace_all(r"\s+", " ").str.strip_chars()
    wordy = ~pl.any_horizontal(text.str.contains(r"^[-+]?[.,]?\d")).fill_null(False) & (
        pl.sum_horizontal(text != "") > 1
    )
    wordy &= ~pl.nth(0).str.starts_with("#").fill_null(False)
    marks = cells.select(same=pl.any_horizontal(text == time).fill_null(False), wordy=wordy)
    found: list[int] = []
    for place in marks.select(pl.arg_where(pl.any_horizontal(pl.all()))).to_series():
        name, units = cells[time][place] or "", found and rows[found[-1]] == rows[place] - 1
        alike = fields.speaks_of_time(name) and set(fields.words(name)) & set(fields.words(time))
        if marks["same"][place] or (not units and (alike or fields.usual([name], fields.TIME))):
            found.append(place)
    return found


def _has_text(column: pl.Series) -> pl.Series:
    return column.str.contains(r"\S").fill_null(False)


def _names(frame: pl.DataFrame, columns: list[str]) -> tuple[list[str], NDArray[np.int32]]:
    """The different names in the joined columns, and each row's place among them."""
    parts = []
    for column in (frame[name] for name in columns):
        if column.dtype.is_float():  # pandas makes 7.0 of the number 7 in a column with gaps
            column = column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
        parts.append(column.cast(pl.String))
    names = parts[0]
    if len(parts) > 1:
        parts = [part.str.strip_chars().replace("", None) for part in parts]
        names = pl.select(pl.concat_str(parts, separator=fields.JOINER, ignore_nulls=True)).to_series()
    names = names.fill_null("") if names.has_nulls() else names
    codes = names.cast(pl.Categorical(pl.Categories.random())).to_physical().to_numpy().view(np.int32)
    examples = np.zeros(codes.max(initial=-1) + 1, np.int64)  # Polars lists its categories far more slowly
    examples[codes] = np.arange(len(codes))
    return fields.tidy_all(names[examples].to_list()), codes


def _name_faults(names: list[str], codes: NDArray[np.int32], empty: str) -> dict[str, NDArray[np.bool_]]:
    if all(names) and max(map(len, names), default=0) <= MAX_NAME_LENGTH:
        return {}
    lengths = np.array(list(map(len, names)))[codes]
    return {empty: lengths == 0, "long_name": lengths > MAX_NAME_LENGTH}


def _labels(column: pl.Series) -> NDArray[np.float64]:
    names, codes = _names(column.to_frame(), [column.name])
    return np.array(list(map(label_of, names)), np.float64)[codes]
