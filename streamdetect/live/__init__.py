"""A long-running detector without Kafka: on lines as they arrive, with the console and `[notify]`."""

from streamdetect.live.watch import Watch

__all__ = ["Watch"]
