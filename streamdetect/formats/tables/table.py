"""A table, whatever file it came from: frames of a bounded size, under one header."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import polars as pl

from streamdetect.errors import InputError
from streamdetect.settings.input import InputSettings

# Holds whatever a row of text has beyond its header's last column.
OVERFLOW = "\0overflow"
# Raises InputError for a sheet that is not the one wanted.
Check = Callable[[pl.DataFrame, InputSettings], object]


@dataclass(frozen=True, slots=True)
class Table:
    frames: Iterator[pl.DataFrame]
    first_row: int = 1  # the number that an editor shows for the first frame's first row
    spreadsheet: bool = False


@dataclass(slots=True)
class Layout:
    """What each of a table's columns is for."""

    settings: InputSettings
    time: list[str]
    fraction: tuple[str, int] | None = None  # a column that adds part of a second, and its units in a second
    sensor: list[str] = field(default_factory=list)
    channel: str | None = None  # in a long table, the column that names each row's channel
    value: str | None = None
    label: str | None = None
    ignored: list[str] = field(default_factory=list)  # numbers that measure nothing
    channels: dict[str, str] = field(default_factory=dict)  # by name, the columns that are channels if numeric

    @property
    def key(self) -> list[str]:
        """The columns that say which series a row belongs to."""
        return [*self.sensor, *filter(None, [self.channel])]


def parquet_table(source: pl.LazyFrame) -> Table:
    def frames() -> Iterator[pl.DataFrame]:
        try:
            rows = max(1_000, 500_000 // max(len(source.collect_schema()), 1))
            yield from map(flat, source.collect_batches(chunk_size=rows))
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise InputError(f"it is not readable Parquet: {str(error).splitlines()[0]}") from None

    return Table(frames())


def flat(frame: pl.DataFrame) -> pl.DataFrame:
    """Nested columns under their dotted paths."""
    while nested := [name for name, kind in frame.schema.items() if isinstance(kind, pl.Struct)]:
        frame = frame.unnest(nested, separator=".")
    return frame
