"""What the commands say about the files and the configuration."""

import pytest

from tests.evaluation.command import streamdetect
from tests.evaluation.series import noise


@pytest.fixture
def files(tmp_path):
    paths = [tmp_path / name for name in ("valve-1.csv", "valve-2.csv", "valve-3.jsonl")]
    table = noise(300).drop("sensor").rename({"value": "Temperature"})
    for path in paths:
        (table.write_csv if path.suffix == ".csv" else table.write_ndjson)(path)
    return paths


def test_like_files_share_their_notes(files):
    said = streamdetect("replay", *files).err
    assert said.count("the time is in") == 1
    assert "valve-1.csv and 2 more: the time is in 'timestamp'; the sensor is named after the file" in said
    assert "merged" not in said


def test_files_merged_under_one_name_are_noticed(files):
    assert "3 files have no sensor column, and are merged" in streamdetect("replay", *files, "--sensor", "v").err
    assert "are merged" not in streamdetect("replay", files[0], "--sensor", "v").err


@pytest.mark.parametrize("command", ["replay", "evaluate", "tune"])
def test_tables_that_match_nothing_are_named(files, tmp_path, command):
    tables = ["defaults.channels.temperature", 'sensors."valv-*"', 'sensors."valve-?".channels."Temp*"']
    tables += ["sensors.boiler.channels.flow", "defaults.channels.twice"]
    text = '[defaults]\nderived.twice = "2 * Temperature"\n' + "".join(f"[{each}]\nstuck = false\n" for each in tables)
    (tmp_path / "c.toml").write_text(text)
    assert streamdetect(command, files[0], "-c", tmp_path / "c.toml").err.splitlines()[-1] == (
        "Nothing in this recording matches [defaults.channels.temperature] (nearest: 'Temperature'), "
        "[sensors.\"valv-*\"] (nearest: 'valve-1'), [sensors.boiler]."
    )
    assert "matches" not in streamdetect(command, files[0]).err


def test_a_fleets_tables_take_one_short_line(files, tmp_path):
    (tmp_path / "c.toml").write_text("".join(f"[sensors.fan{number}]\n" for number in range(500)))
    said = streamdetect("replay", files[0], "-c", tmp_path / "c.toml").err
    assert said.endswith("matches [sensors.fan0], [sensors.fan1], [sensors.fan2] and 497 more.\n")
