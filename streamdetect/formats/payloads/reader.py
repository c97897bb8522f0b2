"""Messages of any kind become rows. Each message's first byte tells its kind."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

from streamdetect.formats.payloads import documents, line_protocol, shapes
from streamdetect.formats.payloads.collector import Collector, Context
from streamdetect.formats.payloads.roles import Roles, find_roles
from streamdetect.formats.reasons import Unusable
from streamdetect.formats.rows import Rows
from streamdetect.settings.input import InputSettings

_REMEMBERED_FIELDS = 256


class PayloadReader:
    def __init__(self, settings: InputSettings, label: str | None = None) -> None:
        self._settings = settings
        self._find_roles = partial(find_roles, settings, label)
        self._known_roles = lru_cache(maxsize=4_096)(self._find_roles)
        self._avro = None
        if settings.schema_registry or settings.avro_schema:
            from streamdetect.formats.payloads.avro import AvroReader

            self._avro = AvroReader(settings)

    def read(self, messages: Sequence[bytes | None], context: Context) -> Rows:
        collector = Collector(self._settings, context)
        if not self._read_uniform(messages, collector):
            self._read_each(messages, self._read_lines(messages, collector), collector)
        return collector.finish()

    def roles(self, message: bytes) -> Roles:
        """How a message's first record is read."""
        prefix, flat = self.records(message)[0]
        return self.roles_of(prefix, tuple(flat))

    def _read_uniform(self, messages: Sequence[Any], collector: Collector) -> bool:
        try:
            if max(map(len, messages)) > self._settings.max_message_bytes:
                return False
            if not (columns := shapes.columns(messages, self._settings.records)):
                return False
            roles = self.roles_of("", tuple(columns))
        except (TypeError, ValueError, Unusable):  # a tombstone, no message at all, or a fault for `_read_each` to name
            return False
        collector.add(roles, dict(columns), range(len(messages)), range(len(messages)))
        return True

    def _read_lines(self, messages: Sequence[bytes | None], collector: Collector) -> Sequence[int]:
        """Read what is plain line protocol, and give the places of the other messages."""
        done: set[int] = set()
        for columns, origins in line_protocol.columns(messages, self._settings.max_message_bytes):
            with suppress(Unusable):
                collector.add(self.roles_of("", tuple(columns)), columns, origins, [0] * len(origins))
                done.update(origins)
        return [] if len(done) == len(messages) else [each for each in range(len(messages)) if each not in done]

    def _read_each(self, messages: Sequence[bytes | None], places: Sequence[int], collector: Collector) -> None:
        if self._avro:
            self._avro.new_batch()
        # One flat list for each group: a tuple for each record would keep the garbage collector busy.
        alike: dict[tuple[str, tuple[str, ...]], list[Any]] = defaultdict(list)
        for origin in places:
            try:
                for position, (prefix, flat) in enumerate(self.records(messages[origin])):
                    alike[prefix, tuple(flat)] += (origin, position, *flat.values())
            except Unusable as fault:
                collector.rejected.append((origin, fault.reason, str(fault)))
        for (prefix, keys), group in alike.items():
            width = 2 + len(keys)
            origins, positions, *columns = (group[place::width] for place in range(width))
            try:
                collector.add(self.roles_of(prefix, keys), dict(zip(keys, columns, strict=True)), origins, positions)
            except Unusable as fault:
                collector.rejected += [(origin, fault.reason, str(fault)) for origin in origins]

    def roles_of(self, prefix: str, keys: tuple[str, ...]) -> Roles:
        return (self._known_roles if len(keys) <= _REMEMBERED_FIELDS else self._find_roles)(prefix, keys)

    def records(self, message: bytes | None) -> list[documents.Record]:
        if message is None:
            raise Unusable("tombstone")
        if len(message) > self._settings.max_message_bytes:
            raise Unusable("too_large", f"the message has {len(message):,} bytes")
        if found := documents.records(self._document(message), self._settings.records):
            return found
        raise Unusable("no_values", "the message holds no reading")

    def _document(self, message: bytes) -> Any:
        if message[:1] == b"\0":
            if not self._avro:
                raise Unusable("unknown_schema", "the message looks like Avro, and no schema is configured")
            return self._avro.read(message)
        if b"=" not in message or message.lstrip(b"\xef\xbb\xbf \t\r\n")[:1] in b'{["':
            return documents.parse_json(message)
        try:
            return line_protocol.parse(message.decode())
        except UnicodeError:
            raise Unusable("unreadable", "the message is not UTF-8 text") from None
