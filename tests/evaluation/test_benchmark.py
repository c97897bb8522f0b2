"""`benchmarks.accuracy` on small folders that are laid out as NAB's and SKAB's repositories are."""

import json
import re

import polars as pl

from benchmarks import accuracy
from tests.evaluation.series import noise

SPELLED = pl.from_epoch("timestamp").dt.strftime("%Y-%m-%d %H:%M:%S")


def save(table, path, separator=","):
    path.parent.mkdir(parents=True)
    table.write_csv(path, separator=separator)


def test_nab_scores_one_window_of_two_as_fifty(tmp_path, capsys):
    windows = {}
    for name, height in (("realTraffic/found.csv", 60), ("realTweets/missed.csv", 0)):
        table = noise(1_000, spikes={700: height}).select(SPELLED, "value")
        save(table, tmp_path / "data" / name)
        windows[name] = [[f"{table['timestamp'][row]}.000000" for row in (700, 750)]]
    (tmp_path / "labels").mkdir()
    (tmp_path / "labels" / "combined_windows.json").write_text(json.dumps(windows))
    accuracy.nab(tmp_path, ablate=True)
    printed = capsys.readouterr().out
    assert re.search(r"defaults +50\.00", printed)
    assert re.search(r"without spread +50\.00", printed)


def test_skab_leaves_out_the_training_rows_and_the_changepoints(tmp_path, capsys):
    fault = range(900, 1_000)
    for folder in ("valve1", "valve2"):
        table = noise(1_000, spikes={row: 60 + row % 7 for row in fault}, labelled=[*range(300, 400), *fault])
        changes = pl.int_range(pl.len()) == 600
        table = table.select(datetime=SPELLED, Current="value", anomaly="label", changepoint=changes.cast(float))
        save(table, tmp_path / "data" / folder / "0.csv", ";")
    (deaf := tmp_path / "deaf.toml").write_text("[defaults]\nmin_deviation = 1000")
    accuracy.skab(tmp_path, deaf)
    printed = capsys.readouterr().out
    assert re.search(r"defaults +F1 1\.000 +false alarms on 0\.0%", printed)
    assert re.search(r"deaf.toml +F1 0\.000", printed)
