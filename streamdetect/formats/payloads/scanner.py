"""Compiled code that takes the values out of messages, and leaves their skeletons: `{"a":7}` is `{"a":HOLE}` and 7.

It does not know what a skeleton means, or whether it is valid. It passes over any message with something unusual.
No index is checked: each message ends with a zero byte, at which every loop stops, and `Scan.of` leaves enough room.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from streamdetect.core.compiling.elementary import bits_of
from streamdetect.core.compiling.jit import kernel
from streamdetect.core.compiling.records import Bytes, Ints

HOLE, ITEMS = 1, 2  # in a skeleton, the places of a value and of an array's objects
# A cell's kinds. It holds a whole number, the bits of a float, or the code of a token: a string, or any other JSON.
WHOLE, REAL, STRING, OTHER = 1, 2, 4, 8
# A record's message, the skeletons of its envelope and of itself, and the first cell before, in and after itself.
MESSAGE, ENVELOPE, OWN, BEFORE, INSIDE, AFTER = range(6)
MESSAGES, CELLS, RECORDS, KEPT = range(4)  # the counts; the last is of the records before the message at hand

_QUOTE, _BACKSLASH, _COLON, _COMMA, _SPACE, _TAB, _NEWLINE, _EQUALS = b'"\\:, \t\n='
_OBJECT, _OBJECT_END, _ARRAY, _ARRAY_END, _MINUS, _POINT, _ZERO, _I, _U = b"{}[]-.0iu"
_LETTER = np.array([bytes([byte]).isalpha() for byte in range(256)])
_DIGIT = np.array([bytes([byte]).isdigit() for byte in range(256)])
_BARE = np.array([bytes([byte]).isalnum() or byte in b"+-." for byte in range(256)])
_IN_WORD = np.array([32 < byte < 127 and byte not in b'"\\,=' for byte in range(256)])
_FIVES = 5 ** np.arange(23)
_PROBES, _SPARE = 8, 32


def _words(text: bytes | Bytes) -> Ints:
    """The eight bytes from each place on."""
    return np.ndarray(len(text) - 7, "<i8", text, strides=(1,))


class Texts(NamedTuple):
    """Texts with a comma after each, and a hash table by which a text that comes again mostly gets the same code."""

    words: Ints
    starts: Ints
    slots: Ints  # codes from 1 on, then how many there are

    @classmethod
    def of(cls, size: int) -> Self:
        starts = np.empty(size + 1, np.int64)
        starts[0], slots = 0, np.zeros(2 ** (size // 64).bit_length() + 1, np.int64)
        return cls(_words(np.empty(2 * size, np.uint8)), starts, slots)

    def between(self, first: int, end: int) -> bytes:
        return self.words.base[self.starts[first] : self.starts[end]][:-1].tobytes()  # type: ignore[index]


class Scan(NamedTuple):
    text: Bytes
    words: Ints
    draft: Ints  # the words of the skeleton at hand
    skeletons: Texts
    tokens: Texts
    kinds: Bytes
    cells: Ints
    records: Ints
    counts: Ints

    @classmethod
    def of(cls, messages: Sequence[bytes]) -> Self:
        size = len(text := b"\0".join([*messages, bytes(_SPARE)]))
        texts = np.frombuffer(text, np.uint8), _words(text), _words(np.empty(size, np.uint8))
        found = np.empty(size, np.uint8), np.empty(size, np.int64), np.empty((size // 8, 6), np.int64)
        return cls(*texts, Texts.of(size), Texts.of(size), *found, np.zeros(4, np.int64))


def scan_json(scan: Scan) -> None:
    at = 0
    while at < len(scan.text) - _SPARE:
        at = _conclude(scan, *_document(scan, at))


def scan_lines(scan: Scan) -> None:
    at = 0
    while at < len(scan.text) - _SPARE:
        at, taken = _line(scan, at)
        at = at if taken and _byte(scan, at) else _conclude(scan, at, taken)


def gather(kinds: Bytes, cells: Ints, places: Ints, column: Ints, used: Ints, seen: Ints) -> tuple[int, int]:
    """Copy these cells, with strings' codes as places in `used`. Returns the kinds met, and how many are used."""
    met = count = 0
    for row in range(len(places)):
        kind, cell = kinds[places[row]], cells[places[row]]
        met |= kind
        if kind == STRING:
            known = seen[cell]  # it may hold anything, so it need not be cleared
            if not (0 <= known < count and used[known] == cell):
                known = seen[cell] = count
                used[count], count = cell, count + 1
            cell = known
        column[row] = cell
    return met, count


