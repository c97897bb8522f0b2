"""Messages of any kind become rows. Each message's first byte tells its kind."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np

from streamdetect.formats.payloads import documents, line_protocol
from streamdetect.formats.payloads.collector import Collector, Context
from streamdetect.formats.payloads.columns import Alike, Places, picked, sizes
from streamdetect.formats.payloads.roles import Roles, find_roles
from streamdetect.formats.reasons import Unusable
from streamdetect.formats.rows import Rows
from streamdetect.settings.input import InputSettings

_REMEMBERED_FIELDS = 256
_FEWEST_BYTES = 1_000  # less is read sooner one by one than by column

Way = Callable[[Sequence[bytes]], Iterable[Alike]]


class PayloadReader:
    def __init__(self, settings: InputSettings, label: str | None = None) -> None:
        self._settings = settings
        self._find_roles = partial(find_roles, settings, label)
        self._known_roles = lru_cache(maxsize=4_096)(self._find_roles)
        self._avro = None
        if settings.schema_registry or settings.avro_schema:
            from streamdetect.formats.payloads.avro import AvroReader

            self._avro = AvroReader(settings)

    def read(self, messages: Sequence[Any], context: Context) -> Rows:
        collector, longest = Collector(self._settings, context), self._settings.max_message_bytes
        try:
            lengths = sizes(messages)
        except TypeError:  # a tombstone
            lengths = sizes([message or b"" for message in messages])
        for place in np.flatnonzero((lengths == 0) | (lengths > longest)).tolist():
            if messages[place] != b"":
                collector.reject([place], Unusable("tombstone" if messages[place] is None else "too_large"))
                lengths[place] = -1
        unread = np.flatnonzero(lengths >= 0)
        # Each way takes the messages that it can, and the last takes any.
        ways: list[Way] = [partial(self._scanned, lines=False), partial(self._scanned, lines=True)]
        ways.append(lambda rest: self._one_by_one(range(len(rest)), map(_parsed, rest)))
        if self._avro:
            ways.insert(0, lambda rest: self._framed(rest, context, unread))
        for way in ways:
            left = np.ones(len(unread), bool)
            for prefix, columns, rows, positions in way(picked(messages, unread)) if len(unread) else ():
                left[rows], origins = False, unread[rows]
                try:
                    if isinstance(columns, Unusable):
                        raise columns.with_traceback(None)
                    collector.add(self.roles_of(prefix, tuple(columns)), columns, origins, positions)
                except Unusable as fault:
                    collector.reject(origins.tolist(), fault)
            unread = unread[left]
        return collector.finish()

    def roles(self, message: bytes) -> Roles:
        """How a message's first record is read."""
        prefix, flat = self.records(message)[0]
        return self.roles_of(prefix, tuple(flat))

    def _framed(self, messages: Sequence[bytes], context: Context, places: Places) -> Iterator[Alike]:
        assert self._avro
        ids: Sequence[Any] = ()
        if any(context.headers or ()):
            ids = [context.part("$header.__value_schema_id", place) for place in places.tolist()]
        for rows, found in self._avro.read(messages, ids):
            if columns := found if isinstance(found, dict) else documents.as_columns(found, self._settings.records):
                yield Alike("", columns, rows, rows)
            else:
                yield from self._one_by_one(rows.tolist(), found)

    def _scanned(self, messages: Sequence[bytes], *, lines: bool) -> Iterable[Alike]:
        """A format's scanner is compiled only once that format is met."""
        ends = messages[0], messages[-1]
        met = any(b"=" in each and each[:1].isalpha() if lines else each.startswith((b"{", b"[")) for each in ends)
        if not met or len(messages) * max(map(len, ends)) < _FEWEST_BYTES:
            return ()
        from streamdetect.formats.payloads import skeletons

        return skeletons.tables(messages, self._settings.records, lines=lines)

    def _one_by_one(self, places: Iterable[int], found: Iterable[Any]) -> Iterator[Alike]:
        # One flat list for each group: a tuple for each record would keep the garbage collector busy.
        alike: dict[tuple[str, tuple[str, ...]], list[Any]] = defaultdict(list)
        for origin, document in zip(places, found, strict=True):
            try:
                for position, (prefix, flat) in enumerate(self._records_in(document)):
                    alike[prefix, tuple(flat)] += (origin, position, *flat.values())
            except Unusable as fault:
                yield Alike("", fault, np.array([origin]), np.array([0]))
        for (prefix, keys), group in alike.items():
            origins, positions, *columns = (group[place :: 2 + len(keys)] for place in range(2 + len(keys)))
            yield Alike(prefix, dict(zip(keys, columns, strict=True)), np.array(origins), np.array(positions))

    def roles_of(self, prefix: str, keys: tuple[str, ...]) -> Roles:
        return (self._known_roles if len(keys) <= _REMEMBERED_FIELDS else self._find_roles)(prefix, keys)

    def records(self, message: bytes) -> list[documents.Record]:
        return self._records_in(_parsed(message))

    def _records_in(self, document: Any) -> list[documents.Record]:
        if isinstance(document, Unusable):
            raise document.with_traceback(None)
        if found := documents.records(document, self._settings.records):
            return found
        raise Unusable("no_values", "the message holds no reading")


def _parsed(message: bytes) -> Any:
    """The document, or else why there is none."""
    if message[:1] == b"\0":
        return Unusable("unknown_schema", "the message looks like Avro, and no schema is configured")
    try:
        if b"=" not in message or message.lstrip(b"\xef\xbb\xbf \t\r\n")[:1] in b'{["':
            return documents.parse_json(message)
        return line_protocol.parse(message.decode())
    except UnicodeError:
        return Unusable("unreadable", "the message is not UTF-8 text")
    except Unusable as fault:
        return fault
