"""What a command tells its supervisor: whether it is alive and ready, and its metrics."""

import time

from prometheus_client import CollectorRegistry, Counter, Gauge, ProcessCollector

_BLOCKED_SECONDS = 5.0


class Health:
    def __init__(self, patience: float) -> None:
        """The command is alive while it has called `beat` within `patience` seconds."""
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self.serving = self.failed = False
        self._patience = patience
        self.beat()

    def beat(self) -> None:
        self._last_beat = time.monotonic()

    @property
    def alive(self) -> bool:
        return not self.failed and time.monotonic() - self._last_beat < self._patience

    @property
    def ready(self) -> bool:
        """Any long wait of the main loop shows here, whatever it is for."""
        return self.serving and self.alive and time.monotonic() - self._last_beat < _BLOCKED_SECONDS

    def counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(name, meaning, labels, namespace="streamdetect", registry=self.registry)

    def gauge(self, name: str, meaning: str) -> Gauge:
        return Gauge(name, meaning, namespace="streamdetect", registry=self.registry)
