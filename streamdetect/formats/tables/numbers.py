"""Columns of numbers as people save them: decimal commas, thousands marks, units, and words for "no value"."""

from collections import Counter
from itertools import product

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamdetect.errors import InputError
from streamdetect.formats.numbers import doubt, is_doubtful, marks_for, number_in, shown_mark
from streamdetect.formats.reasons import advice, quoted

_MISSING = [
    *("", "-", "--", "---", "?", "na", "n/a", "#n/a", "<na>", "nan", "nil", "none", "null", "\\n", "undefined"),
    *("missing", "no data", "unavailable", "unknown", "inf", "-inf", "infinity", "-infinity"),
]
_SWITCHES = {"on": 1.0, "off": 0.0}
# A unit needs a space before it unless it follows decimals, or is a sign: 12A is as likely a name.
_WITH_UNIT = r"^[-+]?(?:[\d.,' ]*\d( ?[%°]\S{0,2}| [^\d\s]\S{0,7})|\d+[.,]\d+([^\WEe\d_][\pL/²³]{0,4}))$"
_ACCOUNTANTS_MINUS = r"^\(([\d.,' ]+)\)$|^([\d.,' ]+)-$"
_LIKE_A_VALUE = r"(?i)^\s*(?:[-+\u2212.,(]*\d[\d.,'\u2019\se+-]*\S{0,8}|true|false)\s*$"

_PREFIXES = {"n": -9, "μ": -6, "m": -3, "": 0, "k": 3, "K": 3, "M": 6, "G": 9, "T": 12}


def _power(unit: str, own: str) -> int | None:
    """The power of ten that takes `unit` to `own`. Dashboards show 900 W and then 1.2 kW."""
    for prefix, other in product(_PREFIXES, repeat=2):
        base = unit.removeprefix(prefix)
        linear = base and base != "iB" and not base[-1].isdigit()
        if unit == own or (linear and (prefix + base, other + base) == (unit, own)):
            return _PREFIXES[prefix] - _PREFIXES[other]
    return None


def _shapes(cells: pl.Series) -> pl.Series:
    """Many numbers are spelled in a few ways."""
    return cells.str.replace_many(dict.fromkeys("23456789", "1"))


def _numbers(cells: pl.Series, mark: str) -> pl.Series:
    """`number_in` for each cell. It is spared those that are plain but for their decimal mark."""
    values = cells.str.replace_many({mark: ".", ",."[mark == ","]: "?"}).cast(pl.Float64, strict=False)
    rest = values.is_null().arg_true()
    return values.scatter(rest, pl.Series([number_in(cell, mark) for cell in cells[rest]], dtype=pl.Float64))


