"""Which failures waiting can mend. Both clients' errors are sorted here, by the protocol's error codes."""

from collections.abc import Callable

from kafka import errors as protocol

from streamdetect.errors import StreamdetectError
from streamdetect.formats.ahead import in_background

# Not retriable as the same request, but they only say that this session's place, producer or position is out of date.
_ENDS_THE_SESSION = (
    protocol.IllegalGenerationError,
    protocol.UnknownMemberIdError,
    protocol.RebalanceInProgressError,
    protocol.ProducerFencedError,
    protocol.InvalidProducerEpochError,
    protocol.InvalidProducerIdMappingError,
    protocol.InvalidTxnStateError,
    protocol.TransactionAbortableError,
    protocol.TransactionCoordinatorFencedError,
    protocol.UnknownProducerIdError,
    protocol.OutOfOrderSequenceNumberError,
    protocol.OperationNotAttemptedError,
    protocol.OffsetOutOfRangeError,
    protocol.BrokerNotAvailableError,
)


class Disconnected(StreamdetectError):
    """The cluster is out of reach or has dropped this member. Nothing is known of a transaction in progress."""


class Aborted(Disconnected):
    """The transaction certainly did not commit, and the clients are still usable."""


class Refused(StreamdetectError):
    """Waiting does not mend this."""


class TopicConfigRefused(Refused):
    """The cluster does not allow a topic to have these settings."""


def within[T](seconds: float, call: Callable[[], T]) -> T:
    """Both clients have calls that can hang for ever, as when a coordinator dies. Their thread can be left behind."""
    try:
        return in_background(call).result(seconds)
    except TimeoutError:
        raise Disconnected(f"no answer in {seconds:g} seconds") from None


def classify(code: int, cause: str, topic: str | None) -> Disconnected | Refused:
    """For an error that a broker answered with."""
    kind = protocol.for_code(code)
    if kind.retriable or kind in _ENDS_THE_SESSION:
        return Disconnected(f"{cause} (topic {topic!r})" if topic else cause)
    if kind in (protocol.InvalidConfigurationError, protocol.PolicyViolationError):
        return TopicConfigRefused(str(refused(cause, topic)))
    return refused(cause, topic)


def first_cause(failures: list[StreamdetectError]) -> StreamdetectError:
    """One refused message fails the rest of its transaction, with errors that look like an outage."""
    return next((each for each in failures if not isinstance(each, Disconnected)), failures[0])


def refused(cause: str, topic: str | None) -> Refused:
    return Refused(f"Kafka refused a request for the topic {topic!r}: {cause}" if topic else f"Kafka refused: {cause}")
