"""What an evaluation adds to the page, and what it keeps off it."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from streamdetect.alerts import Alert
from streamdetect.detector.times import moment
from streamdetect.evaluation.evaluate import Evaluation
from streamdetect.evaluation.truth import Truth, runs
from streamdetect.report.overview import Mark


def series_ends(truth: Truth) -> dict[str, datetime]:
    """Each sensor's last reading. The labels end there too, so a silence that follows it is no finding."""
    dataset = truth.dataset
    return dict(zip(dataset.names, map(moment, dataset.time[dataset.first[1:] - 1].tolist()), strict=True))


def marks_of(truth: Truth, result: Evaluation, alerts: Iterable[Alert]) -> Iterator[Mark]:
    for each in result.events:
        yield Mark("found" if each.found else "missed", each.sensor, each.start, each.end, each.verdict, each.channels)
    incidents = {(alert.sensor, alert.time): alert.incident for alert in alerts if alert.status != "resolved"}
    for wrong in result.mistakes:
        if wrong.type == "false_alert":
            incident = incidents.get((wrong.sensor, wrong.time))
            yield Mark("false alert", wrong.sensor, wrong.time, wrong.time, wrong.reason, incident=incident)
    dataset = truth.dataset
    for start, stop in zip(*runs(~truth.scored, dataset), strict=True):
        first, last = (moment(int(dataset.time[row])) for row in (start, stop - 1))
        text = "an alert here is neither right nor wrong"
        yield Mark("not scored", dataset.names[dataset.sensor[start]], first, last, text)