class NumberReader:
    """Reads the columns of one table, frame after frame. A column is numeric from the first frame that shows it."""

    def __init__(self, decimal: str | None, always: list[str]) -> None:
        self._given = decimal
        self._always = always
        self.numeric = set(always)
        self.marks: dict[str, str] = {}
        self.units: dict[str, str] = {}
        self.unread: Counter[str] = Counter()
        self.examples: dict[str, str] = {}

    def read(self, columns: list[pl.Series]) -> dict[str, NDArray[np.float64]]:
        """The numeric ones among the columns, with NaN for what is missing."""
        numbers, texts = {}, {}
        for column in columns:
            if column.dtype.is_numeric() or column.dtype == pl.Boolean:
                numbers[column.name] = column.cast(pl.Float64)
            elif column.dtype in (pl.String, pl.Categorical, pl.Enum) and column.null_count() < len(column):
                text = column.cast(pl.String)
                if (plain := self._read_plain(text)) is None:
                    texts[text.name] = text
                elif plain.null_count() < len(plain):
                    numbers[text.name] = plain
        cells = {name: self._distinct(text) for name, text in texts.items()}
        if cells and "," in self.marks.values():  # beside decimal commas, 1.234 is not what it seems
            unsure = [each for each in columns if each.dtype == pl.String and each.name in numbers.keys() - self.marks]
            texts |= {text.name: text for text in unsure}
            cells |= {text.name: self._distinct(text) for text in unsure}
        self.numeric.update(numbers)
        numbers |= {name: self._convert(text, cells[name]) for name, text in texts.items()}
        return {name: column.to_numpy() for name, column in numbers.items() if name in self.numeric}

    def _read_plain(self, text: pl.Series) -> pl.Series | None:
        """The numbers, if no cell needs a closer look."""
        mark, digits = self._given or self.marks.get(text.name), text
        if mark == "," or (not mark and "," in self.marks.values()):
            if text.str.contains(".", literal=True).any():
                return None
            digits = text.str.replace(",", ".", literal=True)
        numbers = digits.cast(pl.Float64, strict=False)
        if numbers.null_count() == text.null_count():
            return numbers
        others = text.filter(numbers.is_null()).drop_nulls()
        if numbers.null_count() == len(numbers) and text.name not in self.numeric:
            return None if others.str.contains(_LIKE_A_VALUE).any() else numbers
        return numbers if others.str.to_lowercase().is_in(_MISSING).all() else None

    def _distinct(self, text: pl.Series) -> pl.DataFrame:
        """Each different `cell`, its `count`, and its `clean` form."""
        cells = text.drop_nulls().alias("cell").value_counts()
        clean = self._clean(text.name, cells["cell"])
        self._learn_mark(text.name, clean)
        return cells.with_columns(clean=clean)

    def _clean(self, name: str, cells: pl.Series) -> pl.Series:
        cells = cells.str.normalize("NFKC").str.strip_chars().str.replace_many({"\u2212": "-", "\u2019": "'"})
        cells = cells.str.replace(_ACCOUNTANTS_MINUS, "-${1}${2}")
        units = cells.filter(cells.str.contains(_WITH_UNIT)).str.replace(_WITH_UNIT, "${1}${2}").str.strip_chars()
        if name not in self.units and len(units) * 2 <= len(cells.filter(~cells.str.to_lowercase().is_in(_MISSING))):
            return cells
        kinds = sorted(set(units), key=lambda unit: (len(unit), unit))
        own = self.units.get(name) or kinds[0]
        powers = {unit: _power(unit, own) for unit in kinds}
        if foreign := [unit for unit, power in powers.items() if power is None]:
            if name not in self.numeric and not (own[1:] and own[1:] == foreign[0][1:]):
                return cells  # words after numbers, as in addresses
            raise InputError(
                f"the column {quoted(name)} mixes the units {quoted(own)} and {quoted(foreign[0])}; "
                "export it without formatting, or leave it out with exclude under [input]"
            )
        self.units[name] = own
        for unit in reversed(kinds):
            cells = cells.str.replace(
                rf"(\d) ?{pl.escape_regex(unit)}$", f"${{1}}e{powers[unit]}" if powers[unit] else "$1"
            )
        return cells

    def _learn_mark(self, name: str, cells: pl.Series) -> None:
        if name in self.marks:
            return
        shown, numbers = Counter[str | None](), 0
        for shape, count in _shapes(cells).value_counts(name="\0count").iter_rows():
            shown[shown_mark(shape)] += count
            numbers += count * bool(marks_for(shape))
        if shown["."] != shown[","] and numbers * 2 >= len(cells) - 4:
            self.marks[name] = "." if shown["."] > shown[","] else ","

    def _mark(self, name: str, cells: pl.Series) -> str:
        if mark := self._given or self.marks.get(name):
            return mark
        if len(others := set(self.marks.values())) == 1:
            return others.pop()
        for text in filter(is_doubtful, cells):
            raise InputError(f"{doubt(text, f'the column {quoted(name)}')}; {advice('bad_number')}")
        return "."

    def _convert(self, text: pl.Series, counts: pl.DataFrame) -> pl.Series:
        name, cells = text.name, counts["clean"]
        mark = self._mark(name, cells)
        values, words = _numbers(cells, mark), cells.str.to_lowercase()
        switches = words.replace_strict(_SWITCHES, default=None, return_dtype=pl.Float64)
        values = values.fill_nan(None).fill_null(switches) if name in self._always else values.fill_nan(None)
        unread = counts.filter(values.is_null() & ~words.is_in(_MISSING))
        read = counts.filter(values.is_not_null() & ~words.is_in(_MISSING))
        # A few words many times over, among many different numbers, are a sensor's states and not a column of text.
        if len(read) and (len(read) > len(unread) or read["count"].sum() >= unread["count"].sum()):
            self.numeric.add(name)
        if name in self.numeric and len(unread):
            self.unread[name] += int(unread["count"].sum())
            self.examples.setdefault(name, str(unread["cell"].min()))
        return text.replace_strict(counts["cell"], values, default=None, return_dtype=pl.Float64)
