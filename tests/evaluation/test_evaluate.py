import gzip
import json
import sys
from datetime import date, datetime

import polars as pl
import pytest

from streamdetect import Settings
from streamdetect.detector import VIEWS
from streamdetect.evaluation.windows import read_windows
from tests.evaluation.command import streamdetect
from tests.evaluation.series import START, STEP, noise
from tests.formats.reading import workbook

# One spike is labelled and one is not, and nothing happens in the second labelled event.
PUMP = noise(3_000, spikes={1_000: 40, 2_500: -300}, labelled=[1_000, *range(1_800, 1_811)])


def evaluated(*arguments):
    return json.loads(streamdetect("evaluate", *arguments, "--json").out)


@pytest.fixture
def saved(tmp_path):
    def save(table, name="readings.csv"):
        table.write_csv(tmp_path / name)
        return tmp_path / name

    return save


def test_a_hit_a_miss_and_a_false_alert_are_counted_and_explained(saved):
    result = evaluated(saved(pl.concat([noise(2_000, "fan", seed=1), PUMP])))
    ours = result["detectors"]["streamdetect"]
    assert ours["events"] == {"found": 1, "missed": 1, "false": 1, "precision": 0.5, "recall": 0.5, "f1": 0.5}
    assert (ours["median_delay_seconds"], ours["false_incidents"]) == (0, 1)
    miss, false = result["mistakes"]
    assert (miss["type"], miss["sensor"], miss["start"]) == ("miss", "pump", "2026-01-02T06:00:00Z")
    assert miss["start"] <= miss["time"] <= miss["end"]
    assert false["probability"] <= false["epsilon"] < miss["probability"]
    [channel] = false["channels"]
    assert (channel["value"], list(channel["views"])) == (-250, list(VIEWS))
    assert min(view["probability"] or 0 for view in channel["views"].values()) <= false["epsilon"]


def test_the_table_holds_the_same_and_says_what_it_leaves_out(saved):
    text = streamdetect("evaluate", saved(PUMP)).out
    assert all(part in text for part in ("1 of 2", "NAB score", "Missed: pump", "False alert: pump", "value was -250"))
    assert "1 more misses" in streamdetect("evaluate", saved(PUMP), "--mistakes", 0).out


@pytest.mark.parametrize(
    "text",
    [
        "start,end\n2026-01-01T16:40:00Z,2026-01-01T16:40:00Z\n2026-01-02 06:00,2026-01-02 06:10\n",
        "\ufeffSensor;From;To;Why\r\npump;2026-01-02 07:00+01:00;2026-01-02 07:10+01:00;über\r\n\r\n"
        f"pump;{START + 1_000 * STEP};{START + 1_000 * STEP};\r\n;;;\r\n",
        '{"plant/pump.csv": [["2026-01-01 16:40:00.000000", "2026-01-01 16:40:00.000000"],'
        '["2026-01-02 06:00:00", "2026-01-02 06:10:00"]], "plant/other.csv": [["2020-01-01", "2020-01-02"]]}',
        '[{"sensor": "pump", "start": "2026-01-01T16:40Z", "end": "2026-01-01T16:40Z"},'
        '{"sensor": "pump", "start": "2026-01-02T06:00Z", "end": "2026-01-02T06:10Z"}]',
    ],
)
def test_windows_in_each_form_equal_the_column(saved, tmp_path, text):
    (tmp_path / "windows").write_bytes(text.encode())
    assert evaluated(saved(PUMP.drop("label")), "--labels", tmp_path / "windows") == evaluated(saved(PUMP))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("row", ["{};{};{};leak, then fire", "{},{},{},leak; then fire", "{}\t{}\t{}\ta, b; c"])
def test_windows_are_read_as_people_save_them(tmp_path, encoding, row):
    lines = [row[2].join(["sensor", "start", "end", "why"]), row.format("Kühler", START, START + 1), ""]
    (tmp_path / "windows").write_bytes("\r\n".join(lines).encode(encoding))
    windows = read_windows(tmp_path / "windows", ["Kühler"], Settings())
    assert windows.rows() == [("Kühler", START * 10**6, (START + 1) * 10**6)]


