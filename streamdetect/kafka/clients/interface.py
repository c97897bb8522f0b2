"""All that the worker asks of a Kafka client.

Owning partitions (`Member`) is kept apart from reading them (`Reader`), so a rebalance never moves a read position.
Every call ends within a bounded time. A failure is `Aborted`, `Disconnected`, `Refused` or a `ConfigError`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from streamdetect.errors import ConfigError
from streamdetect.kafka.clients.errors import Aborted, Disconnected
from streamdetect.settings.kafka import KafkaSettings

REQUEST_SECONDS = 10.0
# Enough to spread the cost of a call thin, and little enough to stay in the processor's cache.
POLL_MESSAGES, FETCH_BYTES = 5_000, 2 << 20
BATCH_BYTES = 256 << 10
Headers = Sequence[tuple[str, bytes]]


class Record(NamedTuple):
    """A message to send. Without a partition it goes where Java's partitioner would put its key."""

    topic: str
    key: bytes | None
    value: bytes | None
    partition: int | None = None
    headers: Headers = ()


class Offset(NamedTuple):
    """A committed offset and the metadata stored with it."""

    position: int
    metadata: str = ""


Offsets = Mapping[tuple[str, int], Offset]


@dataclass(frozen=True, slots=True)
class Messages:
    """Consecutive messages of one partition: columns for what is always needed, look-ups for the rest."""

    raw: Sequence[Any]
    values: Sequence[bytes | None]
    keys: Sequence[bytes | None]
    timestamps: Sequence[int]
    offset_of: Callable[[Any], int]
    headers_of: Callable[[Any], Headers | None]

    def __len__(self) -> int:
        return len(self.raw)

    def __getitem__(self, part: slice) -> Messages:
        columns = self.raw[part], self.values[part], self.keys[part], self.timestamps[part]
        return Messages(*columns, self.offset_of, self.headers_of)

    def __add__(self, more: Messages) -> Messages:
        columns = [*self.raw, *more.raw], [*self.values, *more.values], [*self.keys, *more.keys]
        return Messages(*columns, [*self.timestamps, *more.timestamps], self.offset_of, self.headers_of)

    def offset(self, index: int) -> int:
        return self.offset_of(self.raw[index])

    def offsets(self) -> list[int]:
        return list(map(self.offset_of, self.raw))

    def headers(self) -> list[Headers | None]:
        return list(map(self.headers_of, self.raw))


class Admin(ABC):
    @abstractmethod
    def partitions(self, topic: str) -> int:
        """How many it has, or 0 if there is no such topic. Asking never creates it."""

    @abstractmethod
    def config(self, topic: str) -> dict[str, str]: ...

    @abstractmethod
    def create(self, topic: str, partitions: int, config: Mapping[str, str]) -> None:
        """With the cluster's default replication. It is no error if the topic exists."""

    def watermarks(self, topic: str, partitions: Iterable[int], *, high: bool) -> dict[int, int]:
        """The first offsets, or the high watermarks, which lie beyond any open transaction."""
        return self.offsets_at(topic, partitions, -1 if high else -2)  # the protocol's names for them

    @abstractmethod
    def offsets_at(self, topic: str, partitions: Iterable[int], timestamp: int) -> dict[int, int]:
        """The first offset with this record timestamp or a later one, or -1."""

    @abstractmethod
    def has_members(self, group: str) -> bool:
        """True too for a group of Kafka 2.5, which does not say."""

    @abstractmethod
    def close(self) -> None: ...


class Reader(ABC):
    """Reads the committed messages of chosen partitions of one topic. An offset that is gone is `Disconnected`."""

    @abstractmethod
    def follow(self, partition: int, offset: int) -> None: ...

    @abstractmethod
    def drop(self, partition: int) -> None: ...

    @abstractmethod
    def poll(self, seconds: float) -> dict[int, Messages]: ...

    @abstractmethod
    def position(self, partition: int) -> int:
        """All messages before this offset have been returned. It moves past transaction markers too."""

    @abstractmethod
    def committed(self, topic: str, partition: int) -> Offset | None:
        """The group's offset. Raises TimeoutError while a transaction can change it, or no coordinator is ready."""

    @abstractmethod
    def close(self) -> None: ...


