"""Whether the brokers are of a release on which alerts are published exactly once."""

import logging
from contextlib import closing

from streamdetect.errors import StreamdetectError
from streamdetect.kafka.clients import Client
from streamdetect.kafka.clients.kafka_python import PythonClient

log = logging.getLogger("streamdetect")
_FENCING = 3  # the version of TxnOffsetCommit that names the member, from Kafka 2.5
_DROPS_MARKERS = 30  # the `metadata.version` of Kafka 4.3. Brokers do not tell their patch release.


def check_brokers(client: Client) -> None:
    """Only kafka-python shows what a broker supports, and it cannot use settings that are meant for librdkafka."""
    settings = client.settings
    if not isinstance(client, PythonClient) and (settings.properties or settings.sasl_mechanism == "OAUTHBEARER"):
        log.info("the brokers' release is not checked with these settings; it must be 2.5 or later")
        return
    try:
        with closing(PythonClient(settings).admin()) as admin:
            offset_commit, metadata = admin.versions()
    except StreamdetectError as error:
        log.warning("the brokers' release could not be checked: %s", error)
        return
    if offset_commit < _FENCING:
        raise StreamdetectError(
            "the brokers cannot refuse the transactions of a worker that has lost its partitions, "
            "so alerts could be repeated; use Kafka 2.5 or later"
        )
    if metadata >= _DROPS_MARKERS:
        log.warning(
            "the brokers are Kafka 4.3 or later. Releases 4.3.0 to 4.3.2 and 4.4.0 can leave a transaction open "
            "when a broker restarts (KAFKA-20734), and readers of alerts then stall behind it"
        )
