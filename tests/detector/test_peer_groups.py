"""What a caller that splits, joins or pauses detectors can rely on for peer groups."""

from datetime import timedelta

import polars as pl

from streamdetect import Detector, Settings
from tests.kafka import plant

SETTINGS = Settings.model_validate({"sensors": {"pump-?": {"peers": "roof"}, "pump-10": {"lateness": "5m"}}})
EARLY, LATE = plant.peers(0, 300), plant.peers(300, 600)


def trained(frame=EARLY, settings=SETTINGS):
    detector = Detector(settings)
    detector.update_many(frame)
    return detector


def test_selected_members_bring_their_group():
    whole, members = trained(), [f"pump-{each}" for each in range(10)]
    part, frame = whole.select(members), LATE.filter(pl.col("sensor").is_in(members))
    expected = [alert for alert in whole.update_many(LATE) if alert.sensor in {"roof", *members}]
    assert "roof" in {alert.sensor for alert in expected}
    assert part.update_many(frame) == expected


def test_an_absorbed_member_leaves_the_group_what_it_has_learned():
    ours = trained(EARLY.filter(pl.col("sensor") != "pump-0"))
    before = ours.sensors()["roof"]
    ours.absorb(trained(EARLY.filter(sensor="pump-0"), Settings()))
    assert before.readings > 200
    assert ours.sensors()["roof"] == before


def test_a_pause_judges_all_but_the_sensors_with_peers():
    paused, flushed = trained(), trained()
    for detector in (paused, flushed):  # after such a gap a reading waits to be confirmed
        detector.update("pump-11", detector.sensors()["pump-11"].last + timedelta(hours=2), {"level": 130})
    judged = pl.concat([outcome.scores.table() for outcome in paused.pause(scores=True)])
    expected = flushed.flush(scores=True).scores.table()

    assert set(judged["sensor"]) == {"pump-10", "pump-11"} < set(expected["sensor"])
    assert judged.rows() == expected.filter(pl.col("sensor").is_in(["pump-10", "pump-11"])).rows()
    assert paused.census().holding == 0
