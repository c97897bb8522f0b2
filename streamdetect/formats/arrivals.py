"""Lines as readings, as they arrive: the rows of a table, or else one message each, read as on Kafka."""

import logging
import re
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from streamdetect.errors import InputError
from streamdetect.formats import fields
from streamdetect.formats.lines import first_document
from streamdetect.formats.messages import Decoded, MessageDecoder
from streamdetect.formats.reasons import Unusable, advice, meaning
from streamdetect.formats.rows import combine_neighbours, take, with_distinct_names
from streamdetect.formats.sources import Source
from streamdetect.formats.tables.delimited import delimited_tables
from streamdetect.formats.tables.reader import read_table
from streamdetect.formats.tail import grows, tail
from streamdetect.formats.zones import Zones, input_settings
from streamdetect.readings import Readings
from streamdetect.settings import Settings

log = logging.getLogger("streamdetect")
# As `mosquitto_sub -v` prints it. A topic may hold spaces.
_TOPIC = re.compile(rb'(?!\d{4}-|\d+ )([^{\["=,;\t]+?) ([{\[].*|-?\d[\d.]*(?:[eE][-+]?\d+)?|true|false)')
_SEPARATORS = (b",", b";", b"\t", b"|")
_UNDECIDED = 100  # lines that look like nothing, after which they are rejected as messages


class Arrived(NamedTuple):
    readings: Readings
    past: bool = False
    """The lines were already in the file when following began."""
    caught_up: bool = True
    """No more of those are to come."""


class Arrivals:
    """`-` is standard input. Its counts are those of a `Recording`, and any thread may read them."""

    def __init__(self, path: str, settings: Settings, sensor: str | None = None) -> None:
        self._path, self._settings, self._input = path, settings, input_settings(settings)
        self._only = fields.tidy(sensor) if sensor else None
        self._source = Source(path, self._input, self._only, None)
        self.rows = 0
        self.rejected: Counter[str] = Counter()
        self.examples: dict[str, str] = {}
        self.choices: list[str] = []
        self.empty_spans: dict[str, tuple[int, int]] = {}

    def unmatched_tables(self) -> None:
        """A table's sensor may be yet to come."""

    def batches(self) -> Iterator[Arrived]:
        """Waits for lines, so give it a thread of its own."""
        try:
            old = _last_line(self._path) if grows(self._path) else 0
            for decoded in self._decoded(tail(self._path, self._input)):
                last = max([int(decoded.origin.max(initial=0)), *(line for line, _, _ in decoded.rejected)])
                self._count(decoded)
                yield Arrived(self._wanted(decoded.readings), last <= old, last >= old)
        except OSError as error:
            raise InputError(f"{self._source.name}: {error.strerror}") from None
        except UnicodeError:
            raise InputError(f"{self._source.name}: it is not all UTF-8; set encoding under [input]") from None
        except (InputError, Unusable) as error:
            raise InputError(f"{self._source.name}: {error}") from None

    def _decoded(self, blocks: Iterator[bytes]) -> Iterator[Decoded]:
        head, table = b"", None
        while table is None and (block := next(blocks, None)):
            head += block
            table = _is_table(head, self._input.separator)
        return self._table(head, blocks) if table else self._messages(chain([head], blocks))

    def _messages(self, blocks: Iterator[bytes]) -> Iterator[Decoded]:
        decoder, passed = MessageDecoder(self._settings, self._source.sensor), 0
        for block in blocks:
            lines = enumerate(map(bytes.strip, block.split(b"\n")), passed + 1)
            kept = {number: line for number, line in lines if line and not line.startswith(b"#")}
            passed += block.count(b"\n")
            if kept:
                keys, values = zip(*map(_topic_and_payload, kept.values()), strict=True)
                found = decoder.decode(values, keys, [time.time_ns() // 10**6] * len(kept), self._source.sensor)
                numbers = np.array(list(kept))
                rejected = [(int(numbers[place]), reason, detail) for place, reason, detail in found.rejected]
                yield Decoded(found.readings, numbers[found.origin], rejected)

    def _table(self, head: bytes, blocks: Iterator[bytes]) -> Iterator[Decoded]:
        # A trial on the first rows says how they are read, and refuses what only later rows could settle.
        for table in delimited_tables(iter([self._checked(head)]), self._input, self.choices):
            list(read_table(table, self._input, self._source.sensor, None, self.choices))
        for choice in self.choices:
            log.info("%s: %s", self._source.name, choice)
        zones = Zones(self._settings)
        for table in delimited_tables(chain([head], map(self._checked, blocks)), self._input, []):
            for rows in read_table(table, self._input, self._source.sensor, None, []):
                readings = replace(rows.readings, time=zones.by_row_order(rows.readings, rows.naive, False))
                filled = np.diff(readings.start) > 0
                empty = [(row, "no_values", meaning("no_values")) for row in rows.origin[~filled].tolist()]
                readings = take(readings, filled)
                readings = combine_neighbours(with_distinct_names(readings)) if rows.partial else readings
                yield Decoded(readings, rows.origin[filled], rows.rejected + empty)

    def _checked(self, block: bytes) -> bytes:
        if max(map(len, block.decode().split("\n"))) > (longest := self._input.max_message_bytes):
            raise InputError(f"a line is longer than max_message_bytes under [input], {longest:,}")
        return block

    def _count(self, decoded: Decoded) -> None:
        """The counts are replaced, never changed, so that a reader can go through them."""
        self.rows += len(set(decoded.origin.tolist()).union(line for line, _, _ in decoded.rejected))
        for line, reason, detail in decoded.rejected:
            if reason not in self.examples:
                self.examples = self.examples | {reason: f"{self._source.name}: line {line}: {detail}"}
                log.warning("%s; %s. More like it are only counted.", self.examples[reason], advice(reason))
        self.rejected = self.rejected + Counter(reason for _, reason, _ in decoded.rejected)

    def _wanted(self, readings: Readings) -> Readings:
        if not self._only:
            return readings
        return take(readings, np.array([name == self._only for name in readings.sensors], bool)[readings.sensor])


def _is_table(head: bytes, separator: str | None) -> bool | None:
    """None until a line is a message, or two in a row have the same fields."""
    lines = [line for line in map(bytes.strip, head.split(b"\n")[:_UNDECIDED]) if line and not line.startswith(b"#")]
    marks = [separator.encode()] if separator else _SEPARATORS
    for before, line in pairwise([b"", *lines]):
        if not separator and (_TOPIC.fullmatch(line) or first_document(line.decode(errors="replace").encode())):
            return False
        if any(0 < before.count(mark) == line.count(mark) for mark in marks):
            return True
    return None if head.count(b"\n") < _UNDECIDED else False


def _topic_and_payload(line: bytes) -> tuple[bytes | None, bytes]:
    found = _TOPIC.fullmatch(line)
    return (found[1], found[2]) if found else (None, line)


def _last_line(path: str) -> int:
    """The number of the last whole line that holds data."""
    with Path(path).open("rb") as file:
        return max((n for n, line in enumerate(file, 1) if line.strip()[:1] not in b"#" and line[-1] == 10), default=0)
