"""The input topic as a file that `replay` reads."""

import gzip
from collections import Counter
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import polars as pl

from streamdetect.errors import ConfigError, InputError
from streamdetect.files import replacing
from streamdetect.formats.messages import encode
from streamdetect.kafka.clients import Messages
from streamdetect.kafka.intake import Intake
from streamdetect.settings import Settings


class Recorder:
    """Decodes as a worker does, so that a replay needs no `[input]` section and sees the same readings."""

    def __init__(self, path: Path, settings: Settings) -> None:
        if not path.name.lower().endswith((".jsonl", ".ndjson", ".json", ".jsonl.gz", ".csv", ".parquet")):
            raise ConfigError(f"{path}: name the recording .jsonl, .jsonl.gz, .csv or .parquet")
        self._path, self._intake = path, Intake(settings)
        self.readings = 0
        self.rejected: Counter[str] = Counter()

    def save(self, polls: Iterable[tuple[int, Messages]]) -> None:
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
                table.sink_csv(file) if suffix == ".csv" else table.sink_parquet(file)

    def _write_lines(self, polls: Iterable[tuple[int, Messages]], file: BinaryIO | gzip.GzipFile) -> None:
        for partition, messages in polls:
            batch = self._intake.read(partition, messages)
            self.readings += len(batch.readings)
            self.rejected.update(letter.reason for letter in batch.dead_letters)
            file.write(b"".join(line + b"\n" for line in encode(batch.readings)))
        if not self.readings:
            causes = "".join(f"; {count:,} rejected as {reason}" for reason, count in self.rejected.items())
            raise InputError(f"the topic gave no readings, so {self._path} was not written{causes}")
