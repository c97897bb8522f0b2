"""The scores of every channel, written as CSV or Parquet while the replay goes on."""

import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import polars as pl

if TYPE_CHECKING:
    from streamdetect.detector import Scores

Write = Callable[[pl.DataFrame], None]


@contextmanager
def writing_scores(file: BinaryIO, *, parquet: bool) -> Iterator[Callable[[Scores], None]]:
    """A function that takes each batch's scores. They are written on another core, one batch behind the detector."""
    with (_parquet if parquet else _csv)(file) as write, ThreadPoolExecutor(1) as writer:
        pending: list[Future[None]] = []

        def add(scores: Scores) -> None:
            while pending:
                pending.pop().result()
            pending.append(writer.submit(lambda: write(scores.table())))

        yield add
        for last in pending:
            last.result()


def spreadsheet_safe(frame: pl.DataFrame) -> pl.DataFrame:
    """A spreadsheet runs a cell that starts with one of these as a formula, unless an apostrophe comes first."""
    texts = pl.col(pl.String)
    return frame.with_columns(
        pl.when(texts.str.contains(r"^[=+\-@\t\r]")).then("'" + texts).otherwise(texts).name.keep()
    )


@contextmanager
def _csv(file: BinaryIO) -> Iterator[Write]:
    header = True

    def write(frame: pl.DataFrame) -> None:
        nonlocal header
        spreadsheet_safe(frame).write_csv(file, include_header=header, datetime_format="%Y-%m-%dT%H:%M:%S%.fZ")
        header = False

    yield write


@contextmanager
def _parquet(file: BinaryIO) -> Iterator[Write]:
    # Polars cannot append to Parquet, so the batches wait on disk.
    with tempfile.TemporaryDirectory() as folder:
        parts: list[Path] = []

        def write(frame: pl.DataFrame) -> None:
            parts.append(Path(folder, f"{len(parts)}.arrow"))
            frame.write_ipc(parts[-1], compression="lz4")

        yield write
        pl.scan_ipc(parts, glob=False).sink_parquet(file)
