"""`streamdetect replay`, run as users run it."""

import base64
import csv
import gzip
import json
import os
import pty
import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from streamdetect import Detector, cli

START, ROWS, SPIKE = 1772366400, 900, 600
COMMAND = [sys.executable, "-m", "streamdetect"]
FORMULA = "=cmd()\x1b[2J"


def table(sensor="a", seed=0):
    values = np.random.default_rng(seed).normal(20, 1, ROWS).round(3)
    values[SPIKE] = 90
    return pl.DataFrame({"sensor": sensor, "timestamp": START + 60 * np.arange(ROWS), "heat": values})


@pytest.fixture
def run(tmp_path):
    table().write_csv(tmp_path / "a.csv")

    def run(*arguments, status=0, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "timeout": 300} | options
        done = subprocess.run([*COMMAND, "replay", *arguments], cwd=tmp_path, **options)
        assert done.returncode == status, done.stderr
        return done

    return run


def test_alerts_go_to_standard_output_and_every_output_is_written(run, tmp_path):
    pl.concat([table(), table(FORMULA, 1).head(SPIKE + 1), table("new").head(5)]).write_csv(tmp_path / "a.csv")
    with (tmp_path / "a.csv").open("a") as file:
        file.write("a,soon,1\n")
    done = run("a.csv", "--alerts", "a.jsonl", "--scores", "s.csv", "--summary", "s.json", "--report", "r.html")

    alerts = list(map(json.loads, done.stdout.splitlines()))
    spikes = {alert["sensor"] for alert in alerts if alert["time"] == "2026-03-01T22:00:00Z"}
    assert spikes >= {"a", FORMULA}
    assert (tmp_path / "a.jsonl").read_text() == done.stdout
    assert "<html" in (tmp_path / "r.html").read_text("utf-8")

    with (tmp_path / "s.csv").open(newline="") as file:
        scores = list(csv.DictReader(file))
    assert {row["sensor"] for row in scores} == {"a", "new", f"'{FORMULA}"}
    assert len(scores) == ROWS + SPIKE + 6
    assert min(scores, key=lambda row: float(row["probability"]))["timestamp"] == "2026-03-01T22:00:00Z"

    summary = json.loads((tmp_path / "s.json").read_text())
    assert (summary["rows"], summary["rejected"]) == (ROWS + SPIKE + 7, {"bad_time": 1})
    new = {"readings": 5, "first": "2026-03-01T12:00:00Z", "last": "2026-03-01T12:04:00Z", "channels": ["heat"]}
    assert summary["sensors"]["new"].items() >= new.items()
    assert summary["sensors"][FORMULA]["open_incidents"]
    for said in (
        "the time is in 'timestamp'",
        "Still open",
        r"=cmd()\x1b[2J: ",
        "1 as bad_time",
        "'soon'",
        "  new has",
    ):
        assert said in done.stderr
    assert "\x1b" not in done.stderr


def test_scores_hold_every_channel_and_python_gives_the_same(run, tmp_path):
    wide = table().with_columns(flow=table(seed=1)["heat"].reverse() * 10)
    wide[10, "flow"] = None
    wide.write_csv(tmp_path / "a.csv")
    run("a.csv", "--scores", "s.parquet")
    scores = pl.read_parquet(tmp_path / "s.parquet")
    first_release = "sensor timestamp probability score learning in_incident channel value expected low high"
    assert scores.columns[:11] == first_release.split()
    for name in ("heat", "flow"):
        own = scores.filter(channel=name)
        assert own["value"].to_list() == pytest.approx(wide[name].drop_nulls().to_list())
        assert own.tail(100).select(pl.col("value").is_between("low", "high").mean()).item() > 0.95
    readings = scores.filter("most_unusual")
    assert readings["timestamp"].dt.epoch("s").to_list() == wide["timestamp"].to_list()
    assert (readings[SPIKE, "channel"], readings[ROWS - 1 - SPIKE, "channel"]) == ("heat", "flow")
    calm = scores.filter(channel="flow", timestamp=readings[SPIKE, "timestamp"])
    assert calm["probability"].item() < 1e-20 < calm["channel_probability"].item()

    outcome = Detector().score_many(wide)
    assert outcome.scores.table().equals(scores)
    assert outcome.alerts == Detector().update_many(wide) != []


def test_standard_input_newest_first_with_parquet_scores(run, tmp_path):
    backwards = table().drop("sensor").reverse().write_csv()
    done = run("-", "--sensor", "a", "--scores", "s.parquet", input=backwards)
    assert done.stdout == run("a.csv").stdout != ""
    scores = pl.read_parquet(tmp_path / "s.parquet")
    assert scores["timestamp"].dt.epoch("s").to_list() == table()["timestamp"].to_list()
    assert f"{ROWS - 1} as late" in run("-", "--as-arrived", input=backwards).stderr


def test_a_reading_from_the_future_is_named(run):
    lines = [f"pump,{1_767_571_200 + 3_600 * (hour + 19 * (hour == 30))},{hour % 3}" for hour in range(40)]
    said = run("-", "--as-arrived", input="\n".join(["sensor,timestamp,level", *lines])).stderr
    assert "1 as future (first in 'pump', dated 2026-01-07 01:00:00 UTC)" in said
    assert "late" not in said


