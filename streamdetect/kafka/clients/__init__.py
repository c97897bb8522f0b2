"""One narrow interface, and an adapter to it for each Kafka client library."""

from importlib.util import find_spec

from streamdetect.errors import ConfigError
from streamdetect.kafka.clients.interface import (
    POLL_MESSAGES,
    Aborted,
    Admin,
    Client,
    Disconnected,
    Member,
    Messages,
    Offset,
    Offsets,
    Reader,
    Record,
    Writer,
)
from streamdetect.settings.kafka import KafkaSettings

__all__ = [
    "POLL_MESSAGES",
    "Aborted",
    "Admin",
    "Client",
    "Disconnected",
    "Member",
    "Messages",
    "Offset",
    "Offsets",
    "Reader",
    "Record",
    "Writer",
    "choose_client",
]


def choose_client(settings: KafkaSettings) -> Client:
    installed = find_spec("confluent_kafka") is not None
    if settings.client == "confluent" and not installed:
        raise ConfigError('kafka.client is "confluent", but confluent-kafka is not installed; install the "fast" extra')
    able = settings.sasl_mechanism not in ("GSSAPI", "AWS_MSK_IAM")
    if settings.client == "confluent" or (settings.client == "auto" and installed and able):
        from streamdetect.kafka.clients.confluent import ConfluentClient

        return ConfluentClient(settings)
    from streamdetect.kafka.clients.kafka_python import PythonClient

    return PythonClient(settings)