class Member(ABC):
    """A place in the consumer group. Once it is lost it is never regained: join again with a new one."""

    def __init__(self) -> None:
        self.owned: set[int] = set()
        self.joined = False
        self._revoked: set[int] = set()
        self._lost = False
        self._identity: str | None = None

    def poll(self) -> set[int]:
        """Take part in the group. Returns the partitions taken away since the last call, even if they came back."""
        self._poll()
        if self._lost:
            raise Disconnected("the group dropped this worker")
        revoked, self._revoked = self._revoked, set()
        return revoked

    def fence(self) -> object:
        """The proof of membership that the broker checks when offsets join a transaction."""
        proof, identity = self._membership()
        # A client that has left the group offers an empty identity, which the broker would accept unchecked.
        if self._lost or identity != self._identity:
            raise Disconnected("the group dropped this worker")
        if proof is None:
            raise Aborted("the group is rebalancing")
        return proof

    def _on_assigned(self, partitions: Iterable[Any], identity: str) -> None:
        self._lost |= bool(self.owned) and identity != self._identity
        self._identity, self.joined = identity, True
        self.owned |= {each.partition for each in partitions}

    def _on_revoked(self, partitions: Iterable[Any], *, lost: bool = False) -> None:
        numbers = {each.partition for each in partitions}
        self._lost |= lost
        self._revoked |= numbers
        self.owned -= numbers

    @abstractmethod
    def _poll(self) -> None: ...

    @abstractmethod
    def _membership(self) -> tuple[object | None, str | None]:
        """The client's group metadata, unless a rebalance has made it useless, and its member id."""

    @abstractmethod
    def close(self) -> None: ...


class Writer(ABC):
    @abstractmethod
    def write(self, records: Iterable[Record]) -> None:
        """Send, and wait until all replicas have everything."""

    @abstractmethod
    def commit(self, records: Iterable[Record], offsets: Offsets, fence: object) -> None:
        """Send the records and the offsets in one transaction."""

    @abstractmethod
    def close(self) -> None: ...


class Client(ABC):
    """Makes the four roles for one client library."""

    name: str

    def __init__(self, settings: KafkaSettings) -> None:
        self.settings = settings

    @abstractmethod
    def admin(self) -> Admin: ...

    @abstractmethod
    def reader(self, topic: str, fetch_wait_ms: int = 100) -> Reader:
        """A newly followed partition waits for the fetch in progress, which a broker holds for `fetch_wait_ms`."""

    @abstractmethod
    def member(self) -> Member: ...

    @abstractmethod
    def writer(self, transactional_id: str | None = None, batch_bytes: int = BATCH_BYTES) -> Writer:
        """With an id, it first settles any transaction that an earlier writer of that id left open.

        A topic's `max.message.bytes` limits a whole batch of messages, so `batch_bytes` must be within it.
        """

    def _security_protocol(self) -> str:
        settings = self.settings
        tls = settings.tls or settings.tls_ca_file or settings.tls_cert_file
        return ("SASL_" if settings.sasl_mechanism else "") + ("SSL" if tls else "PLAINTEXT")

    def _password(self) -> str | None:
        if path := self.settings.sasl_password_file:
            try:
                return path.read_text("utf-8-sig").rstrip("\r\n")
            except (OSError, UnicodeError) as error:
                raise ConfigError(f"cannot read kafka.sasl_password_file: {error}") from None
        return self.settings.sasl_password.get_secret_value() if self.settings.sasl_password else None

    def _milliseconds(self) -> tuple[int, int, int, int]:
        """The heartbeat interval, and the session, poll and transaction timeouts."""
        lengths = self.settings.session_timeout, self.settings.max_poll_interval, self.settings.transaction_timeout
        session, poll, transaction = (int(length.total_seconds() * 1000) for length in lengths)
        return min(1000, session // 6), session, poll, transaction
