"""From the settings to the destinations, each with the alerts that it wants and how it groups them."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from streamdetect.alerts import Alert, Severity
from streamdetect.errors import ConfigError
from streamdetect.notify.alertmanager import Alertmanager
from streamdetect.notify.apprise import AppriseAddress
from streamdetect.notify.destination import Destination
from streamdetect.notify.grouping import BUILT_IN, label_of
from streamdetect.settings import Settings

log = logging.getLogger("streamdetect")


@dataclass(frozen=True)
class Route:
    destination: Destination
    min_severity: Severity = "warning"
    match: Mapping[str, Sequence[str]] = field(default_factory=dict)
    group_by: Sequence[str] = ()
    wait_seconds: float = 0.0

    def wants(self, alert: Alert) -> bool:
        severe = self.min_severity in ("warning", alert.severity)
        return severe and all(label_of(alert, name) in values for name, values in self.match.items())


def routes(settings: Settings) -> list[Route]:
    """One for each address under `[notify]`."""
    notify, found = settings.notify, list[Route]()
    for address in notify.alertmanager:  # it does its own grouping
        found.append(Route(Alertmanager(address.get_secret_value()), notify.min_severity, notify.match))
    for place, entry in enumerate(notify.urls):
        destination = AppriseAddress(entry.url.get_secret_value(), f"notify.urls[{place}]", settings)
        severity = entry.min_severity or notify.min_severity
        match = notify.match if entry.match is None else entry.match
        found.append(Route(destination, severity, match, notify.group_by, notify.group_wait.total_seconds()))
    if len({route.destination.name for route in found}) < len(found):
        raise ConfigError("an address stands twice under [notify]; give it once, with a list of values in its match")
    _warn_of_unknown_labels(settings, found)
    return found


def _warn_of_unknown_labels(settings: Settings, found: Sequence[Route]) -> None:
    """Not an error, because the workers may have another file. But a misspelt filter would pass nothing, in silence."""
    known = {label for table in (settings.defaults, *settings.sensors.values()) for label in table.labels.items()}
    names = {name for name, _ in known}
    unknown = {name for route in found for name in route.group_by if name not in names and name not in BUILT_IN}
    for route in found:
        wanted = ((name, value) for name, values in route.match.items() if name not in BUILT_IN for value in values)
        unknown |= {f"{name} = {value}" for name, value in wanted if (name, value) not in known}
    for label in sorted(unknown):
        log.warning("[notify] uses the label %r, which this configuration gives to no sensor", label)
