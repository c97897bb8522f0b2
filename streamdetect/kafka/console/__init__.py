"""The console of a Kafka group. It keeps nothing that it does not read from the group's topics."""

from streamdetect.kafka.console.console import console

__all__ = ["console"]
