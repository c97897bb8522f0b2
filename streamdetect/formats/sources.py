"""One file, or standard input, as rows. Its content tells its format; its name does not matter."""

import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, Any, NamedTuple

import charset_normalizer
import polars as pl

from streamdetect.errors import InputError
from streamdetect.formats.lines import MAX_JSON_DOCUMENT, first_document, read_documents
from streamdetect.formats.reasons import Caution, Unusable
from streamdetect.formats.rows import Rows
from streamdetect.formats.tables.delimited import delimited_tables
from streamdetect.formats.tables.layout import require_readings
from streamdetect.formats.tables.reader import read_table
from streamdetect.formats.tables.table import Check, Table, parquet_table
from streamdetect.settings.input import InputSettings

STANDARD_INPUT = "-"
BLOCK = 4 * 2**20

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ARCHIVE = re.compile(rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a")
_PACKED_TEXT = re.compile(rb"(?i)\.(csv|tsv|txt|json|parquet)")  # the name of a zip file's first member
# In order of preference. Among more code pages, a few accents in a file of numbers fit the wrong one as often as not.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_HEAD = 2**18
_SUFFIXES = re.compile(r"(\.(csv|tsv|txt|dat|log|json|jsonl|ndjson|lp|line|parquet|pq|xlsx|xls|ods))?(\.gz)?$", re.I)


class Documents(NamedTuple):
    blocks: Iterator[bytes]
    first: bytes  # the first line that holds anything


def encoding_of(text: bytes) -> str | None:
    matches = charset_normalizer.from_bytes(text, cp_isolation=_ENCODINGS, threshold=1)
    return min((name for match in matches for name in match.could_be_from_charset), key=_ENCODINGS.index, default=None)


class Source:
    def __init__(self, path: str, settings: InputSettings, sensor: str | None, label: str | None) -> None:
        self._path, self._settings, self._label = path, settings, label
        self.name = "standard input" if path == STANDARD_INPUT else path
        own_name = "stdin" if path == STANDARD_INPUT else _SUFFIXES.sub("", Path(path).name, count=1)
        self.sensor = sensor or own_name or Path(path).name
        self.notes: list[str] = []

    def rows(self) -> Iterator[Rows]:
        how = self._settings, self.sensor, self._label, self.notes
        with self.opened(require_readings) as contents:
            if isinstance(contents, Documents):
                yield from read_documents(contents.blocks, contents.first, *how)
            else:
                for table in contents:
                    yield from read_table(table, *how)

    @contextmanager
    def opened(self, check: Check) -> Iterator[Documents | Iterable[Table]]:
        """What the file holds. Any fault in reading that is told with the file's name."""
        try:
            with ExitStack() as stack:
                named = self._path != STANDARD_INPUT
                file: Any = stack.enter_context(open(self._path if named else sys.stdin.fileno(), "rb", closefd=named))
                on_disk = named and file.seekable()
                stream = io.BufferedReader(file, _HEAD)  # a second buffer, so that a look ahead waits for a pipe
                if stream.peek(2)[:2] == b"\x1f\x8b":
                    stream, on_disk = io.BufferedReader(gzip.GzipFile(fileobj=stream), _HEAD), False
                yield self._contents(stream, on_disk, check)
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"{self.name}: {getattr(error, 'strerror', None) or error}") from None
        except (InputError, Unusable) as error:
            raise InputError(f"{self.name}: {error}") from None

    def _contents(self, stream: io.BufferedReader, on_disk: bool, check: Check) -> Documents | Iterable[Table]:
        head = stream.peek(_HEAD)
        if _ARCHIVE.match(head) or (head.startswith(b"PK\x03\x04") and _PACKED_TEXT.search(head[:300])):
            raise InputError("it is an archive, and only gzip is unpacked; unpack it first")
        if head.startswith(b"PAR1"):
            return [parquet_table(pl.scan_parquet(Path(self._path) if on_disk else stream.read(), glob=False))]
        if head.startswith(_WORKBOOKS):
            from streamdetect.formats.tables.workbook import workbook_table

            return [workbook_table(stream.read(), self._settings, self.notes, check)]
        blocks = self._blocks(stream, head)
        first = next(blocks, b"")
        blocks = chain([first], blocks)
        line = first_document(first)
        return Documents(blocks, line) if line else delimited_tables(blocks, self._settings, self.notes)

    def _blocks(self, stream: IO[bytes], head: bytes) -> Iterator[bytes]:
        """Whole lines of UTF-8, each ended by a line feed alone."""
        encoding = self._settings.encoding or self._encoding_of(head)
        longest = self._settings.max_message_bytes
        try:
            with io.TextIOWrapper(stream, encoding) as text:
                block = text.read(BLOCK).removeprefix("\ufeff")
                if block.lstrip()[:1] in ("[", "{"):  # one JSON document may well be a single line
                    longest = max(longest, MAX_JSON_DOCUMENT)
                while block:
                    if len(rest := text.readline(longest)) == longest:
                        raise InputError(f"a line is longer than max_message_bytes under [input], {longest:,}")
                    yield (block + rest).encode()
                    block = text.read(BLOCK)
        except UnicodeError:
            raise InputError(f"it is not all {encoding} text; set encoding under [input]") from None

    def _encoding_of(self, head: bytes) -> str:
        while head[-1:] >= b"\x80":  # do not end inside a character
            head = head[:-2]
        if not (encoding := encoding_of(head)):
            raise InputError("it is neither text, Parquet nor a workbook; if it is text, set encoding under [input]")
        if encoding != "utf_8":
            self.notes.append(Caution(f"it is read as {encoding}; if names look wrong, set encoding under [input]"))
        return encoding
