"""What the readings suggest, as changes."""

from streamdetect.evaluation.dataset import Dataset
from streamdetect.evaluation.tuning.changes import Change, Choice
from streamdetect.proposals import propose
from streamdetect.settings import Settings


def proposed(past: Dataset, settings: Settings, *, naive: bool) -> dict[str, list[Change]]:
    """By setting."""
    changes: dict[str, list[Change]] = {}
    for each in propose(past.readings, settings, past.names, naive=naive):
        changes.setdefault(each.setting, []).extend(Change(path, each.value, each.reason) for path in each.paths())
    return changes


def all_taken(proposals: dict[str, list[Change]]) -> Choice:
    changes = [change for each in proposals.values() for change in each]
    return Choice(changes, [finding(*each) for each in proposals.items()])


def finding(setting: str, changes: list[Change]) -> str:
    more = f" (and {len(reasons) - 1:,} more)" if len(reasons := {each.reason for each in changes}) > 1 else ""
    return f"{setting}: set; {changes[0].reason}{more}."
