"""The alert topic, delivered to each destination by a thread and a consumer group of its own."""

from streamdetect.kafka.notifier.notifier import notify

__all__ = ["notify"]
