"""The `[kafka]` section."""

from typing import Literal

from streamdetect.settings.base import Section


class KafkaSettings(Section):
    """The cluster and the topics."""

    bootstrap_servers: str = "localhost:9092"
    """Brokers to connect to, separated by commas."""
    group_id: str = "streamdetect"
    """Workers with the same group share the partitions."""
    input_topic: str = "readings"
    """Where readings arrive."""
    alert_topic: str = "anomalies"
    """Where alerts go, keyed by sensor."""
    client: Literal["auto", "confluent", "kafka-python"] = "auto"
    """`auto` is confluent-kafka when it is installed, and kafka-python otherwise."""
