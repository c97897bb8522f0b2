"""Which alerts belong together."""

from collections.abc import Sequence

from streamdetect.alerts import Alert

BUILT_IN = ("sensor", "kind")

Group = tuple[str, ...]


def label_of(alert: Alert, name: str) -> str:
    """The sensor's label of this name, or else the alert's own field, or else nothing."""
    return alert.labels.get(name, getattr(alert, name) if name in BUILT_IN else "")


def group_of(alert: Alert, group_by: Sequence[str]) -> Group:
    return tuple(label_of(alert, name) for name in group_by)