@kernel
def _conclude(scan: Scan, at: int, taken: bool) -> int:
    """A message is taken whole or not at all. Returns where the next begins."""
    count = scan.counts[RECORDS if taken else KEPT]
    scan.counts[RECORDS], scan.counts[KEPT], scan.counts[MESSAGES] = count, count, scan.counts[MESSAGES] + 1
    while _byte(scan, at):
        at += 1
    return at + 1


@kernel
def _document(scan: Scan, at: int) -> tuple[int, bool]:
    """If it has arrays of objects, those of the first are its records, and the rest is their envelope."""
    if _byte(scan, at) != _OBJECT and _byte(scan, at) != _ARRAY:
        return at, False
    copied, before, inside = at, scan.counts[CELLS], scan.counts[CELLS]
    size = head = depth = item_depth = previous = 0
    while _byte(scan, at) >= _TAB:
        byte, end = _byte(scan, at), at + 1
        if byte == _QUOTE or _BARE[byte]:
            if byte == _QUOTE:
                end, kind, cell = _string_end(scan, end), STRING, 0
                if _byte(scan, end - 1) != _QUOTE:
                    return at, False
                if _byte(scan, end) == _COLON:
                    at, previous = end + 1, _COLON
                    continue
            else:
                end, kind, cell = _number(scan, at, False)
            cell = cell if kind < STRING else _code(scan.tokens, scan.words, at, end)
            size, copied = _add_cell(scan, _copy(scan, size, copied, at), kind, cell), end
        elif byte == _OBJECT:
            depth += 1
            if previous == _ARRAY and not head:
                size = head = _copy(scan, size, copied, at)
                copied, item_depth, inside = at, depth, scan.counts[CELLS]
        elif byte == _OBJECT_END:
            if depth == item_depth and head:
                if not _add_record(scan, head, _copy(scan, size, copied, end), inside):
                    return at, False
                size, inside, following = head, scan.counts[CELLS], _past_spaces(scan, end)
                if _byte(scan, following) == _COMMA and _byte(scan, _past_spaces(scan, following + 1)) == _OBJECT:
                    end = _past_spaces(scan, following + 1)
                else:
                    scan.draft[head], size, item_depth = ITEMS, head + 1, -len(scan.text)
                copied = end
            depth -= 1
        at, previous = end, byte if byte > _SPACE else previous
    size = _copy(scan, size, copied, at)
    if _byte(scan, at) or not head:
        return at, not _byte(scan, at) and _add_record(scan, 0, size, before)
    envelope = _code(scan.skeletons, scan.draft, 0, size)
    for record in range(scan.counts[KEPT], scan.counts[RECORDS]):
        scan.records[record, ENVELOPE], scan.records[record, BEFORE] = envelope, before
        scan.records[record, AFTER] = inside
    return at, item_depth == -len(scan.text)


@kernel
def _line(scan: Scan, at: int) -> tuple[int, bool]:
    """In ASCII, with no quote, escape or exponent. Its values are the name, the time and what follows a `=`."""
    if not _LETTER[_byte(scan, at)]:  # so it is neither JSON nor a comment
        return at, False
    inside, copied, size, spaces, is_value = scan.counts[CELLS], at, 0, 0, True
    while True:
        end = at
        if is_value and spaces:
            end, kind, cell = _number(scan, at, spaces == 1)
            if kind != (REAL if spaces == 1 else WHOLE):
                return at, False
            size, copied = _add_cell(scan, _copy(scan, size, copied, at), kind, cell), end
        else:
            while _IN_WORD[_byte(scan, end)]:
                end += 1
            if end == at:
                return at, False
            if is_value:  # it is put in quotes beyond the skeleton's end
                size = _copy(scan, size, copied, at)
                scan.draft[size] = _QUOTE
                scan.draft[_copy(scan, size + 1, at, end)] = _QUOTE
                cell = _code(scan.tokens, scan.draft, size, size + end - at + 2)
                size, copied = _add_cell(scan, size, STRING, cell), end
        byte = _byte(scan, end)
        if byte in (0, _NEWLINE):
            return end + (byte > 0), _add_record(scan, 0, _copy(scan, size, copied, end), inside)
        if byte not in (_SPACE, _COMMA, _EQUALS):
            return at, False
        at, spaces = end + 1, spaces + (byte == _SPACE)
        is_value = byte == _EQUALS or spaces > 1


@kernel
def _byte(scan: Scan, at: int) -> int:
    return int(np.int64(scan.text[np.uint64(at)]))


@kernel
def _past_spaces(scan: Scan, at: int) -> int:
    while _byte(scan, at) in (_SPACE, _NEWLINE):
        at += 1
    return at


