"""A group's changes as messages for people. Only `recovered` is ever worded as a recovery."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import Literal

from streamdetect.alerts import Alert, Reason
from streamdetect.notify.destination import Change
from streamdetect.notify.grouping import label_of

Tone = Literal["info", "success", "warning", "failure"]

MOST_LINES, LONGEST_NAME, LONGEST_LINE = 50, 120, 500
_VERBS = {"silent": "fell silent", "stuck": "got stuck", "out_of_range": "went out of range"}
_ENDINGS = {
    "recovered": "recovered",
    "new_normal": "stayed different, which is taken as the new normal",
    "cancelled": "may still be at fault, but the alert was cancelled",
}
# Services differ in whether a title is markup, so only a name that is text in all of them may stand in one.
_PLAIN = re.compile(r"[^\W_]+(?:(?:[ _./:-]|, )[^\W_]+)*")


@dataclass(frozen=True)
class Message:
    title: str
    lines: Sequence[str]
    """Of the first changes; the rest are only counted."""
    tone: Tone
    changes: Sequence[Change]

    def body(self, lines: int) -> str:
        rest = len(self.changes) - len(shown := self.lines[:lines])
        return "\n".join([*shown, f"and {rest:,} more"] if rest else shown)


def messages(
    changes: Sequence[Change], others: Iterable[Alert], group_by: Sequence[str], zone_of: Callable[[str], tzinfo]
) -> Iterator[Message]:
    """One for each way in which incidents ended, and then one for those that are open: good news never comes last."""
    stories: defaultdict[tuple[Reason | None, bool], list[Change]] = defaultdict(list)
    for change in sorted(changes, key=lambda each: (each.faults[-1].severity != "critical", each.latest.time)):
        reason = change.latest.reason
        stories[reason, bool(reason and not change.sent)].append(change)
    trouble = stories.pop((None, False), [])
    still_open = [*others, *(change.latest for change in trouble)] if stories else []
    faulty = {alert.sensor: alert for alert in still_open}
    for (reason, unheard), own in sorted(stories.items(), key=lambda story: story[0][0] != "recovered"):
        assert reason
        faults = [change.faults[-1] for change in own]
        title = f"{_subject(faults, group_by)} {_verb(faults) + ' and ' if unheard else ''}{_ENDINGS[reason]}"
        title += f" at {_clock(max((change.latest for change in own), key=lambda alert: alert.time), zone_of)}"
        if count := len(still_open):
            title += f"; {count:,} {'incident is' if count == 1 else 'incidents are'} still open"
        lines = [_line(change, faulty.get(change.latest.sensor)) for change in own[:MOST_LINES]]
        yield Message(title, lines, "success" if reason == "recovered" and not count else "info", own)
    if trouble:
        worse = all(change.sent for change in trouble)
        first = min((change.alerts[0] for change in trouble), key=lambda alert: alert.time)
        faults = [change.latest for change in trouble]
        title = f"{_subject(faults, group_by)} {'got worse' if worse else _verb(faults)} at {_clock(first, zone_of)}"
        tone: Tone = "failure" if trouble[0].latest.severity == "critical" else "warning"
        yield Message(title, [_line(change) for change in trouble[:MOST_LINES]], tone, trouble)


def headline(faults: Sequence[Alert], group_by: Sequence[str], zone_of: Callable[[str], tzinfo]) -> str:
    """The title for a group's open incidents, given the last alert of each."""
    first = min(faults, key=lambda alert: alert.started)
    return f"{_subject(faults, group_by)} {_verb(faults)} at {_local(first.started, zone_of(first.sensor))}"


def sentence(change: Change) -> str:
    """How the incident stands, without the sensor's name."""
    latest, fault = change.latest, change.faults[-1]
    if not latest.reason:
        return latest.message
    ending = {
        "recovered": latest.message,
        "new_normal": "it is still different, and this is taken as the new normal",
        "cancelled": "the incident was cancelled, and the fault may remain",
    }[latest.reason]
    return ending if fault is latest else f"{ending} (it was: {fault.message})"


def _line(change: Change, other: Alert | None = None) -> str:
    latest = change.latest
    flags = ["worse"] * bool(change.sent) + ["critical"] * (latest.severity == "critical")
    state = f" ({', '.join(flags)})" if flags and not latest.reason else ""
    warning = f"; another incident ({other.kind}) is still open" if other else ""
    return f"{_tidy(latest.sensor, LONGEST_NAME)}{state}: {_tidy(sentence(change), LONGEST_LINE)}{warning}"


def _subject(faults: Sequence[Alert], group_by: Sequence[str]) -> str:
    sensors, places, first = {alert.sensor for alert in faults}, [], faults[0]
    for name in group_by:
        value, *different = {label_of(alert, name) for alert in faults}
        if not different and name in first.labels and _is_plain(f"{name} {value}"):
            places.append(f"{name} {value}")
    alone = first.sensor if _is_plain(first.sensor) else "A sensor"
    subject = f"{len(sensors):,} sensors" if len(sensors) > 1 else alone
    return f"{subject} at {', '.join(places)}" if places else subject


def _verb(faults: Sequence[Alert]) -> str:
    verb, *different = {_VERBS.get(alert.kind, "became abnormal") for alert in faults}
    return "raised alerts" if different else verb


def _clock(alert: Alert, zone_of: Callable[[str], tzinfo]) -> str:
    """When it began or ended, on the sensor's own clock."""
    moment = alert.ended or (alert.started if alert.status == "opened" else alert.time)
    return _local(moment, zone_of(alert.sensor))


def _local(moment: datetime, zone: tzinfo) -> str:
    local = moment.astimezone(zone)
    return f"{local:%H:%M %Z} on {local.day} {local:%b}"


def _is_plain(text: str) -> bool:
    return len(text) <= LONGEST_NAME and bool(_PLAIN.fullmatch(text))


def _tidy(text: str, longest: int) -> str:
    """On one line and of bounded length, with control characters spelled out."""
    text = text if len(text) <= longest else f"{text[: longest // 2]}…{text[-longest // 2 :]}"
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)
