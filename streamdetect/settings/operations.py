"""The `[operations]` section."""

from typing import Annotated, Literal

from pydantic import Field

from streamdetect.settings.base import Section


class OperationsSettings(Section):
    """A worker's metrics and health checks, and the log of any long-running command."""

    host: str = "127.0.0.1"
    """The address on which `/metrics`, `/live` and `/ready` are served."""
    port: Annotated[int, Field(ge=0, le=65_535)] | None = None
    """Their port. By default 9464, or any free one when that is taken; the log says which."""
    log_format: Literal["text", "json"] = "text"
    """`json` writes one object a line."""
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    """The least that is logged. `debug` includes the Kafka client's own messages."""
