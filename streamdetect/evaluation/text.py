"""Evaluations as lines of text."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from streamdetect.evaluation.evaluate import OURS, Evaluation
from streamdetect.evaluation.metrics import Metrics
from streamdetect.evaluation.mistakes import Mistake


def _number(value: float | None, form: str = ".2f") -> str:
    return "-" if value is None else format(value, form)


def _duration(seconds: float | None) -> str:
    for unit, length in (("d", 86_400), ("h", 3_600), ("min", 60)):
        if seconds and seconds >= 2 * length:
            return f"{seconds / length:.3g} {unit}"
    return "-" if seconds is None else f"{seconds:.3g} s"


_MEASURES: dict[str, Callable[[Metrics], str]] = {
    "events found": lambda each: f"{each.events.found:,} of {each.events.found + each.events.missed:,}",
    "false alerts": lambda each: f"{each.events.false:,}",
    "event precision": lambda each: _number(each.events.precision),
    "event recall": lambda each: _number(each.events.recall),
    "event F1": lambda each: _number(each.events.f1),
    "row precision": lambda each: _number(each.rows.precision),
    "row recall": lambda each: _number(each.rows.recall),
    "row F1": lambda each: _number(each.rows.f1),
    "NAB score": lambda each: _number(each.nab_score, ".1f"),
    "precision-recall area": lambda each: _number(each.pr_auc),
    "median delay": lambda each: _duration(each.median_delay_seconds),
    "longest delay": lambda each: _duration(each.longest_delay_seconds),
    "false incidents per sensor-day": lambda each: _number(each.false_incidents_per_sensor_day, ".3g"),
}


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """A table with names on the left and figures to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:], strict=True)]) for row in rows]


def metrics_table(corner: str, columns: Mapping[str, Metrics], only: Sequence[str] = ()) -> list[str]:
    rows = [[name, *map(_MEASURES[name], columns.values())] for name in only or _MEASURES]
    return aligned([[corner, *columns], *(row for row in rows if set(row[1:]) != {"-"})])


def headline(result: Evaluation) -> dict[str, str]:
    measures = {name: _MEASURES[name](result.detectors[OURS]) for name in ("events found", "false alerts", "event F1")}
    return {"readings scored": f"{result.scored_readings:,}"} | measures


def evaluation_lines(result: Evaluation, most_mistakes: int) -> Iterator[str]:
    days = format(result.sensor_days, ",.0f" if result.sensor_days >= 10 else ".2g")
    yield (
        f"Scored {result.scored_readings:,} of {result.readings:,} readings, over {days} sensor-days. "
        f"An alert within {result.tolerance} readings of an event finds it."
    )
    if result.unscored_events:
        yield f"Events not scored, because they start in the warm-up (see --warm-up): {result.unscored_events:,}."
    if result.incidents_in_unscored_readings:
        share = f"{result.incidents_in_unscored_readings:,} of {result.incidents:,}"
        yield f"Incidents that open in unscored readings (label -1, or the warm-up): {share}."
    if result.unscored_silences:
        yield f"Silent incidents not scored, as no label marks their gaps: {result.unscored_silences:,}."
    yield ""
    yield from metrics_table("", result.detectors)
    if len(result.detectors) > 1:
        yield ""
        yield "The others had their threshold and hold-off chosen for the best event F1 on these very labels."
    for kind, name in (("miss", "misses"), ("false_alert", "false alerts")):
        mistakes = [mistake for mistake in result.mistakes if mistake.type == kind]
        for mistake in mistakes[:most_mistakes]:
            yield from _mistake_lines(mistake)
        if len(mistakes) > most_mistakes:
            yield ""
            yield f"{len(mistakes) - most_mistakes:,} more {name}: raise --mistakes, or use --json."


def _mistake_lines(mistake: Mistake) -> Iterator[str]:
    until = f" to {mistake.end:%Y-%m-%d %H:%M:%S}" if mistake.end > mistake.start else ""
    heading = "Missed" if mistake.type == "miss" else "False alert"
    yield ""
    yield f"{heading}: {mistake.sensor}, {mistake.start:%Y-%m-%d %H:%M:%S}{until} UTC"
    yield f"  {mistake.reason}"
    yield f"  probability {mistake.probability:.2g} at {mistake.time:%Y-%m-%d %H:%M:%S}; epsilon {mistake.epsilon:g}"
    for channel in mistake.channels[:1]:
        value, low, high = (_number(each, ".6g") for each in (channel.value, channel.low, channel.high))
        band = "" if channel.low is None or channel.high is None else f"; its band was {low} to {high}"
        yield f"  {channel.name} was {value}{band}"
        views = {name: view for name, view in channel.views.items() if view.feature is not None}
        features = ["feature", *(_number(view.feature, ".4g") for view in views.values())]
        chances = ["probability", *(_number(view.probability, ".2g") for view in views.values())]
        yield from (f"  {line}" for line in aligned([["view", *views], features, chances]))
