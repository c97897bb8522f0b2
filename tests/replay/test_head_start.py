"""However far detection has got when the reading ends, and in whatever order the file is, the alerts are the same."""

import numpy as np
import polars as pl
import pytest

from streamdetect import Detector, Settings
from streamdetect.formats import sources
from streamdetect.formats.recordings import Recording
from streamdetect.replay import replay
from streamdetect.replay.head_start import HeadStart

ROW = np.arange(3_000)
FLEET = pl.DataFrame({"sensor": ROW % 3, "timestamp": 1772366400 + 60 * (ROW // 3)}).with_columns(
    heat=np.random.default_rng(0).normal(20, 1, len(ROW)).round(3) + 70 * (ROW % 700 == 699)
)
PEERS = Settings.model_validate({"defaults": {"peers": "all"}})
SAVED = {
    "in order": FLEET,
    "an early row at the end": pl.concat([FLEET[:1_399], FLEET[1_400:], FLEET[1_399]]),
    "newest first": FLEET.reverse(),
    "sensor after sensor": FLEET.sort("sensor", maintain_order=True),
    "long": FLEET.unpivot(index=["sensor", "timestamp"]),
}


def alerts(outcomes):
    return [alert.to_dict() for outcome in outcomes for alert in outcome.alerts]


@pytest.mark.parametrize("steps", [1, 12, 100])
@pytest.mark.parametrize("way", SAVED)
@pytest.mark.parametrize("settings", [Settings(), PEERS], ids=["alone", "peers"])
def test_a_head_start_holds_only_where_it_changes_nothing(tmp_path, monkeypatch, settings, way, steps):
    monkeypatch.setattr(sources, "BLOCK", 3_000)
    SAVED[way].write_csv(tmp_path / "a.csv")
    recording = Recording(tmp_path / "a.csv", settings)
    expected, early = alerts(replay(recording, Detector(settings))), HeadStart(recording, Detector(settings))
    for _ in range(steps):
        early.step()
    assert early.holds() == (way == "in order" or (way, steps) == ("an early row at the end", 1))
    if early.holds():
        assert alerts(replay(recording, early.detector, early=early.outcomes)) == expected != []
