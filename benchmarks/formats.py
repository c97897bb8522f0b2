"""Each payload, file format and frame, from bytes to readings, in CPU time beside the usual parsers."""

import argparse
import csv
import gzip
import json
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import polars as pl

from benchmarks.payloads import ISO, PAYLOADS, SCHEMA
from benchmarks.timing import cpu_seconds, show
from benchmarks.workload import fleet
from streamdetect.formats.frames import frame_readings
from streamdetect.formats.messages import MessageDecoder
from streamdetect.formats.recordings import Recording
from streamdetect.settings import Settings

SENSORS = 1_000
POLL = 5_000


def nanoseconds(work: Callable[[], object], rows: int) -> float:
    return cpu_seconds(work, repeats=3) / rows * 1e9


def compare(name: str, ours: float, peer_name: str, peer: float) -> None:
    show(name, f"{ours:,.0f} ns a reading", f"{peer / ours:.2f}x as fast as {peer_name}")


def as_lines(frame: pl.DataFrame) -> list[bytes]:
    return [f"plant,id={sensor} c0={a},c1={b} {at}000000000".encode() for sensor, at, a, b in frame.iter_rows()]


def payloads(frame: pl.DataFrame, folder: Path) -> None:
    def decode() -> None:
        size = max(1, POLL * len(messages) // len(frame))
        polls = (messages[first : first + size] for first in range(0, len(messages), size))
        decoded = (decoder.decode(poll, [None] * len(poll), [-1] * len(poll), "readings") for poll in polls)
        assert sum(len(each.readings) for each in decoded) == len(frame)

    def decode_as_usual() -> None:
        assert all(map(payload.read, messages))

    (folder / "schema.avsc").write_text(json.dumps(SCHEMA))
    for name, payload in PAYLOADS.items():
        section = {"avro_schema": folder / "schema.avsc"} if name == "Avro" else {}
        decoder = MessageDecoder(Settings.model_validate({"input": section}))
        messages = [value for _, value in payload.write(frame)]
        ours, peer = (nanoseconds(work, len(frame)) for work in (decode, decode_as_usual))
        compare(f"message: {name}", ours, "its usual decoder alone", peer)


def files(frame: pl.DataFrame, folder: Path) -> None:
    def read(path: Path) -> None:
        assert sum(map(len, Recording([path], Settings()).batches())) == len(frame)

    def read_with_csv() -> None:
        with path.open(newline="") as file:
            rows = csv.reader(file)
            next(rows)
            for _, _, a, b in rows:
                float(a), float(b)

    dated = frame.with_columns(ISO)
    european = frame.with_columns(pl.from_epoch("timestamp").dt.strftime("%d.%m.%Y %H:%M"))
    long = dated.unpivot(index=["sensor", "timestamp"]).sort("timestamp")
    writers = {
        "CSV": dated.write_csv,
        "CSV, epoch times": frame.write_csv,
        "CSV, one sensor after another": dated.sort("sensor", "timestamp").write_csv,
        "CSV, long": long.write_csv,
        "CSV, day first and decimal commas": partial(european.write_csv, separator=";", decimal_comma=True),
        "CSV, gzipped": lambda path: path.write_bytes(gzip.compress(dated.write_csv().encode(), 1)),
        "JSON Lines": dated.write_ndjson,
        "Parquet": frame.write_parquet,
        "line protocol": lambda path: path.write_bytes(b"\n".join(as_lines(frame))),
        "xlsx": dated.write_excel,
    }
    path = folder / "readings.xlsx"  # the workbook's writer insists on the suffix, and nothing else minds it
    dated.write_csv(path)
    peer = nanoseconds(read_with_csv, len(frame))
    for name, write in writers.items():
        write(path)
        compare(f"file: {name}", nanoseconds(partial(read, path), len(frame)), "csv alone", peer)


def frames(rows: int) -> None:
    for sensors in (1, 1_000, 100_000):
        frame = fleet(sensors, max(rows // sensors, 1))
        peer = nanoseconds(frame.rows, len(frame))
        for name, table in (("Polars", frame), ("pandas", frame.to_pandas())):
            ours = nanoseconds(partial(frame_readings, table, Settings()), len(frame))
            compare(f"frame: {name}, {sensors:,} sensors", ours, "listing its rows", peer)


def main(rows: int = 200_000) -> None:
    frame = fleet(SENSORS, rows // SENSORS, channels=2)
    with tempfile.TemporaryDirectory() as folder:
        payloads(fleet(SENSORS, rows // SENSORS), Path(folder))
        files(frame, Path(folder))
    frames(5 * rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=200_000)
    main(parser.parse_args().rows)