def test_a_continued_run_equals_an_unbroken_one(run, tmp_path):
    (tmp_path / "c.toml").write_text('[defaults]\nlateness = "10m"')
    table().head(SPIKE + 2).write_csv(tmp_path / "1.csv")
    table().slice(SPIKE + 2).write_csv(tmp_path / "2.csv")
    first = run("1.csv", "--config", "c.toml", "--save-state", "state")
    assert "The saved state holds" in first.stderr
    second = run("2.csv", "--load-state", "state")
    assert first.stdout + second.stdout == run("a.csv", "--set", "defaults.lateness=10m").stdout != ""


def test_a_continued_report_shows_the_incidents_that_are_still_open(run, tmp_path):
    table().head(SPIKE + 2).write_csv(tmp_path / "1.csv")
    table().slice(SPIKE + 2, 2).write_csv(tmp_path / "2.csv")
    [opened] = map(json.loads, run("1.csv", "--save-state", "state").stdout.splitlines())
    assert not run("2.csv", "--load-state", "state", "--report", "r.html").stdout
    packed = re.search(r'id="data-overview"[^>]*>([^<]+)', (tmp_path / "r.html").read_text("utf-8"))[1]
    assert opened["incident"].encode() in gzip.decompress(base64.b64decode(packed))


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["missing.csv"], "missing.csv: No such file"),
        (["a.csv", "--scores", "./a.csv"], "is an input"),
        (["a.csv", "--scores", "link.csv"], "is an input"),
        (["a.csv", "--scores", "x", "--save-state", "x"], "is another output"),
        (["a.csv", "--alerts", "nowhere/x"], "its folder is missing"),
        (["a.csv", "--load-state", "link.csv"], "link.csv"),
        (["a.csv", "--set", "input.time=when", "--set", "input.tme=1"], "did you mean 'time'"),
    ],
)
def test_a_mistake_is_one_line_and_status_2(run, tmp_path, arguments, complaint):
    (tmp_path / "link.csv").symlink_to("a.csv")
    [line] = run(*arguments, status=2).stderr.splitlines()
    assert complaint in line
    assert (tmp_path / "a.csv").read_text() == table().write_csv()


@pytest.mark.skipif(not os.access("/dev/full", os.W_OK), reason="needs a device that is always full")
def test_a_failed_run_leaves_the_earlier_outputs(run, tmp_path):
    (tmp_path / "s.json").write_text("earlier")
    done = run("a.csv", "--summary", "s.json", "--scores", "/dev/full", status=1)
    assert "No space left" in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.csv", "s.json"]
    assert (tmp_path / "s.json").read_text() == "earlier"


def test_a_closed_pipe_is_quiet_and_costs_no_output(run, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    assert "Broken" not in run("a.csv", stdout=writer).stderr
    run("a.csv", "--alerts", "a.jsonl", stdout=writer)
    os.close(writer)
    assert "opened" in (tmp_path / "a.jsonl").read_text()


def test_a_terminal_gets_a_table_in_which_names_stay_text(run, tmp_path):
    table("[red]x\x1b]0;title\x07").write_csv(tmp_path / "a.csv")
    screen, terminal = pty.openpty()
    run("a.csv", stdout=terminal)
    shown = os.read(screen, 2**16).decode()
    os.close(screen), os.close(terminal)
    assert "STATUS" in shown
    assert r"[red]x\x1b]0;title\x07" in shown


def test_an_interrupt_does_not_wait_for_a_quiet_pipe(tmp_path):
    with subprocess.Popen([*COMMAND, "replay", "-"], stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdin.write(pl.concat([table()] * 400).write_csv().encode())  # returns once it is being read
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=120) == 130
        assert b"Traceback" not in process.stderr.read()


def test_help_lists_every_command_starting_with_the_demo():
    shown = subprocess.check_output([*COMMAND, "--help"], text=True, encoding="utf-8")
    listed = re.findall(r"(?m)^\W ([a-z]+)  ", shown)
    modules = Path(cli.__file__).parent.glob("*.py")
    defined = [path.stem for path in modules if re.search(r"\n(def command\(|app = )", path.read_text("utf-8"))]
    assert listed[:3] == ["demo", "replay", "run"]
    assert sorted(listed) == sorted(defined)


def test_help_imports_neither_numba_nor_polars():
    done = subprocess.run([sys.executable, "-X", "importtime", *COMMAND[1:], "replay", "--help"], capture_output=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.decode().splitlines()}
    assert "typer" in imported
    assert not imported & {"numba", "polars"}


def test_many_files_hide_no_warning(run, tmp_path):
    names = [f"{number}.csv" for number in range(30)]
    for name in names:
        table(name).head(20).rename({"heat": f"heat {name}"}).write_csv(tmp_path / name)
    with (tmp_path / names[-1]).open("a") as file:
        file.write(f"29.CSV,{START},1\n29.csv,{START},#DIV/0!\n")
    said = run(*names).stderr
    assert all(part in said for part in ("10 more notes", "#DIV/0!", "differ only in case"))
