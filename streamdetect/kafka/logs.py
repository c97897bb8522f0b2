"""The log of the Kafka commands, on standard error."""

import json
import logging
from datetime import UTC, datetime

from streamdetect.settings.operations import OperationsSettings


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        level, message = record.levelname.lower(), super().format(record)
        if self._as_json:
            return json.dumps({"time": time, "level": level, "logger": record.name, "message": message})
        return f"{time} {level:7} {message}"


def start_logging(settings: OperationsSettings) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(settings.log_format == "json"))
    own = logging.getLogger("streamdetect")
    own.handlers, own.propagate = [handler], False
    own.setLevel(settings.log_level.upper())
    # The clients log each retry as an error, and kafka-python's debug level prints its settings, password and all.
    clients = logging.getLogger("kafka")
    clients.handlers, clients.propagate = [handler if settings.log_level == "debug" else logging.NullHandler()], False
    clients.setLevel(logging.INFO if settings.log_level == "debug" else logging.WARNING)
