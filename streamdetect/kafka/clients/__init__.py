"""One narrow interface, and an adapter to it for each Kafka client library."""

from importlib.util import find_spec

from streamdetect.errors import ConfigError
from streamdetect.kafka.clients.errors import Aborted, Disconnected, Refused, TopicConfigRefused
from streamdetect.kafka.clients.interface import (
    POLL_MESSAGES,
    Admin,
    Client,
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
    "Refused",
    "TopicConfigRefused",
    "Writer",
    "choose_client",
]

# Only kafka-python has these mechanisms, and each needs a package: its name, and the extra that installs it.
_NEEDS = {"GSSAPI": ("gssapi", "kerberos"), "AWS_MSK_IAM": ("botocore", "aws")}


def choose_client(settings: KafkaSettings) -> Client:
    installed = find_spec("confluent_kafka") is not None
    if settings.client == "confluent" and not installed:
        raise ConfigError('kafka.client is "confluent", but confluent-kafka is not installed; install the "fast" extra')
    able = settings.sasl_mechanism not in _NEEDS
    if settings.client == "confluent" or (settings.client == "auto" and installed and able):
        from streamdetect.kafka.clients.confluent import ConfluentClient

        return ConfluentClient(settings)
    if (needs := _NEEDS.get(settings.sasl_mechanism or "")) and not find_spec(needs[0]):
        raise ConfigError(f'{settings.sasl_mechanism} needs the package {needs[0]}; install the "{needs[1]}" extra')
    from streamdetect.kafka.clients.kafka_python import PythonClient

    return PythonClient(settings)
