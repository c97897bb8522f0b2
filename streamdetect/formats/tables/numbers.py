"""Columns of numbers as people save them: decimal commas, thousands marks, units, and words for "no value"."""

from collections import Counter

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamdetect.errors import InputError
from streamdetect.formats.reasons import quoted

_MISSING = [
    *("", "-", "--", "---", "?", "na", "n/a", "#n/a", "<na>", "nan", "nil", "none", "null", "\\n", "undefined"),
    *("missing", "no data", "unavailable", "unknown"),
]
_BOOLEANS = {"true": 1.0, "false": 0.0}
_SWITCHES = {"on": 1.0, "off": 0.0}
_WITH_UNIT = r"^([-+]?[\d.,' ]*\d)( ?[%°][CF]?| [^\d\s][^\s]{0,7})$"
_GROUPED = r"[1-9]\d{0,2}(?:[%s' ]\d{3})+"
_SPELLING = {
    ".": rf"^[-+]?(?:\d*|{_GROUPED % ','})(?:\.\d*)?(?:[eE][-+]?\d+)?$",
    ",": rf"^[-+]?(?:\d*|{_GROUPED % '.'})(?:,\d*)?(?:[eE][-+]?\d+)?$",
}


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
                numbers[column.name] = plain = text.cast(pl.Float64, strict=False)
                if plain.null_count() > text.null_count():
                    texts[column.name] = text
        if texts or self._given == "," or "," in self.marks.values():
            # In a table with decimal commas, 1.234 is not what it seems.
            numbers |= self._read_spelled([each for each in columns if each.name in numbers], set(texts))
        self.numeric.update(name for name in numbers if name not in texts)
        return {name: column.to_numpy() for name, column in numbers.items() if name in self.numeric}

    def _read_spelled(self, columns: list[pl.Series], irregular: set[str]) -> dict[str, pl.Series]:
        """The slow way, taken once for each different cell."""
        texts = {column.name: column.cast(pl.String) for column in columns if not column.dtype.is_numeric()}
        counts = {name: texts[name].drop_nulls().alias("cell").value_counts() for name in irregular}
        cleaned = {name: self._clean(name, each["cell"]) for name, each in counts.items()}
        for name, cells in cleaned.items():
            self._learn_mark(name, cells)
        if self._given == "," or any(cells.str.contains(",", literal=True).any() for cells in cleaned.values()):
            irregular = set(texts)
        elif "," in self.marks.values():
            irregular |= {name for name, text in texts.items() if text.str.contains(".", literal=True).any()}
        for name in irregular - set(cleaned):
            counts[name] = texts[name].drop_nulls().alias("cell").value_counts()
            cleaned[name] = self._clean(name, counts[name]["cell"])
            self._learn_mark(name, cleaned[name])
        return {name: self._convert(texts[name], counts[name], cells) for name, cells in cleaned.items()}

    def _clean(self, name: str, cells: pl.Series) -> pl.Series:
        cells = cells.str.normalize("NFKC").str.strip_chars().str.replace_many({"\u2212": "-", "\u2019": "'"})
        units = cells.str.extract(_WITH_UNIT, 2).str.strip_chars().drop_nulls()
        if len(units) * 2 > len(cells.filter(~cells.str.to_lowercase().is_in(_MISSING))):
            kinds = sorted({*units, self.units.get(name, units[0])}, key=lambda unit: (len(unit), unit))
            if len(kinds) == 1:
                self.units[name] = kinds[0]
            elif name in self.numeric or kinds[1][1:] in (kinds[0], kinds[0][1:] or None):
                raise InputError(
                    f"the column {quoted(name)} mixes the units {quoted(kinds[0])} and {quoted(kinds[1])}; "
                    "export it without formatting, or leave it out with exclude under [input]"
                )
        return cells.str.strip_suffix(self.units[name]).str.strip_chars() if name in self.units else cells

    def _learn_mark(self, name: str, cells: pl.Series) -> None:
        point, comma = (cells.str.contains(pattern) for pattern in _SPELLING.values())
        points, commas = (point & ~comma).sum(), (comma & ~point).sum()
        if name not in self.marks and points != commas and (point | comma).sum() * 2 >= len(cells) - 4:
            self.marks[name] = "." if points > commas else ","

    def _mark(self, name: str, cells: pl.Series) -> str:
        if mark := self._given or self.marks.get(name):
            return mark
        if len(others := set(self.marks.values())) == 1:
            return others.pop()
        doubtful = cells.filter(cells.str.contains(r"^[-+]?[1-9]\d{0,2},\d{3}$"))
        if len(doubtful):
            raise InputError(
                f"{quoted(doubtful[0])} in the column {quoted(name)} may have a decimal comma or a thousands comma; "
                'set decimal = "," or "." under [input]'
            )
        return "."

    def _convert(self, text: pl.Series, counts: pl.DataFrame, cells: pl.Series) -> pl.Series:
        name = text.name
        mark = self._mark(name, cells)
        digits = cells.str.replace_all(r"[,' ]" if mark == "." else r"[.' ]", "").str.replace(",", ".", literal=True)
        words = cells.str.to_lowercase()
        meanings = _BOOLEANS | (_SWITCHES if name in self._always else {})
        values = pl.select(
            pl.when(cells.str.contains(_SPELLING[mark]))
            .then(digits.cast(pl.Float64, strict=False))
            .when(~cells.str.contains(r"^[^,]*,"))
            .then(cells.cast(pl.Float64, strict=False))
            .fill_null(words.replace_strict(meanings, default=None, return_dtype=pl.Float64))
        ).to_series()
        unread = counts.filter(values.is_null() & ~words.is_in(_MISSING))
        read = counts.filter(values.is_not_null() & ~words.is_in(_MISSING))
        # A few words many times over, among many different numbers, are a sensor's states and not a column of text.
        if len(read) and (len(read) > len(unread) or read["count"].sum() >= unread["count"].sum()):
            self.numeric.add(name)
        if name in self.numeric and len(unread):
            self.unread[name] += int(unread["count"].sum())
            self.examples.setdefault(name, str(unread["cell"].min()))
        return text.replace_strict(counts["cell"], values, default=None, return_dtype=pl.Float64)