LEAK = datetime(2026, 3, 14, 18, 30), datetime(2026, 3, 14, 19, 30)
LEAK_SAVED = {
    "day first": b"start,end,sensor\n14/03/2026 18:30,14/03/2026 19:30,pump",
    "month first": b"Sensor,Start Time,End Time\npump,3/14/26 6:30 PM,3/14/26 7:30 PM",
    "under a title": b"Faults of March\n\nFrom;To\n14.03.2026 18:30;14.03.2026 19:30\n;\n# checked",
    "dates and times apart": b"start date,start time,end date,end time\n2026-03-14,18:30,2026-03-14,19:30",
    "one date for both": b"date,from,to\n2026-03-14,18:30,19:30",
    "a zone in the header": b"start (UTC+01:00),end (UTC+01:00)\n2026-03-14 19:30,2026-03-14 20:30",
    "compact and gzipped": gzip.compress(b"start,end\n202603141830,202603141930"),
    "json lines": b'{"start": "14/03/2026 18:30", "end": "14/03/2026 19:30"}\n',
    "xlsx": workbook([["Notes"], ["None"]], [["start", "end"], LEAK]),
}


@pytest.mark.parametrize("way", LEAK_SAVED)
def test_windows_take_the_spellings_of_recordings(tmp_path, way):
    (tmp_path / "windows").write_bytes(LEAK_SAVED[way])
    windows = read_windows(tmp_path / "windows", ["pump"], Settings())
    assert windows.cast({"start": pl.Datetime, "end": pl.Datetime}).rows() == [("pump", *LEAK)]


def test_a_spreadsheets_date_is_the_whole_day(tmp_path):
    (tmp_path / "windows").write_bytes(workbook([["start", "end"], [date(2026, 3, 14)] * 2]))
    windows = read_windows(tmp_path / "windows", ["pump"], Settings())
    assert (windows["end"] - windows["start"]).to_list() == [86_400 * 10**6 - 1]


def test_a_date_in_the_recordings_own_format_is_the_whole_day(tmp_path):
    (tmp_path / "windows").write_text(f"start,end\n2026 001,2026 001\n{START},{START}")
    windows = read_windows(tmp_path / "windows", ["pump"], Settings.model_validate({"input": {"time_format": "%Y %j"}}))
    assert (windows["end"] - windows["start"]).to_list() == [86_400 * 10**6 - 1, 0]


@pytest.mark.parametrize("day", ["2026-01-02", "02 Jan 2026", '"January 2, 2026"'])
def test_windows_without_a_zone_are_in_the_sensors_and_a_date_is_the_whole_day(saved, tmp_path, day):
    (tmp_path / "windows").write_text(f"start,end\n{day},{day}")
    [event] = evaluated(saved(PUMP), "--labels", tmp_path / "windows", "--set", "defaults.timezone=Asia/Tokyo")[
        "events"
    ]
    assert (event["start"], event["end"]) == ("2026-01-01T15:00:00Z", "2026-01-02T14:59:00Z")


