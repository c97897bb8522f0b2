"""The fast path for JSON and line protocol: messages that differ in nothing but values are read together, by column.

The scanner takes the values out. The general parser then reads each different skeleton once, with numbers in its holes.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from itertools import count
from typing import Any, NamedTuple

import msgspec
import numpy as np

from streamdetect.core.compiling.jit import compile_for
from streamdetect.formats.payloads import line_protocol, scanner
from streamdetect.formats.payloads.columns import Alike, Coded, Column, Places, groups
from streamdetect.formats.payloads.documents import MOST_SHARED, may_hold_decimals, parse_json, records
from streamdetect.formats.payloads.scanner import AFTER, BEFORE, ENVELOPE, INSIDE, MESSAGE, OWN, Scan
from streamdetect.formats.reasons import Unusable

_HOLE, _ITEMS = bytes([scanner.HOLE]), bytes([scanner.ITEMS])
_LONGEST_SKELETON = 2**16


class _Form(NamedTuple):
    prefix: str
    holes: dict[str, tuple[int, int] | None]  # each field's part of the message, and its place there
    outer: int  # how many holes the envelope has


def tables(messages: Sequence[bytes], path: str | None, *, lines: bool) -> Iterator[Alike]:
    """What the general path would give, for the messages that the scanner takes."""
    run, gather = compile_scanner(lines=lines)
    run(scan := Scan.of(messages))
    if scan.counts[scanner.MESSAGES] != len(messages):  # it took a zero byte for the end of a message
        run(scan := Scan.of([b"" if b"\0" in each else each for each in messages]))
    try:
        tokens = parse_json(b"[%b]" % scan.tokens.between(0, scan.tokens.slots[-1]))
    except Unusable:
        return
    found, formed = scan.records[: scan.counts[scanner.RECORDS]].T, []
    taken = np.ones(len(messages), bool)
    for rows in groups(found[ENVELOPE] * scan.skeletons.slots[-1] + found[OWN]):
        envelope, own = (scan.skeletons.between(code, code + 1) for code in found[ENVELOPE : OWN + 1, rows[0]].tolist())
        form = _form(envelope, own, path, lines) if len(envelope) + len(own) < _LONGEST_SKELETON else None
        if form and not (form.outer and _shares_too_much(messages, found[MESSAGE], form.outer)):
            formed.append((form, rows))
        else:
            taken[found[MESSAGE][rows]] = False  # a message is read whole or not at all
    whole = taken.all()
    for form, rows in formed:
        if len(rows := rows if whole else rows[taken[found[MESSAGE][rows]]]):
            columns = {
                name: _column(gather, scan, tokens, found[hole[0]][rows] + hole[1]) if hole else [None] * len(rows)
                for name, hole in form.holes.items()
            }
            yield Alike(form.prefix, columns, found[MESSAGE][rows], rows)


@cache
def compile_scanner(*, lines: bool) -> tuple[Callable[[Scan], None], Callable[..., tuple[int, int]]]:
    """Compile a format's scanner and `gather`, or load them from the cache. The first use does this."""
    run = compile_for(scanner.scan_lines if lines else scanner.scan_json, Scan.of([]))
    return run, compile_for(scanner.gather, np.zeros(2, np.uint8), *np.zeros((5, 2), np.int64))


def _shares_too_much(messages: Sequence[bytes], owners: Places, fields: int) -> bool:
    """By at least what `records` would count."""
    return bool(np.bincount(owners).max() * (96 * fields + max(map(len, messages))) >= MOST_SHARED)


@lru_cache(maxsize=256)
def _form(envelope: bytes, own: bytes, path: str | None, lines: bool) -> _Form | None:
    """None unless the skeleton is one record, whatever its values are."""
    before, items, after = envelope.partition(_ITEMS) if _ITEMS in envelope else (b"", b"", b"")
    parts = {BEFORE: before, INSIDE: own, AFTER: after}
    holes = [(part, place) for part, text in parts.items() for place in range(text.count(_HOLE))]
    # The spaces keep two holes in a row from making one number.
    marks = (b"%d" % number if lines else b" %d " % number for number in count())
    before, own, after = (
        first + b"".join(next(marks) + piece for piece in rest)
        for first, *rest in (text.split(_HOLE) for text in parts.values())
    )
    with suppress(Unusable, ValueError, RecursionError):
        document = line_protocol.parse(own.decode()) if lines else parse_json(before + own + after)
        [(prefix, flat)] = found = records(document, path)
        if items and records(parse_json(before + own + b"," + own + after), path) != 2 * found:
            return None
        keys = msgspec.json.encode(document)
        if not may_hold_decimals(flat) and not (b'"schema":' in keys and b'"payload":' in keys):
            fields = {name: None if mark is None else holes[int(mark)] for name, mark in flat.items()}
            return _Form(prefix, fields, sum(part != INSIDE for part, _ in holes))
    return None


def _column(gather: Callable[..., tuple[int, int]], scan: Scan, tokens: list[Any], places: Places) -> Column:
    cells, used, seen = np.empty_like(places), np.empty_like(places), np.empty(len(tokens), np.int64)
    met, distinct = gather(scan.kinds, scan.cells, places, cells, used, seen)
    if met == scanner.STRING:
        return Coded(list(map(tokens.__getitem__, used[:distinct].tolist())), cells)
    if met in (scanner.WHOLE, scanner.REAL):
        return cells if met == scanner.WHOLE else cells.view(np.float64)
    kinds, cells = scan.kinds[places], scan.cells[places]
    mixed = cells.view(np.float64).astype(object)
    mixed[kinds == scanner.WHOLE] = cells[kinds == scanner.WHOLE]
    coded = np.flatnonzero(kinds >= scanner.STRING)
    mixed[coded] = np.fromiter(map(tokens.__getitem__, cells[coded].tolist()), object, len(coded))
    return list(mixed.tolist())
