"""Spreadsheets. Every cell is read as text, so that a sheet is read just as its CSV would be."""

import io
import re
import zipfile
import zlib
from xml.etree import ElementTree

import fastexcel
import polars as pl

from streamdetect.errors import InputError
from streamdetect.formats.reasons import listed, quoted
from streamdetect.formats.tables.header import SAMPLE_ROWS, Header, find_header
from streamdetect.formats.tables.table import Check, Table
from streamdetect.settings.input import InputSettings

_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})(\d{1,7})"[^>]*+(?<!/)>')
_MOST_EMPTY = 2**24


def workbook_table(content: bytes, settings: InputSettings, notes: list[str], check: Check) -> Table:
    try:
        book = fastexcel.read_excel(content)
        if settings.sheet and settings.sheet not in book.sheet_names:
            raise InputError(f"it has no sheet {quoted(settings.sheet)}, only {listed(book.sheet_names)}")
        names = [settings.sheet] if settings.sheet else book.sheet_names
        _refuse_stray_cells(content, names)
        sheets = {name: _cells(book, name) for name in names}
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, ElementTree.ParseError, KeyError) as error:
        raise InputError(f"it is not a readable workbook: {str(error).splitlines()[0]}") from None
    found, faults = {}, []
    for name, cells in sheets.items():
        try:
            header, frame = _table_in(cells, settings)
            if len(sheets) > 1:
                check(frame, settings)
            found[name] = header, frame
        except InputError as fault:
            faults.append((-len(cells), f"sheet {quoted(name)}: {fault}"))
    if not found:
        raise InputError(min(faults)[1] if faults else "it has no sheets")
    if len(found) > 1:
        raise InputError(f"the sheets {listed(list(found))} all hold readings; choose one with sheet under [input]")
    [(name, (header, frame))] = found.items()
    notes.append(f"the readings are on the sheet {quoted(name)}")
    return Table(iter([frame]), header.first_data_row + 1, spreadsheet=True)


def _refuse_stray_cells(content: bytes, names: list[str]) -> None:
    """The library makes room for every cell up to the farthest, and aborts the process where there is none."""
    if not zipfile.is_zipfile(file := io.BytesIO(content)) or "xl/workbook.xml" not in zipfile.ZipFile(file).namelist():
        return
    archive = zipfile.ZipFile(file)
    book, links = (ElementTree.XML(archive.read(f"xl/{name}")) for name in ("workbook.xml", "_rels/workbook.xml.rels"))
    parts = {link.get("Id"): link.attrib["Target"].removeprefix("/").removeprefix("xl/") for link in links}
    for sheet in (each for each in book.iterfind(".//{*}sheet") if each.get("name") in names):
        link = next((value for key, value in sheet.items() if key.endswith("}id")), None)
        lowest, widest, filled = (0, b""), (0, b""), 0
        with archive.open(f"xl/{parts[link]}") as part:
            last = b""
            while block := part.read(2**22):
                cells = _FILLED_CELL.findall(last + block)
                last, filled = block[-200:], filled + len(cells)
                for letters, row in dict(cells).items():  # the last cell of each column
                    column = sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1]))
                    lowest, widest = max(lowest, (int(row), letters + row)), max(widest, (column, letters + row))
        if lowest[0] * widest[0] > _MOST_EMPTY + 20 * filled:
            far = " and ".join(sorted({lowest[1].decode(), widest[1].decode()}))
            raise InputError(
                f"sheet {quoted(sheet.get('name'))} reaches to cell {far}, far outside its table; clear it"
            )


def _cells(book: fastexcel.ExcelReader, name: str) -> pl.DataFrame:
    """The library's text for a number has only nine decimals, so the numbers are read too."""
    texts = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
    numbers = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float").to_polars()
    return pl.DataFrame(
        number.cast(pl.String).zip_with((text.cast(pl.Float64, strict=False) != number).fill_null(False), text)
        for text, number in zip(texts.cast(pl.String), numbers, strict=True)
    )


def _table_in(cells: pl.DataFrame, settings: InputSettings) -> tuple[Header, pl.DataFrame]:
    # A time of day alone comes with a spreadsheet's day zero before it.
    cells = cells.select(pl.all().str.replace(r"^(1899-12-3[01]|1904-01-01) ", ""))
    header = find_header(cells.head(SAMPLE_ROWS).fill_null("").rows(), settings)
    frame = pl.DataFrame(dict(zip(header.names, cells.slice(header.first_data_row), strict=False)))
    return header, frame