def test_silence_is_scored_only_against_a_window_without_readings(saved, tmp_path):
    gap = noise(2_000).filter(~pl.int_range(pl.len()).is_between(1_000, 1_200))
    path = saved(pl.concat([gap, noise(2_000, "fan", seed=1)]))
    result = evaluated(path)
    assert (result["unscored_silences"], result["mistakes"]) == (1, [])
    (tmp_path / "windows").write_text(f"sensor,start,end\npump,{START + 1_000 * STEP},{START + 1_200 * STEP}")
    ours = evaluated(path, "--labels", tmp_path / "windows")["detectors"]["streamdetect"]
    assert ours["events"]["f1"] == 1
    assert 0 < ours["median_delay_seconds"] < 200 * STEP


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("start,end", "no windows"),
        ("2026-01-01,2026-01-02\n2026-01-03,2026-01-04", "no header row"),
        ("start,end\n01/02/2026 10:00,01/02/2026 11:00", "date_order"),
        ("start,end\n2026-01-01 10:00", "cannot be read as a time"),
        ("start,end\n2026-01-02 10:00,2026-01-01 10:00", "ends before"),
        ("sensor,start,end\nfan,2026-01-01,2026-01-02", "'fan'"),
        ("start,end\n2020-01-01,2020-01-02", "outside the time"),
        ('{"pump": 3}', "must name the columns"),
    ],
)
def test_bad_windows_are_refused_with_the_cause(saved, tmp_path, text, cause):
    (tmp_path / "windows").write_text(text)
    assert cause in streamdetect("evaluate", saved(PUMP), "--labels", tmp_path / "windows", status=2).err


def test_missing_or_doubtful_labels_are_refused(saved):
    assert "--label-column" in streamdetect("evaluate", saved(PUMP.drop("label")), status=2).err
    outliers_negative = PUMP.with_columns(label=1 - 2 * pl.col("label"))
    assert "0 for normal" in streamdetect("evaluate", saved(outliers_negative), status=2).err


def test_the_shape_of_the_file_changes_nothing(saved):
    wide = PUMP.with_columns(flow=noise(3_000, seed=5)["value"]).rename({"value": "heat"})
    long = wide.unpivot(["flow", "heat"], index=["sensor", "timestamp", "label"], variable_name="channel")
    expected = evaluated(saved(wide))
    assert evaluated(saved(long)) == expected
    assert evaluated(saved(wide.reverse().rename({"label": "broken"})), "--label-column", "broken") == expected


def test_event_time_windows_are_scored_by_reading(saved):
    result = evaluated(saved(PUMP), "--set", 'defaults.window={size="20m", step="5m"}')
    assert [event["found"] for event in result["events"]] == [True, False]
    assert all(mistake["channels"] for mistake in result["mistakes"])


def test_peers_are_scored_on_the_same_events(saved):
    spikes = {1_000: 40, 1_500: -60, 2_200: 90}
    detectors = evaluated(saved(noise(2_500, spikes=spikes, labelled=spikes)), "--compare")["detectors"]
    scores = {name: metrics["events"]["f1"] for name, metrics in detectors.items()}
    assert scores["River GaussianScorer"] == 1 > scores["blind periodic alerts"] > 0
    assert detectors["River HalfSpaceTrees"]["pr_auc"] > detectors["blind periodic alerts"]["pr_auc"]


def test_comparing_without_river_names_the_extra(saved, monkeypatch):
    monkeypatch.setitem(sys.modules, "river", None)
    assert "streamdetect[river]" in streamdetect("evaluate", saved(PUMP), "--compare", status=2).err


def test_a_name_cannot_act_on_the_terminal(saved):
    text = streamdetect("evaluate", saved(PUMP.rename({"value": "a\x1b[2Jb"}))).out
    assert "\x1b" not in text
    assert "a\\x1b[2Jb was" in text


def test_the_report_never_replaces_an_input(saved):
    path = saved(PUMP)
    assert "is an input" in streamdetect("evaluate", path, "--report", path, status=2).err


def test_incidents_in_unscored_readings_are_counted(saved):
    table = PUMP.with_columns(label=pl.when(pl.int_range(pl.len()) > 2_000).then(-1).otherwise("label"))
    assert "(label -1, or the warm-up): 1 of 2." in streamdetect("evaluate", saved(table)).out
    assert "(label -1, or the warm-up): 2 of 2." in streamdetect("evaluate", saved(table), "--warm-up", 1_500).out
    assert "unscored" not in streamdetect("evaluate", saved(PUMP)).out


def test_a_miss_shows_no_band_that_is_unknown(saved):
    text = streamdetect("evaluate", saved(PUMP), "--set", 'defaults.features=["mean"]').out
    assert "value was" in text
    assert "band" not in text
    assert "still learning" not in text
