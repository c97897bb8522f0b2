"""Where a table starts among the title, header and unit rows that people and their tools put above it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from streamdetect.errors import InputError
from streamdetect.formats import fields
from streamdetect.formats.reasons import MAX_FIELDS, quoted
from streamdetect.formats.times import spelling
from streamdetect.readings import MAX_NAME_LENGTH
from streamdetect.settings.input import InputSettings

SAMPLE_ROWS = 400

_NUMBER = re.compile(r"[-+\u2212]?[.,]?\d[\d.,:/\s'+-]*(?:[eET][-+]?[\d:.]+Z?)?")
_ANNOTATIONS = ("#group", "#datatype", "#default")  # InfluxDB's, whose type names look like column names

Row = Sequence[str]


@dataclass(frozen=True, slots=True)
class Header:
    names: list[str]
    row: int | None  # counted from 0, as is the next
    first_data_row: int


def find_header(sample: Sequence[Row], settings: InputSettings) -> Header:
    """The header among a table's first rows."""
    rows = {number: [cell.strip() for cell in row] for number, row in enumerate(sample)}
    rows = {number: row for number, row in rows.items() if any(row) and row[0] not in _ANNOTATIONS}
    if not rows:
        raise InputError("it is empty")
    if max(map(len, rows.values())) > MAX_FIELDS:
        raise InputError(f"a table may have {MAX_FIELDS:,} columns")
    if settings.header_row and settings.header_row - 1 not in rows:
        raise InputError(f"header_row under [input] is {settings.header_row}, and that row is empty")
    row: int | None
    if settings.header_row:
        row = settings.header_row - 1
    elif settings.columns:
        row = None
    else:
        row = _naming_the_time(rows, settings)
        row = _above_the_data(rows) if row is None else row
    below = [number for number in rows if row is None or number > row]
    first = next((number for number in below if any(map(_is_data, rows[number]))), below[0] if below else len(sample))
    names = settings.columns or _completed(rows, row or 0)
    if long := next((name for name in names if len(name) > MAX_NAME_LENGTH), None):
        raise InputError(f"a name may have {MAX_NAME_LENGTH:,} characters, and the column {quoted(long)} has more")
    return Header(_distinct(names), row, first)


def _completed(rows: dict[int, list[str]], row: int) -> Row:
    """Below columns that have several levels of names, pandas names the index in a row of its own."""
    names = rows[row]
    levels = [each for number, each in rows.items() if number < row and len(each) == len(names)]
    if _filled(names) > 1 or not names[0] or not levels:
        return names
    return [name or " ".join(filter(None, above)) for name, *above in zip(names, *levels, strict=True)]


def _is_time(cell: str) -> bool:
    return bool(spelling(cell))


def _is_data(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell[:100])) or _is_time(cell)


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _naming_the_time(rows: dict[int, list[str]], settings: InputSettings) -> int | None:
    """The row that names a column of times. `Date, 2026-03-01` above a table names none."""
    body = list(rows.values())[len(rows) // 2 :]
    width = Counter(map(_filled, body)).most_common(1)[0][0]
    found = []
    for number, row in rows.items():
        if len(row) < 2 or any(map(_is_time, row)) or row[0].endswith(":"):
            continue
        for name in [
            *(name for path in settings.time for name in fields.find(row, path)),
            *fields.usual(row, fields.TIME),
        ]:
            column = row.index(name)
            if (
                len(rows) == 1
                or any(_is_data(each[column]) for each in body if column < len(each))
                or settings.time_format
            ):
                found.append((_filled(row) < width - 1, any(map(_is_data, row)), number))
        if found and min(found)[:2] == (False, False):  # no later row can do better
            break
    return min(found)[2] if found else None


def _above_the_data(rows: dict[int, list[str]]) -> int:
    """Of the rows above the first run of data, the one with the most different names."""
    numbers = list(rows)
    body = [rows[number] for number in numbers[len(numbers) // 2 :]]
    for is_kind in (_is_time, _is_data):
        columns = Counter(column for row in body for column, cell in enumerate(row) if is_kind(cell))
        if columns and columns.most_common(1)[0][1] * 2 >= len(body):
            break
    else:
        return numbers[0]
    column = columns.most_common(1)[0][0]
    holds = [column < len(rows[number]) and is_kind(rows[number][column]) for number in numbers]
    first = next((place for place in range(len(holds)) if all(holds[place : place + 3])), holds.index(True))
    above = [number for number in numbers[:first] if not any(map(_is_time, rows[number]))]
    above = [number for number in above if len(rows[number]) >= _filled(rows[numbers[first]]) - 1]
    if not above:
        raise InputError(
            'it has no header row; add one, or for readings set columns = ["timestamp", "value"] under [input]'
        )
    names = {number: len(set(rows[number]) - {""}) for number in above}
    best = [number for number in above if names[number] == max(names.values())]
    if len(best) > 1:
        choices = " or ".join(str(number + 1) for number in best)
        raise InputError(f"the column names may be in row {choices}; set header_row under [input]")
    return best[0]


def _distinct(names: Row) -> list[str]:
    """A name that comes again gets a number, and a column without one is named by its place."""
    distinct: dict[str, None] = {}
    repeats: Counter[str] = Counter()
    for place, cell in enumerate(names, 1):
        name = stem = " ".join(cell.removeprefix("# ").split()) or f"column {place}"
        while name in distinct:
            repeats[stem] += 1
            name = f"{stem}_{repeats[stem] + 1}"
        distinct[name] = None
    return list(distinct)
