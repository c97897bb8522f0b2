"""The input topic as a file that `replay` reads."""

import gzip
from collections import Counter
from collections.abc import Iterable
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import polars as pl

from streamdetect.errors import ConfigError, InputError, StreamdetectError
from streamdetect.files import replacing
from streamdetect.formats.messages import RegistryUnavailable, encode
from streamdetect.kafka.clients import Disconnected, Messages
from streamdetect.kafka.input.decoding import InputDecoder
from streamdetect.replay.scores import spreadsheet_safe
from streamdetect.settings import Settings


class Recorder:
    """Decodes as a worker does, so that a replay needs no `[input]` section and sees the same readings."""

    def __init__(self, path: Path, settings: Settings, *, following: bool = False) -> None:
        if not path.name.lower().endswith((".jsonl", ".ndjson", ".json", ".jsonl.gz", ".csv", ".parquet")):
            raise ConfigError(f"{path}: name the recording .jsonl, .jsonl.gz, .csv or .parquet")
        self._path, self._decoder, self._following = path, InputDecoder(settings), following
        self._outage: StreamdetectError | None = None
        self.readings = 0
        self.rejected: Counter[str] = Counter()

    def save(self, polls: Iterable[dict[int, Messages]]) -> None:
        """A recording that is `following` the topic has no end of its own, so an outage ends it and it is kept."""
        self._write(polls)
        if self._outage:
            raise StreamdetectError(f"{self._outage}; {self._path} has the {self.readings:,} readings until then")

    def _write(self, polls: Iterable[dict[int, Messages]]) -> None:
        suffix = self._path.suffix.lower()
        with replacing(self._path) as file:
            if suffix not in (".csv", ".parquet"):
                with gzip.open(file, "wb", 3) if suffix == ".gz" else nullcontext(file) as lines:
                    self._write_lines(polls, lines)
                return
            # A table must know its columns first, and a channel can appear in the very last message.
            with TemporaryDirectory() as folder:
                draft = Path(folder, "readings.jsonl")
                with draft.open("wb") as lines:
                    self._write_lines(polls, lines)
                table = pl.scan_ndjson(draft, infer_schema_length=None)
                if suffix == ".csv":
                    self._refuse_formulas(table)
                    table.sink_csv(file)
                else:
                    table.sink_parquet(file)

    def _refuse_formulas(self, table: pl.LazyFrame) -> None:
        """Escaping such a name would change it, and with it the replay."""
        sensors = table.select("sensor").unique().collect(engine="streaming").to_series()
        names = pl.DataFrame({"name": [*sensors, *table.collect_schema()]})
        if not spreadsheet_safe(names).equals(names):
            raise InputError(
                f"{self._path}: a spreadsheet would run one of the names as a formula; use .parquet or .jsonl"
            )

    def _write_lines(self, polls: Iterable[dict[int, Messages]], file: BinaryIO | gzip.GzipFile) -> None:
        try:
            for partition, messages in chain.from_iterable(poll.items() for poll in polls):
                batch = self._decoder.read(partition, messages)
                self.readings += len(batch.readings)
                self.rejected.update(letter.reason for letter in batch.dead_letters)
                file.write(b"".join(line + b"\n" for line in encode(batch.readings)))
        except (Disconnected, RegistryUnavailable) as outage:
            if not (self._following and self.readings):
                raise
            self._outage = outage
        if not self.readings:
            causes = "".join(f"; {count:,} rejected as {reason}" for reason, count in self.rejected.items())
            raise InputError(f"the topic gave no readings, so {self._path} was not written{causes}")
