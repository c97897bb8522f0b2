from datetime import timedelta

import numpy as np
import polars as pl

from streamdetect import Settings
from streamdetect.console import Board, Standing, board
from streamdetect.console.board import Query
from streamdetect.console.history import History
from streamdetect.detector.status import OpenIncident
from tests.console.sample import scores
from tests.notify.sample import START, escalated, opened, resolved


def test_open_incidents_come_first_in_the_groups_and_words_of_notify():
    shown = Board(Settings.model_validate({"notify": {"group_by": ["site"]}}))
    hot, over = opened("oven", "point", site="south"), opened("fan", "stuck", site="south")
    shown.add_alerts([*(opened(f"inverter-{n}", site="north") for n in range(50)), hot, over])
    shown.add_alerts([escalated(hot), resolved(over)])
    overview = shown.overview(Query())
    assert [(group["title"], group["count"], group["critical"]) for group in overview["groups"]] == [
        ("oven at site south became abnormal at 03:10 UTC on 1 Mar", 1, True),
        ("50 sensors at site north fell silent at 03:10 UTC on 1 Mar", 50, False),
    ]
    assert [row["reason"] for row in overview["incidents"]] == [None] * 51 + ["recovered"]
    assert (overview["incidents"][0]["message"], overview["figures"]["silent"]) == ("heat is 200", "50")
    assert shown.overview(Query("SITE=south open"))["matched"] == {"sensors": 1, "incidents": 1, "open": 1, "groups": 1}


def test_any_of_100_000_sensors_can_be_found_in_a_small_answer():
    shown, names = Board(Settings()), [f"meter-{number}" for number in range(100_000)]
    shown.set_sensors(dict.fromkeys(names, Standing(START)) | {"meter-99998": Standing(START, muted_until=START)})
    shown.add_alerts(map(opened, names[:10_000]))
    overview = shown.overview(Query())
    assert overview["totals"] == {"sensors": 100_000, "incidents": 10_000, "open": 10_000}
    assert len(overview["sensors"]) + len(overview["incidents"]) < 1_500
    assert overview["notes"] == ["The page lists 500 of 10,000 incidents. Search to find the others."]
    assert [row["name"] for row in shown.overview(Query("muted"))["sensors"]] == ["meter-99998"]
    assert [row["name"] for row in shown.overview(Query("er-77777"))["sensors"]] == ["meter-77777"]
    linked = shown.overview(Query(incident=opened(names[0]).incident))
    assert names[0] in {row["sensor"] for row in linked["incidents"]} & {row["name"] for row in linked["sensors"]}


def test_the_cache_is_bounded_and_fair_and_keeps_an_incidents_onset():
    onset = int((START + timedelta(seconds=500)).timestamp() * 1e6)
    history, generator = History(4_000, lambda: {"faulty": onset}), np.random.default_rng(0)
    history.add(scores("slow", range(10)))
    for first in range(0, 20_000, 500):
        rows = range(first, first + 500)
        history.add(pl.concat([scores(name, rows, generator.random(500)) for name in ("chatty", "faulty")]))
        assert len(history) <= 4_000
    kept = {name: (history.of(name)["time"] - onset) // 10**6 + 500 for name in ("slow", "chatty", "faulty")}
    assert kept["slow"].to_list() == list(range(10))
    assert kept["chatty"].tail(30).to_list() == list(range(19_970, 20_000))
    assert {*range(400, 600), *range(19_000, 20_000)} <= set(kept["faulty"])


def test_a_feed_that_says_nothing_is_an_alarm(monkeypatch):
    shown = Board(Settings())
    assert "starting" in shown.overview(Query())["alarms"][0]
    shown.report({})
    assert not shown.overview(Query())["alarms"]
    monkeypatch.setattr(board, "STALE_SECONDS", 0)
    assert "no news" in shown.overview(Query())["alarms"][0]


def test_an_incident_that_has_outlasted_its_alerts_is_still_shown():
    shown, old, over = Board(Settings()), opened("old"), opened("over")
    shown.add_alerts([over, resolved(over)])
    states = {
        each.sensor: Standing(open_incidents=[OpenIncident(each.incident, "silent", START)]) for each in (old, over)
    }
    shown.set_sensors(states)
    assert [group["incidents"] for group in shown.overview(Query())["groups"]] == [[old.incident]]
    shown.add_alerts([resolved(old)])
    assert shown.overview(Query())["groups"] == []
