"""One plain sentence for each alert."""

import math
from collections.abc import Sequence
from itertools import pairwise

from streamdetect.alerts import Evidence, Kind, Reason
from streamdetect.core.evidence.views import VIEWS
from streamdetect.core.expectation.contest import CONTEXTS
from streamdetect.core.params import LONG_BLOCKS
from streamdetect.core.units import DAY, HOUR, MINUTE, SECOND
from streamdetect.core.workspace import Event
from streamdetect.detector.times import micros
from streamdetect.settings.rules import SensorRules, TimeWindow

_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_UNITS = ((DAY, "day"), (HOUR, "hour"), (MINUTE, "minute"), (SECOND, "second"))


def sentence(
    event: Event,
    kind: Kind,
    reason: Reason | None,
    channels: tuple[Evidence, ...],
    rules: SensorRules,
    signals: Sequence[str],
) -> str:
    """`signals` names what the first channel's expectation follows."""
    lasted = span((event.ended if reason else event.time) - event.started)
    if kind == "silent" and reason != "cancelled":
        return f"readings are back after {lasted}" if reason == "recovered" else f"no reading for {lasted}"
    if reason == "cancelled":
        return "the sensor is no longer watched for this; it was not seen to recover"
    first = channels[0] if channels else Evidence("the sensor", None, None, None, None, 1.0)
    if reason == "recovered":
        return f"{first.name} is back to normal after {lasted}"
    if reason:
        return f"{first.name} has been different for {lasted}, which is now taken as normal"
    value, usual, low, high = _figures(first.value, _usual(first), first.low, first.high)
    value += f" {first.unit}" if first.unit else ""
    if event.absent:
        return f"{first.name} has had no value for {span(int(event.seen))}, although the sensor still reports"
    if kind == "stuck":
        return (
            f"{first.name} has stayed at {value} for {span(int(event.seen))}, far longer than it normally holds a value"
        )
    if kind == "out_of_range":
        return f"{first.name} is {value}, outside its valid range of {low} to {high}"
    band = f"about {usual}" if low == high or "?" in (low, high) else f"{low} to {high}"
    context, side = _context(event, signals), "above" if event.seen > event.usual else "below"
    usually = f"{context}it is usually about {usual}"
    match "lasting" if event.lasting else VIEWS[event.view_index]:
        case "lasting":
            return f"{first.name} is {value}, and has not been back to normal for {lasted}"
        case "value" | "density":
            return f"{first.name} is {value}; it is usually {band}"
        case "gap":
            return f"{first.name} is {value}, unlike any value before; the nearest was about {usual}"
        case "change":
            return f"{first.name} jumped to {value}; the readings before it pointed to {band}"
        case "context":
            return f"{first.name} is {value}; {context}it is usually {band}"
        case "context_mean" | "hours_mean":
            return f"{first.name} is {value}, and has kept {side} its level for {lasted}; {usually}"
        case "stopped":
            return f"{first.name} has been {value} for {span(int(event.seen * SECOND))}; {usually}"
        case "dwell":
            return f"{first.name} has stayed near {value} for {span(int(event.seen * SECOND))}, longer than ever"
        case "drift":
            way = "up" if event.seen > 0 else "down"
            return f"{first.name} has drifted {way} by {abs(event.seen):.3g} over the last weeks, and is {value}"
        case "relation":
            others = _listed([channel.name for channel in channels[1:4]]) or "the other channels"
            return f"{first.name} is {value}; going by {others} it should be {band}"
        case "agreement":
            return f"several channels changed at once, most of all {_listed([each.name for each in channels[:3]])}"
        case view:
            return _of_window(first.name, view, event, rules)


def _of_window(name: str, view: str, event: Event, rules: SensorRules) -> str:
    times = LONG_BLOCKS + 1 if view.startswith("long_") else 1
    window = rules.window
    stretch = span(times * micros(window.size)) if isinstance(window, TimeWindow) else f"{times * window} readings"
    seen, usual = _figures(event.seen, event.usual)
    match view.removeprefix("long_"):
        case "spread" if event.usual > 0:
            return f"{name} has varied {event.seen / event.usual:.2g} times as much as usual over the last {stretch}"
        case "spread":
            return f"{name} has started to vary over the last {stretch}"
        case "slope":
            return f"{name} has {'risen' if event.seen > event.usual else 'fallen'} unusually over the last {stretch}"
        case "count":
            return f"{name} had {seen} readings in the last {stretch}; it usually has about {usual}"
        case feature:
            return f"the {feature} of {name} over the last {stretch} is {seen}; it is usually about {usual}"


def _context(event: Event, signals: Sequence[str]) -> str:
    """What the expectation rests on, with a space after it."""
    day, within = divmod(event.weekly, DAY)
    clock = f"around {within // HOUR:02}:{within % HOUR // MINUTE:02} "
    known = [f"{name} of {value:.4g}" for name, value in zip(signals, event.inputs, strict=False)]
    along = f"at {'an' if known[0][0] in 'aeio' else 'a'} {_listed(known)} " if known else ""
    return {
        "flat": along,
        "curve": along,
        "day": along + clock,
        "week": f"{along}on {_WEEKDAYS[day]}s {clock}",
        "cycle": f"{along}at this point of its cycle of {span(event.period)} ",
        "modes": "in this working mode ",
    }[CONTEXTS[event.context]]


def _listed(names: Sequence[str]) -> str:
    *others, last = names or [""]
    return f"{', '.join(others)} and {last}" if others else last


def span(length: int) -> str:
    """A length in microseconds, in the largest unit of which it has two."""
    for size, unit in _UNITS:
        if length >= 2 * size:
            return f"{round(length / size)} {unit}s"
    return "a second" if length == SECOND else f"{length / SECOND:.2g} seconds"


def _usual(evidence: Evidence) -> float | None:
    """A level that all but touches the lower end is that end, or it would take many digits to tell them apart."""
    expected, low, high = evidence.expected, evidence.low, evidence.high
    if expected is None or low is None or high is None:
        return expected
    return low if abs(expected - low) < 1e-3 * abs(high - low) else expected


def _figures(*numbers: float | None) -> list[str]:
    """With four digits, or as many more as it takes to tell them apart."""
    known = sorted({number for number in numbers if number is not None})
    closest = min((b - a for a, b in pairwise(known)), default=0.0)
    texts = []
    for number in numbers:
        if not number:
            texts.append("?" if number is None else "0")
            continue
        whole = math.floor(math.log10(abs(number))) + 1
        digits = min(max(4, whole * (whole < 13), whole + 1 - math.floor(math.log10(closest)) if closest else 6), 15)
        texts.append(f"{number:.{digits}g}")
    return texts
