"""CSV and its kin. Polars splits the fields, a block of lines at a time."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain, groupby, islice
from operator import itemgetter

import polars as pl

from streamdetect.errors import InputError
from streamdetect.formats import fields
from streamdetect.formats.reasons import quoted
from streamdetect.formats.tables.header import SAMPLE_ROWS, find_header
from streamdetect.formats.tables.table import OVERFLOW, Table
from streamdetect.settings.input import InputSettings

# A comma comes last because it is also a decimal mark.
_SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas"}
_INFLUX_HEADER = b",result,table,"
_COMMENTS = re.compile(rb"(?:#.*\n)*+")


def delimited_tables(blocks: Iterator[bytes], settings: InputSettings, notes: list[str]) -> Iterator[Table]:
    """The table in blocks of whole lines of UTF-8. InfluxDB starts another whenever the columns change."""
    head = next(blocks, b"")
    preamble = b"" if settings.header_row else head[: next(_COMMENTS.finditer(head)).end()]
    if head.startswith(_INFLUX_HEADER, len(preamble)):
        for above, pieces in groupby(_influx_pieces(chain([head], blocks)), itemgetter(0)):
            yield _table(map(itemgetter(1), pieces), above, settings, [])
        return
    # A long preamble would leave no room in the sample for the table. Its last lines may be the header.
    skipped = preamble.splitlines(keepends=True)[:-20]
    yield _table(chain([head[sum(map(len, skipped)) :]], blocks), len(skipped), settings, notes)


def _influx_pieces(blocks: Iterator[bytes]) -> Iterator[tuple[int, bytes]]:
    """The text in pieces, each with the number of lines above its table's header."""
    above, lines = None, 0
    for block in blocks:
        for place, piece in enumerate(block.split(_INFLUX_HEADER)):
            if place:
                above, piece = lines, _INFLUX_HEADER + piece
            lines += piece.count(b"\n")
            if above is not None and piece:
                yield above, piece


def _table(blocks: Iterator[bytes], skipped: int, settings: InputSettings, notes: list[str]) -> Table:
    head = next(blocks, b"")
    lines = [line.decode() for line in islice(io.BytesIO(head), 2 * SAMPLE_ROWS)]
    separator = settings.separator or _sniff(lines)
    if separator != ",":
        notes.append(f"fields are separated by {_SEPARATORS.get(separator, quoted(separator))}")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        sample = [(row, reader.line_num) for row in islice(reader, SAMPLE_ROWS)]
    except csv.Error as error:
        raise InputError(f"line {reader.line_num} is not CSV: {error}") from None
    header = find_header([row for row, _ in sample], settings)
    if header.row:
        notes.append(f"the column names are in row {skipped + header.row + 1}")
    above = sample[header.first_data_row - 1][1] if header.first_data_row else 0
    body = chain([head[len("".join(lines[:above]).encode()) :]], blocks)
    return Table(_frames(body, separator, header.names, skipped + above), skipped + header.first_data_row + 1)


def _sniff(lines: list[str]) -> str:
    # Lines from the body: titles above it and totals below it are not split like the rest.
    body = [line[:1_000] for line in lines if any(map(str.isdigit, line))]
    # A mark that every sensor's name holds is no separator, and the header shows as much.
    headers = "".join(line for line in lines[:50] if _may_be_header(line))
    marks = "".join(mark for mark in _SEPARATORS if mark in headers or not headers)
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    try:
        return sniffer.sniff("".join(body[len(body) // 2 :][:10]), marks).delimiter
    except csv.Error:
        return marks[0] if headers and marks else ","


def _may_be_header(line: str) -> bool:
    names = re.split(r'[\t;|,"]', line)
    if fields.usual((name for name in names if not name[:1].isdigit()), fields.TIME):
        return True
    timely = (len(names) > 2 and any(map(fields.speaks_of_time, names))) or (
        len(names) > 1 and fields.with_word(names, fields.START)
    )
    return bool(timely) and not any(map(str.isdigit, line))


def _frames(blocks: Iterator[bytes], separator: str, names: list[str], line: int) -> Iterator[pl.DataFrame]:
    schema = dict.fromkeys([*names, OVERFLOW], pl.String)
    for block in _whole_rows(blocks):
        if block:
            frame = _split(block, separator, schema, line)
            line += len(frame)
            yield frame


def _whole_rows(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """Blocks that do not end inside a quoted field that spans lines."""
    rest = b""
    for block in blocks:
        block = rest + block
        end, quotes = len(block), block.count(b'"') if b'"' in block else 0
        while quotes % 2:
            start = block.rfind(b"\n", 0, block.rfind(b'"', 0, end)) + 1
            end, quotes = start, quotes - block.count(b'"', start, end)
        end = end or len(block)  # a stray quote must not hold up the whole file
        yield block[:end]
        rest = block[end:]
    yield rest


def _split(block: bytes, separator: str, schema: dict[str, type[pl.String]], line: int) -> pl.DataFrame:
    padded = separator == " " or (b'"' in block and f'{separator} "'.encode() in block)
    if not padded:
        try:
            return pl.read_csv(
                block,
                has_header=False,
                separator=separator,
                schema=schema,
                missing_columns="insert",
                extra_columns="ignore",
                truncate_ragged_lines=True,
                raise_if_empty=False,
            )
        except pl.exceptions.PolarsError:
            pass
    # Python's reader is slower, but takes a space before a quote and a quote inside a field, and says where it stopped.
    reader = csv.reader(io.StringIO(block.decode()), delimiter=separator, skipinitialspace=True, strict=True)
    rows: list[list[str | None]] = []
    try:
        for row in reader:
            rows.append([cell or None for cell in row[: len(schema)]] + [None] * (len(schema) - len(row)))
    except csv.Error as error:
        raise InputError(f"the quotes in row {line + len(rows) + 1} do not pair up ({error})") from None
    return pl.DataFrame(rows, schema, orient="row")
