"""Spreadsheets. Every cell is read as text, so that a sheet is read just as its CSV would be."""

import fastexcel
import polars as pl

from streamdetect.errors import InputError
from streamdetect.formats.reasons import listed, quoted
from streamdetect.formats.tables.contents import is_number
from streamdetect.formats.tables.header import SAMPLE_ROWS, Header, find_header
from streamdetect.formats.tables.layout import find_layout
from streamdetect.formats.tables.table import Table
from streamdetect.settings.input import InputSettings


def workbook_table(content: bytes, settings: InputSettings, notes: list[str]) -> Table:
    try:
        book = fastexcel.read_excel(content)
        if settings.sheet and settings.sheet not in book.sheet_names:
            raise InputError(f"it has no sheet {quoted(settings.sheet)}, only {listed(book.sheet_names)}")
        sheets = {
            name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for name in ([settings.sheet] if settings.sheet else book.sheet_names)
        }
    except fastexcel.FastExcelError as error:
        raise InputError(f"it is not a readable workbook: {str(error).splitlines()[0]}") from None
    found, faults = {}, []
    for name, cells in sheets.items():
        try:
            found[name] = _table_in(cells, settings, choosing=len(sheets) > 1)
        except InputError as fault:
            faults.append((-len(cells), f"sheet {quoted(name)}: {fault}"))
    if not found:
        raise InputError(min(faults)[1] if faults else "it has no sheets")
    if len(found) > 1:
        raise InputError(f"the sheets {listed(list(found))} all hold readings; choose one with sheet under [input]")
    [(name, (header, frame))] = found.items()
    notes.append(f"the readings are on the sheet {quoted(name)}")
    return Table(iter([frame]), header.first_data_row + 1, spreadsheet=True)


def _table_in(cells: pl.DataFrame, settings: InputSettings, choosing: bool) -> tuple[Header, pl.DataFrame]:
    # A time of day alone comes with a spreadsheet's day zero before it.
    cells = cells.select(pl.all().cast(pl.String).str.replace(r"^(1899-12-3[01]|1904-01-01) ", ""))
    header = find_header(cells.head(SAMPLE_ROWS).fill_null("").rows(), settings)
    frame = pl.DataFrame(dict(zip(header.names, cells.slice(header.first_data_row), strict=False)))
    layout = find_layout(frame, settings, [], label=None)  # a sheet of notes has none
    if choosing and not any(is_number(frame[name]) for name in layout.channels.values()):
        raise InputError("no column holds numbers")
    return header, frame
