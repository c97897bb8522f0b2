"""Whole lines of a pipe or of a growing file, as soon as they are there."""

import codecs
import logging
import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from streamdetect.errors import InputError
from streamdetect.formats.sources import BLOCK, STANDARD_INPUT
from streamdetect.settings.input import InputSettings

log = logging.getLogger("streamdetect")
_PAUSE_SECONDS, _TRICKLE = 0.05, 4_096
_NOT_UTF_8 = (b"\x1f\x8b", b"PAR1", b"PK\x03\x04", codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def tail(path: str, settings: InputSettings) -> Iterator[bytes]:
    """Blocks of UTF-8 lines. A pipe ends when its writer does, and a file never. An overlong line is cut short."""
    while True:
        yield from _lines(_as_utf_8(_chunks(path), settings.encoding), settings.max_message_bytes)
        if not grows(path):
            return
        log.info("%s was replaced or emptied, and is read from its start", path)


def grows(path: str) -> bool:
    return path != STANDARD_INPUT and Path(path).is_file()


def _chunks(path: str) -> Iterator[bytes]:
    named, growing = path != STANDARD_INPUT, grows(path)
    with open(path if named else sys.stdin.fileno(), "rb", buffering=0, closefd=named) as file:
        while True:
            replaced = growing and _replaced(path, file.fileno())  # asked first, so that its last lines are read
            if chunk := file.read(BLOCK):
                yield chunk
            elif replaced or not growing:
                return
            if len(chunk) < _TRICKLE:
                time.sleep(_PAUSE_SECONDS)  # so that more lines share the cost of a batch


def _replaced(path: str, descriptor: int) -> bool:
    with suppress(FileNotFoundError):  # between a rotation's two steps
        now = Path(path).stat()
        return not os.path.samestat(now, os.fstat(descriptor)) or now.st_size < os.lseek(descriptor, 0, os.SEEK_CUR)
    return False


def _as_utf_8(chunks: Iterator[bytes], encoding: str | None) -> Iterator[bytes]:
    if encoding:
        chunks = map(str.encode, codecs.iterdecode(chunks, encoding, "replace"))
    if (first := next(chunks, b"")).startswith(_NOT_UTF_8):
        raise InputError("--follow reads lines of UTF-8 text; for another encoding, set encoding under [input]")
    yield first.removeprefix(codecs.BOM_UTF8)
    yield from chunks


def _lines(chunks: Iterable[bytes], longest: int) -> Iterator[bytes]:
    rest = b""
    for chunk in chunks:
        whole, end, rest = (rest + chunk).rpartition(b"\n")
        rest = rest[: longest + 1]
        if end:
            yield (whole + end).replace(b"\r\n", b"\n")
    if rest:
        yield rest + b"\n"
