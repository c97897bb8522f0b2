"""The log of a long-running command, on standard error."""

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


def start_logging(settings: OperationsSettings, *libraries: str) -> None:
    """The loggers named in `libraries` are shown only when debugging."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(settings.log_format == "json"))
    logger, debugging = logging.getLogger("streamdetect"), settings.log_level == "debug"
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(settings.log_level.upper())
    # Libraries log each retry as an error, and at their own debug level some print their settings, password and all.
    for library in map(logging.getLogger, libraries):
        library.handlers, library.propagate = [handler if debugging else logging.NullHandler()], False
        library.setLevel(logging.INFO if debugging else logging.WARNING)