@kernel
def _string_end(scan: Scan, at: int) -> int:
    """Past the closing quote, or else past a control character."""
    while _byte(scan, at) >= _SPACE and _byte(scan, at) != _QUOTE:
        if _byte(scan, at) == _BACKSLASH and _byte(scan, at + 1) >= _SPACE:
            at += 1
        at += 1
    return at + 1


@kernel
def _number(scan: Scan, at: int, is_field: bool) -> tuple[int, int, int]:
    """The end, kind and cell of a value without quotes. A field of line protocol is a float, even as `3i`."""
    negative = _byte(scan, at) == _MINUS
    point, digits = _digits(scan, at + negative, 0)
    end, digits = _digits(scan, point + 1, digits) if _byte(scan, point) == _POINT else (point, digits)
    whole, decimals = point - at - negative, max(end - point - 1, 0)
    plain = whole == 1 or (whole > 1 and _byte(scan, at + negative) != _ZERO)
    plain &= end != point + 1 and decimals < len(_FIVES)
    end += is_field and _byte(scan, end) in (_I, _U)
    while _BARE[_byte(scan, end)]:
        end, plain = end + 1, False
    if not plain:
        return end, OTHER, 0
    if not decimals and not is_field:
        return end, WHOLE, -digits if negative else digits
    real = _quotient(digits, _FIVES[decimals]) / (1 << decimals)
    return end, REAL, bits_of(-real if negative else real)


@kernel
def _digits(scan: Scan, at: int, number: int) -> tuple[int, int]:
    """Their end, and the number with them appended, as far as it can hold them."""
    while _DIGIT[_byte(scan, at)] and number < 9 * 10**17:
        at, number = at + 1, 10 * number + _byte(scan, at) - _ZERO
    return at, number


@kernel
def _quotient(dividend: int, divisor: int) -> float:
    """Rounded once, as `float` does it: by long division where the dividend is too long for a float."""
    if dividend < 2**53:
        return dividend / divisor
    quotient, rest, scale = dividend // divisor, dividend % divisor, 1
    while quotient < 2**55:
        quotient, rest, scale = quotient * 128 + rest * 128 // divisor, rest * 128 % divisor, scale * 128
    return float(quotient | (rest > 0)) / scale


@kernel
def _copy(scan: Scan, size: int, first: int, end: int) -> int:
    """From the text to the draft, whose new size it returns."""
    for step in range(0, end - first, 8):
        scan.draft[np.uint64(size + step)] = scan.words[np.uint64(first + step)]
    return size + end - first


@kernel
def _add_cell(scan: Scan, size: int, kind: int, cell: int) -> int:
    count = np.uint64(scan.counts[CELLS])
    scan.kinds[count], scan.cells[count], scan.draft[np.uint64(size)] = kind, cell, HOLE
    scan.counts[CELLS] += 1
    return size + 1


@kernel
def _add_record(scan: Scan, first: int, end: int, inside: int) -> bool:
    """Its skeleton is this part of the draft. False if there is no room."""
    record = scan.counts[RECORDS]
    if record == len(scan.records):
        return False
    own = _code(scan.skeletons, scan.draft, first, end)
    scan.records[record, ENVELOPE], scan.records[record, OWN], scan.records[record, INSIDE] = own, own, inside
    scan.records[record, MESSAGE], scan.counts[RECORDS] = scan.counts[MESSAGES], record + 1
    return True


@kernel
def _word(words: Ints, at: int, left: int) -> int:
    """Without the bytes beyond those that are `left`."""
    return int(words[np.uint64(at)] << 8 * max(8 - left, 0))


@kernel
def _code(texts: Texts, words: Ints, first: int, end: int) -> int:
    """The code of this part of `words`, which is added if it is new."""
    digest = length = end - first
    for step in range(0, length, 8):
        digest = (digest ^ _word(words, first + step, length - step)) * 0x2545F4914F6CDD1D
        digest ^= digest >> 32 & 0xFFFFFFFF
    digest = digest * 0x2545F4914F6CDD1D >> 32
    for probe in range(_PROBES):
        slot = np.uint64((digest + probe) & (len(texts.slots) - 2))
        code = texts.slots[slot] - 1
        if code < 0:
            break
        start = texts.starts[code]
        if texts.starts[code + 1] - start == length + 1:
            difference = 0
            for step in range(0, length, 8):
                left = length - step
                difference |= _word(words, first + step, left) ^ _word(texts.words, start + step, left)
            if not difference:
                return int(code)
    code = texts.slots[-1]
    start = texts.starts[code]
    for step in range(0, length, 8):
        texts.words[start + step] = words[first + step]
    texts.words[start + length], texts.starts[code + 1] = _COMMA, start + length + 1
    texts.slots[slot] = texts.slots[-1] = code + 1
    return int(code)
