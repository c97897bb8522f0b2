"""The `[notify]` section."""

from datetime import timedelta
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, SecretStr

from streamdetect.settings.base import Duration, Section
from streamdetect.settings.rules import LabelValue

Several = BeforeValidator(lambda given: [given] if isinstance(given, str | int) else given)
Values = Annotated[tuple[LabelValue, ...], Several, Field(min_length=1)]


def _as_table(entry: Any) -> Any:
    return {"url": entry} if isinstance(entry, str) else entry


class Address(Section):
    """An address with a filter of its own, as in `{ url = "...", match = { team = "electrical" } }`."""

    url: SecretStr
    """An Apprise address."""
    min_severity: Literal["warning", "critical"] | None = None
    """Replaces that of `[notify]`."""
    match: dict[str, Values] | None = None
    """Replaces that of `[notify]`."""


class NotifySettings(Section):
    """Where [`streamdetect notify`](operating.md) sends alerts."""

    alertmanager: Annotated[tuple[SecretStr, ...], Several] = ()
    """Alertmanager's address, as in `"http://localhost:9093"`. For a cluster, list every member."""
    urls: Annotated[tuple[Annotated[Address, BeforeValidator(_as_table)], ...], Several] = ()
    """Apprise addresses. For tokens, prefer `STREAMDETECT_NOTIFY__URLS`."""
    group_by: Annotated[tuple[str, ...], Several] = ()
    """Alerts that agree in these labels share a message to `urls`. `sensor` and `kind` count as labels."""
    group_wait: Duration = timedelta(seconds=30)
    """How long the first alert of a message waits for others."""
    min_severity: Literal["warning", "critical"] = "warning"
    """An incident is sent once it is at least this severe."""
    match: dict[str, Values] = Field(default_factory=dict)
    """Send only the alerts that have all these labels, as in `{ site = ["north", "east"], team = "electrical" }`."""

    @property
    def anywhere(self) -> bool:
        return bool(self.alertmanager or self.urls)
