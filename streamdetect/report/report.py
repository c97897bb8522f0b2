"""Gathering a run as it goes, and choosing what of it the page shows."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC
from itertools import chain, zip_longest
from typing import Any

import polars as pl

from streamdetect.detector import Detector, Outcome, SensorStatus
from streamdetect.detector.times import instant
from streamdetect.replay.summary import Account
from streamdetect.report import page
from streamdetect.report.curves import channel_curves, probability_curve
from streamdetect.report.incidents import Incident, Incidents
from streamdetect.report.models import learned_panels
from streamdetect.report.overview import Mark, incident_row, mark_row, rejection_rows, sensor_row, short
from streamdetect.report.traces import Traces
from streamdetect.settings import Settings

MOST_LISTED = 5_000  # sensors in the overview
MOST_CHARTED = 200  # sensors with charts
MOST_CHANNELS = 40  # charted for one sensor
MOST_SERIES = 400  # charted channels in all
MOST_CLOSE_UPS = 1_000  # incidents, times their sensors' charted channels
CLOSE_UPS_EACH = 250  # for one sensor
MOST_MARKS = 5_000
ROWS, ROWS_EACH = 300_000, 15_000  # drawn in all, and for one channel
SAMPLE, SAMPLE_EACH = 120_000, 3_000  # for the histograms


class Report:
    """Takes each outcome of a run made with `scores=True`. Its memory does not grow with the number of readings."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._incidents = Incidents()
        self._verdicts = Traces(["sensor"], [pl.col("score")])
        self._values = Traces(["sensor", "channel"], [pl.col("score"), pl.col("value"), -pl.col("value")])

    def add(self, outcome: Outcome) -> None:
        self._incidents.add(outcome.alerts)
        time, score = pl.col("timestamp").dt.epoch("us"), -pl.col("probability").log10().cast(pl.Float32)
        if outcome.scores and len(verdicts := outcome.scores.by_reading()):
            self._verdicts.add(verdicts.select("sensor", time=time, score=score))
            values = outcome.scores.by_channel()
            self._values.add(
                values.select("sensor", "channel", "value", "expected", "low", "high", time=time, score=score)
            )

    def write(
        self,
        path: str | os.PathLike[str],
        detector: Detector,
        *,
        title: str = "Report",
        marks: Sequence[Mark] = (),
        figures: Mapping[str, str] | None = None,
        recording: Account | None = None,
    ) -> None:
        """Write the page. `figures` are further headline numbers, by caption; `recording` tells of rejected rows."""
        statuses, kinds, incidents = detector.sensors(), self._incidents.kinds(), self._incidents.worst()
        shown_marks = sorted(marks, key=lambda mark: mark.kind != "missed")[:MOST_MARKS]
        ranked = self._worst_first(statuses, kinds, incidents, shown_marks)
        places = {name: place for place, name in enumerate(ranked[:MOST_LISTED])}
        incidents = [incident for incident in incidents if incident.first.sensor in places]
        shown_marks = [mark for mark in shown_marks if mark.sensor in places]
        totals = self._verdicts.totals
        judged = dict(totals.select("sensor", "count").rows())
        lasts = dict(totals.select("sensor", pl.col("last") / 1_000).rows())
        by_kind = sum(kinds.values(), Counter[str]())
        left_out = [
            f"The page lists the worst {shown:,} of {total:,} {things}."
            for shown, total, things in (
                (len(places), len(ranked), "sensors"),
                (len(incidents), by_kind.total(), "incidents"),
                (len(shown_marks), len(marks), "labels"),
            )
            if shown < total
        ]
        rejected, examples = (recording.rejected, recording.examples) if recording else (Counter[str](), {})
        # A peer group has no status, and nor has a sensor that the detector has since forgotten.
        told = {name: (status.learning, status.hints) for name, status in statuses.items()}
        overview = {
            "sensors": [
                sensor_row(name, kinds.get(name, {}), judged.get(name, 0), lasts.get(name), *told.get(name, (None, ())))
                for name in places
            ],
            "incidents": list(map(incident_row, incidents)),
            "marks": [mark_row(mark, number) for number, mark in enumerate(shown_marks)],
            "kinds": by_kind,
            "span": totals.select(pl.min("first") / 1_000, pl.max("last") / 1_000).row(0),
            "totals": {"sensors": len(ranked), "incidents": by_kind.total(), "open": len(self._incidents.open)},
            "figures": {
                "readings judged": f"{sum(judged.values()):,}",
                "sensors still learning": f"{detector.census().learning:,}",
                **(figures or {}),
            },
            "notes": left_out,
            "rejected": rejection_rows(rejected + detector.rejected, examples),
        }
        # The page opens on the worst sensors and on the worst incidents, so both must lead to charts.
        turns = chain.from_iterable(zip_longest(places, dict.fromkeys(each.first.sensor for each in incidents)))
        charted = {name: places[name] for name in turns if name is not None}
        charts = self._charts(charted, detector, statuses, incidents, shown_marks)
        page.write(path, short(title), overview, charts)

    def _worst_first(
        self,
        statuses: Mapping[str, SensorStatus],
        kinds: Mapping[str, Counter[str]],
        incidents: Sequence[Incident],
        marks: Sequence[Mark],
    ) -> list[str]:
        """By critical incidents, then all incidents and missed events, then the most unusual reading."""
        peaks = dict(self._verdicts.totals.select("sensor", "peak").rows())
        critical = Counter(each.worst.sensor for each in incidents if each.worst.severity == "critical")
        troubles = Counter({name: own.total() for name, own in kinds.items()})
        troubles.update(mark.sensor for mark in marks if mark.kind == "missed")
        names = {*statuses, *peaks, *kinds}
        return sorted(names, key=lambda name: (-critical[name], -troubles[name], -peaks.get(name, 0), name))

    def _charts(
        self,
        places: Mapping[str, int],
        detector: Detector,
        statuses: Mapping[str, SensorStatus],
        incidents: Sequence[Incident],
        marks: Sequence[Mark],
    ) -> Iterator[dict[str, Any]]:
        """The charts of as many of these sensors as there is room for, in their order."""
        names = list(places)[:MOST_CHARTED]
        ranks = pl.DataFrame({"sensor": names}, {"sensor": pl.String}).with_row_index("rank")
        blamed = {(each.worst.sensor, channel.name, True) for each in incidents for channel in each.worst.channels[:1]}
        schema = {"sensor": pl.String, "channel": pl.String, "blamed": pl.Boolean}
        channels = (
            self._values.totals.join(ranks, on="sensor")
            .join(pl.DataFrame(list(blamed), schema, orient="row"), on=["sensor", "channel"], how="left")
            .sort("rank", pl.col("blamed").is_null(), -pl.col("peak"), "channel")
            .with_columns(width=pl.len().over("rank"))
            .filter(pl.int_range(pl.len()).over("rank") < MOST_CHANNELS)
            .with_row_index("series")
            .filter(pl.col("series").max().over("rank") < MOST_SERIES)
        )
        share = max(len(channels), 1)
        room = pl.lit(min(ROWS_EACH, ROWS // share), pl.Int64).alias("room")
        moments = _close_ups(incidents, marks, Counter(channels["sensor"]))
        sensors = self._verdicts.totals.join(channels, on="sensor", how="semi")
        thinned = self._verdicts.thinned(sensors.with_columns(room // 2), moments)
        verdicts = dict(zip(sensors["sensor"], thinned, strict=True))
        values: defaultdict[str, dict[str, pl.DataFrame]] = defaultdict(dict)
        thinned = self._values.thinned(channels.with_columns(room), moments, min(SAMPLE_EACH, SAMPLE // share))
        for sensor, channel, rows in zip(channels["sensor"], channels["channel"], thinned, strict=True):
            values[sensor][channel] = rows
        widths = dict(channels.select("sensor", "width").rows())
        for name in (name for name in names if name in values):
            rules = self._settings.for_sensor(name)
            yield {
                "place": places[name],
                "epsilon": rules.epsilon,
                "timezone": rules.timezone,
                "width": widths[name],
                "probability": probability_curve(verdicts[name]),
                "channels": [
                    channel_curves(channel, self._settings.for_channel(name, channel), rows)
                    for channel, rows in values[name].items()
                ],
                "learned": learned_panels(detector.learned(name), values[name]) if name in statuses else None,
            }


def _close_ups(incidents: Sequence[Incident], marks: Sequence[Mark], widths: Counter[str]) -> dict[str, list[int]]:
    """The moments to keep in full: mistakes and the worst incidents, while there is room."""
    moments, room = defaultdict[str, list[int]](list), MOST_CLOSE_UPS
    wrong = [(mark.sensor, mark.start) for mark in marks if mark.kind in ("missed", "false alert")]
    alerts = [(alert.sensor, alert.time) for each in incidents for alert in dict.fromkeys((each.first, each.worst))]
    for sensor, time in (*wrong[: MOST_CLOSE_UPS // 4], *alerts):
        if 0 < widths[sensor] <= room and len(moments[sensor]) < CLOSE_UPS_EACH:
            moments[sensor].append(instant(time, UTC))
            room -= widths[sensor]
    return moments
