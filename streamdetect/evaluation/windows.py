"""A file of labelled time windows: CSV or JSON, each with a start, an end and perhaps a sensor."""

import csv
import io
import re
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
from streamdetect.formats.reasons import quoted
from streamdetect.formats.sources import encoding_of
from streamdetect.formats.tables.delimited import sniff
from streamdetect.formats.times import DAY, UNREADABLE, read_times, spelling
from streamdetect.formats.zones import Zones
from streamdetect.readings import Readings
from streamdetect.settings import Settings

_START = ("start", "starttime", "started", "begin", "from")
_END = ("end", "endtime", "ended", "stop", "to", "until")
_JSON = list[dict[str, Any]] | dict[str, list[tuple[Any, Any]]]


def read_windows(path: Path, sensors: list[str], settings: Settings) -> pl.DataFrame:
    """`sensor`, `start` and `end`, inclusive and in microseconds. A window that names no sensor is for all of them."""
    try:
        known = set(sensors)
        windows = [
            (sensor, start, end)
            for named, start, end in _entries(_text(path.read_bytes(), settings.input.encoding))
            for sensor in ([_sensor(named, known)] if named else sensors)
        ]
        if not windows:
            raise InputError("it holds no windows")
        names, starts, ends = zip(*windows, strict=True)
        whole_days = np.array([_is_date(end, settings.input.time_format) for end in ends])
        first, last = _times(names, starts, 0, settings), _times(names, ends, whole_days * (DAY - 1), settings)
        if len(backwards := np.flatnonzero(last < first)):
            raise InputError(f"the window that starts at {quoted(str(starts[backwards[0]]))} ends before that")
    except (OSError, UnicodeError, csv.Error, msgspec.DecodeError, InputError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
    return pl.DataFrame({"sensor": names, "start": first, "end": last})


def _text(data: bytes, given: str | None) -> str:
    """The recording's encoding need not be this file's, so it only takes the place of a guess at a code page."""
    found = encoding_of(data) or "cp1252"
    return data.decode(given if given and found == "cp1252" else found)


def _entries(text: str) -> list[tuple[Any, Any, Any]]:
    text = text.removeprefix("\ufeff").strip()
    rows: _JSON
    if text.startswith(("[", "{")):
        rows = msgspec.json.decode(text, type=_JSON)
        if isinstance(rows, dict):
            return [(sensor, start, end) for sensor, own in rows.items() for start, end in own]
    else:
        lines = list(io.StringIO(text, newline=None))
        table = csv.DictReader(lines, delimiter=sniff(lines, "".join(lines[:1])), skipinitialspace=True, restkey="")
        rows = [row for row in table if any(row.values())]
    names = {name for row in rows for name in row}
    sensor, start, end = (fields.usual(names, usual) for usual in (fields.SENSOR + fields.MAYBE_SENSOR, _START, _END))
    if rows and not (start and end):
        raise InputError("its first line must name the columns start and end, and sensor if there are several")
    return [(row.get(sensor[0]) if sensor else None, row.get(start[0]), row.get(end[0])) for row in rows]


def _sensor(named: Any, known: set[str]) -> str:
    """A sensor that is named after its file can be given as that file's path."""
    name = fields.tidy(str(named))
    return name if name in known or (stem := Path(name.removesuffix(".gz")).stem) not in known else stem


def _is_date(spelled: Any, time_format: str | None) -> bool:
    text = str(spelled).strip()
    if time_format and not re.search("%[HIXc]", time_format):
        with suppress(ValueError, re.error):
            return bool(datetime.strptime(text, time_format))
    return bool((parts := spelling(text)) and not parts["H"])


def _times(sensors: Any, spelled: Any, later: Any, settings: Settings) -> NDArray[np.int64]:
    times, naive = read_times(spelled, settings.input)
    if (unread := times == UNREADABLE).any():  # the recording's own format need not be this file's
        plain = read_times(spelled, settings.input.model_copy(update={"time_format": None}))
        times, naive = np.where(unread, plain[0], times), np.where(unread, plain[1], naive)
    if len(bad := np.flatnonzero(times == UNREADABLE)):
        raise InputError(
            f"{quoted(str(spelled[bad[0]] or ''))} cannot be read as a time; write it as 2026-03-01T12:00:00Z, "
            "or give the order of day and month with --set input.date_order=dmy"
        )
    moments = Readings.from_table(sensors, np.arange(len(times)), times + later, [], [])
    return Zones(settings).by_arrival(moments, naive, np.zeros_like)
