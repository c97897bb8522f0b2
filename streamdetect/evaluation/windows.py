"""A file of labelled time windows, each with a start, an end and perhaps a sensor. It is read as a recording is."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamdetect.errors import InputError
from streamdetect.formats import fields
from streamdetect.formats.lines import messages_in
from streamdetect.formats.payloads.documents import parse_json
from streamdetect.formats.reasons import listed, quoted
from streamdetect.formats.sources import Documents, Source
from streamdetect.formats.tables import contents
from streamdetect.formats.tables.stamps import TimeReader, joined
from streamdetect.formats.tables.table import OVERFLOW, Table
from streamdetect.formats.times import DAY, UNREADABLE, read_times, spelling
from streamdetect.formats.unfolding import text_frame
from streamdetect.formats.zones import Zones, input_settings
from streamdetect.readings import Readings
from streamdetect.settings import Settings
from streamdetect.settings.input import InputSettings

_SENSOR = "\0sensor"  # a column that no file has


def read_windows(path: Path, sensors: list[str], settings: Settings) -> pl.DataFrame:
    """`sensor`, `start` and `end`, inclusive and in microseconds. A window that names no sensor is for all of them."""
    section = input_settings(settings)
    # Where the recording keeps its table says nothing about this file.
    layout = InputSettings.model_construct(time=tuple(f"{word}*" for word in fields.START), encoding=section.encoding)
    with Source(str(path), layout, None, None).opened(lambda sheet, _: _column(sheet, fields.END)) as found:
        frame, spreadsheet = (_from_json(found), False) if isinstance(found, Documents) else _from_tables(found)
        frame = _by_sensor(frame, sensors)
        start, end = (_column(frame, words) for words in (fields.START, fields.END))
        reader = _reader(pl.concat([start, end]), section, spreadsheet)
        # A spreadsheet writes a date as its midnight.
        dates = spreadsheet and all(map(contents.is_date_alone, (start, end)))
        whole_days = np.array([dates or _is_date(each, reader.settings.time_format) for each in end])
        first = _times(frame[_SENSOR], start, 0, reader, settings)
        last = _times(frame[_SENSOR], end, whole_days * (DAY - 1), reader, settings)
        for row in np.flatnonzero(last < first).tolist():
            raise InputError(f"the window that starts at {quoted(start[row])} ends before that")
    return pl.DataFrame({"sensor": frame[_SENSOR], "start": first, "end": last})


def _from_json(found: Documents) -> pl.DataFrame:
    documents = [parse_json(message) for _, messages in messages_in(*found) for message in messages]
    with suppress(msgspec.ValidationError):
        by_sensor = msgspec.convert(documents, list[dict[str, list[tuple[Any, Any]]]])
        pairs = ((name, pair) for each in by_sensor for name, own in each.items() for pair in own)
        documents = [{"sensor": name, "start": start, "end": end} for name, (start, end) in pairs]
    if any(type(each) is not dict for each in documents):
        raise InputError("each window must be an object with a start and an end")
    return text_frame(documents, list(dict.fromkeys(name for each in documents for name in each)))


def _from_tables(found: Iterable[Table]) -> tuple[pl.DataFrame, bool]:
    """The rows that are neither blank, comments nor the header again, and whether they are a spreadsheet's."""
    table = next(iter(found))
    if not (frames := [frame.drop(OVERFLOW, strict=False) for frame in table.frames]):
        return pl.DataFrame(), False
    frame = pl.concat(frames).select((~pl.selectors.nested()).cast(pl.String).str.strip_chars().replace("", None))
    is_header = pl.all_horizontal(pl.col(name).is_null() | (pl.col(name) == name) for name in frame.columns)
    return frame.filter(~is_header & ~pl.nth(0).str.contains("^(# |```)").fill_null(False)), table.spreadsheet


def _by_sensor(frame: pl.DataFrame, sensors: list[str]) -> pl.DataFrame:
    """A row for each window and sensor. One that is named after its file can be given as that file's path."""
    if frame.is_empty():
        raise InputError("it holds no windows")
    columns, known = fields.usual(frame.columns, fields.SENSOR + fields.MAYBE_SENSOR), set(sensors)
    owners = []
    for name in (fields.tidy(each or "") for each in (frame[columns[0]] if columns else [""] * len(frame))):
        stem = Path(name.removesuffix(".gz")).stem
        owners.append([stem if name not in known and stem in known else name] if name else sensors)
    return frame.with_columns(pl.Series(_SENSOR, owners)).explode(_SENSOR)


def _column(frame: pl.DataFrame, words: tuple[str, ...]) -> pl.Series:
    """The starts or the ends, which may be a date and a time of day."""
    names = sorted(fields.with_word(frame.columns, words), key=lambda name: len(fields.words(name)))
    clocks = [name for name in names if contents.is_time_of_day(frame[name])]
    if not names or (clocks == names and not (names := fields.usual(frame.columns, fields.DATE))):
        own = [name for name in frame.columns if name != _SENSOR]
        raise InputError(f"it must name the columns start and end, and has {listed(own)}")
    date = frame[next(name for name in names if name not in clocks)]
    return joined([date, frame[clocks[0]]]) if clocks and contents.is_date_alone(date) else date


def _reader(times: pl.Series, section: InputSettings, spreadsheet: bool) -> TimeReader:
    """The recording's own spelling of times need not be this file's."""
    if (read_times(times.to_list(), section)[0] == UNREADABLE).all():
        section = InputSettings.model_construct(local_zones=section.local_zones, date_order=section.date_order)
    reader = TimeReader(section, [])
    reader.survey_numbers(times, spreadsheet)
    if not reader.settled_by(times):
        raise reader.doubt()
    return reader


def _is_date(text: str | None, time_format: str | None) -> bool:
    if time_format and not re.search("%[HIXc]", time_format):
        with suppress(ValueError, re.error):
            return bool(datetime.strptime(text or "", time_format))
    return bool((parts := spelling(text or "")) and not parts["H"])


def _times(
    sensors: pl.Series, column: pl.Series, later: Any, reader: TimeReader, settings: Settings
) -> NDArray[np.int64]:
    times, naive = reader.read(column)
    if (unread := times == UNREADABLE).any():
        plain = read_times(column.to_list(), reader.settings.model_copy(update={"time_format": None}))
        times, naive = np.where(unread, plain[0], times), np.where(unread, plain[1], naive)
    for row in np.flatnonzero(times == UNREADABLE).tolist():
        raise InputError(f"{quoted(column[row] or '')} cannot be read as a time; write it as 2026-03-01T12:00:00Z")
    moments = Readings.from_table(sensors.to_list(), np.arange(len(times)), times + later, [], [])
    return Zones(settings).by_arrival(moments, naive, np.zeros_like)
