import json

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

from streamdetect import Detector, Settings
from streamdetect.formats.frames import frame_readings
from streamdetect.report import Report, incidents, page, report
from tests.evaluation.command import streamdetect
from tests.evaluation.series import START, STEP, noise

SPIKE_TIME = "2026-01-02 09:20:00"  # row 2,000


def reported(path, table, settings=None):
    settings = Settings.model_validate(settings or {})
    detector, made = Detector(settings), Report(settings)
    for rows in table.drop("label", strict=False).sort("timestamp", maintain_order=True).iter_slices(100_000):
        made.add(detector.process(frame_readings(rows, settings), scores=True))
    made.add(detector.flush(scores=True))
    made.write(path, detector)
    return path


def traces(tab, chart):
    return {trace.get("name"): trace for trace in tab.evaluate(f"document.getElementById('{chart}').data")}


def zoomed(tab):
    expect(tab.locator("#whole")).to_be_visible()
    return tab.evaluate("document.getElementById('readings').layout.xaxis.range")


@pytest.fixture(scope="module")
def plant(tmp_path_factory):
    load = noise(4_000, "pump", seed=3)
    tables = [
        noise(4_000, "boiler", spikes={2_000: 40}),
        noise(4_000, "fan", seed=1, spikes={1_000: 60, 3_000: -200}),
        noise(4_000, "queue", seed=2).with_columns((pl.col("value") - 50).exp()),
        load.with_columns(flow=100 - 2 * pl.col("value") + noise(4_000, seed=4)["value"] / 2),
        noise(5, "newcomer").with_columns(pl.col("timestamp") + 3_995 * STEP),
    ]
    settings = {"sensors": {"queue": {"min_deviation": 1_000}}}
    return reported(tmp_path_factory.mktemp("report") / "plant.html", pl.concat(tables, how="diagonal"), settings)


def test_the_overview_puts_the_worst_first_and_is_searchable(opened, plant):
    tab = opened(plant)
    assert tab.locator("#sensors .name").all_inner_texts()[:2] == ["fan", "boiler"]
    expect(tab.locator("#incidents tr")).to_have_count(3)
    expect(tab.locator("#timeline .point")).to_have_count(3)
    tab.fill("#search", "BOIL")
    expect(tab.locator("#sensors .name")).to_have_text(["boiler"])
    expect(tab.locator("#incidents tr")).to_contain_text([SPIKE_TIME])
    tab.fill("#search", "no such thing")
    expect(tab.locator("#listed")).to_have_text("No incident matches.")


def test_choosing_an_incident_zooms_to_it(opened, plant):
    tab = opened(plant)
    tab.locator("#incidents tr", has_text="boiler").click()
    start, end = zoomed(tab)
    assert "2026-01-02 07" < start < SPIKE_TIME < end < "2026-01-02 14"
    expect(tab.locator("#name")).to_have_text("boiler")
    expect(tab.locator("#readings .shapelayer path")).to_have_count(1)
    drawn = traces(tab, "readings")
    spike = drawn["reading"]["x"].index(f"{SPIKE_TIME}.000")
    [limit] = (trace["y"][0] for name, trace in drawn.items() if name.startswith("epsilon"))
    assert drawn["reading"]["y"][spike] == 90 > np.median([y for y in drawn["expected band"]["y"] if y])
    assert drawn["probability"]["y"][spike] > limit > drawn["probability"]["y"][spike - 1]
    tab.click("#whole")
    expect(tab.locator("#whole")).to_be_hidden()


def test_the_timeline_and_dragging_zoom_too(opened, plant):
    tab = opened(plant)
    tab.locator("#timeline .point").first.click(force=True)
    start, end = zoomed(tab)
    tab.locator("#readings").scroll_into_view_if_needed()
    box = tab.locator("#readings .nsewdrag").first.bounding_box()
    tab.mouse.move(box["x"] + 200, box["y"] + 40)
    tab.mouse.down()
    tab.mouse.move(box["x"] + 400, box["y"] + 40, steps=4)
    tab.mouse.up()
    tab.wait_for_function(f"() => document.getElementById('readings').layout.xaxis.range[0] != '{start}'")
    closer = zoomed(tab)
    assert start < closer[0] < closer[1] < end


def test_what_was_learned_fits_the_data(opened, plant):
    tab = opened(plant)
    tab.locator("#sensors button", has_text="pump").click()
    expect(tab.locator("#pair")).to_be_visible()
    tab.select_option("#channel", label="value")
    density, pair = traces(tab, "density"), traces(tab, "pair")
    for name in ("data", "Gaussian", "KDE"):
        x, y = np.array(density[name]["x"]), np.array(density[name]["y"])
        assert np.trapezoid(y, x) == pytest.approx(1, abs=0.03), name
        assert np.trapezoid(x * y, x) / np.trapezoid(y, x) == pytest.approx(50, abs=0.3), name
    logs = traces(tab, "log-density")
    assert min(y for y in logs["KDE"]["y"] if y) < logs["threshold"]["y"][0] < max(y for y in logs["KDE"]["y"] if y)
    assert np.interp(50, *(traces(tab, "cdf")["KDE"][axis] for axis in "xy")) == pytest.approx(0.5, abs=0.1)
    ellipse, points = (np.array([pair[name]["x"], pair[name]["y"]]) for name in ("90%", "data"))
    offsets = points - ellipse[:, 1:].mean(axis=1, keepdims=True)
    inside = (offsets * np.linalg.solve(2 * np.cov(ellipse[:, 1:]), offsets)).sum(axis=0) < 1
    assert inside.mean() == pytest.approx(0.9, abs=0.06)
    expect(tab.locator("#advice")).to_be_empty()


def test_the_daily_profile_is_in_the_sensors_time_zone(opened, tmp_path):
    hours = np.arange(6_000) / 12
    table = noise(6_000).with_columns(
        pl.col("value") + 20 * np.cos((hours - 3) * np.pi / 12), timestamp=START + 300 * np.arange(6_000)
    )
    tab = opened(reported(tmp_path / "r.html", table, {"defaults": {"timezone": "Asia/Tokyo"}}))
    day = traces(tab, "day")["day"]
    assert day["x"][np.argmax(day["y"])] == pytest.approx(12, abs=1.5)
    assert len(traces(tab, "week")["week"]["y"]) == 168


def test_a_sensor_without_the_kde_has_no_threshold(opened, tmp_path):
    tab = opened(reported(tmp_path / "r.html", noise(500), {"defaults": {"models": ["gaussian"]}}))
    expect(tab.locator("#log-density + figcaption")).to_contain_text("no threshold")


def test_hints(opened, plant):
    tab = opened(plant)
    tab.locator("#sensors button", has_text="queue").click()
    expect(tab.locator("#advice")).to_contain_text('transform = "log"')
    tab.locator("#sensors button", has_text="newcomer").click()
    expect(tab.locator("#notes")).to_contain_text("Still learning")


def test_names_stay_text(opened, tmp_path):
    name = "<b>a</b></script><i>&lt"
    table = noise(3_000, name, spikes={2_000: 40}).rename({"value": "<a href='#'>%{y}</a>"})
    table.write_csv(source := tmp_path / "<i>.csv")
    streamdetect("evaluate", source, "--report", tmp_path / "r.html")
    tab = opened(tmp_path / "r.html")
    expect(tab.locator("h1")).to_have_text("<i>.csv")
    expect(tab.locator("#name")).to_have_text(name)
    expect(tab.locator("#timeline .ytick")).to_contain_text(name[:20])
    expect(tab.locator("#readings .annotation-text", has_text="<a href='#'>%{y}</a>")).to_have_count(1)
    expect(tab.locator("body a, body b, body i")).to_have_count(0)


def test_a_missed_event_is_listed_and_drawn(opened, tmp_path):
    # The other channels are far more unusual than `value`, but long after the event.
    others = {name: noise(3_000, seed=seed, spikes={2_900: 50})["value"] for seed, name in enumerate("abc", 1)}
    table = noise(3_000, spikes={2_000: 4.5}, labelled=range(2_000, 2_010)).with_columns(**others)
    table.with_columns(d=others["a"].shift(50, fill_value=50)).write_csv(tmp_path / "pump.csv")
    streamdetect("evaluate", tmp_path / "pump.csv", "--report", tmp_path / "r.html")
    tab = opened(tmp_path / "r.html")
    expect(tab.locator("#figures")).to_contain_text("0 of 1")
    tab.locator("#incidents tr", has_text="missed").click()
    start, end = zoomed(tab)
    assert start < traces(tab, "readings")["known event, missed"]["x"][0] == f"{SPIKE_TIME}.000" < end
    expect(tab.locator("#channels [aria-pressed=true]", has_text="value")).to_have_count(1)


@pytest.mark.parametrize("values", [[], [1.0], [7.0] * 500, [0.0, 1.0] * 250, [1e300, -1e300, 1e-300] * 200])
def test_odd_data_still_makes_a_page(opened, tmp_path, values):
    table = noise(len(values)).with_columns(value=pl.Series(values, dtype=pl.Float64))
    tab = opened(reported(tmp_path / "r.html", table))
    expect(tab.locator("#sensors .name")).to_have_count(min(len(values), 1))


def test_a_long_series_keeps_its_spike_and_says_that_it_is_thinned(opened, tmp_path):
    tab = opened(reported(tmp_path / "r.html", noise(400_000, spikes={2_000: 40})))
    expect(tab.locator("#drawn")).to_contain_text("of 400,000 readings are drawn")
    drawn = traces(tab, "readings")["reading"]
    spike = drawn["y"].index(90)
    assert len(drawn["y"]) < 20_000
    assert drawn["x"][spike + 50] == "2026-01-02 10:10:00.000"


def test_a_large_fleet_fits_and_says_what_is_left_out(opened, tmp_path):
    sensors, each = 5_100, 150
    values = np.random.default_rng(0).standard_normal(sensors * each)
    values[-1] = 1_000
    names = np.tile([f"s{number}" for number in range(sensors)], each)
    times = START + STEP * np.repeat(np.arange(each), sensors)
    path = reported(tmp_path / "r.html", pl.DataFrame({"sensor": names, "timestamp": times, "value": values}))
    assert path.stat().st_size < 20e6
    tab = opened(path)
    expect(tab.locator("#name")).to_have_text("s5099")
    expect(tab.locator("#left-out")).to_contain_text("5,000 of 5,100 sensors")
    expect(tab.locator("#left-out")).to_contain_text(f"{report.MOST_CHARTED} of the worst sensors have charts")


def test_the_size_limit_and_the_cap_on_incidents_hold(opened, tmp_path, monkeypatch):
    monkeypatch.setattr(incidents, "MOST_INCIDENTS", 2)
    spikes = ({2_000: 10 + 2 * number} for number in range(8))
    table = pl.concat([noise(3_000, f"s{number}", number, own) for number, own in enumerate(spikes)])
    monkeypatch.setattr(page, "MOST_BYTES", reported(tmp_path / "r.html", table).stat().st_size - 150_000)
    assert reported(tmp_path / "r.html", table).stat().st_size <= page.MOST_BYTES
    tab = opened(tmp_path / "r.html")
    expect(tab.locator("#left-out")).to_contain_text("2 of 8 incidents")
    tab.locator("#sensors button").last.click()
    expect(tab.locator("#notes")).to_contain_text("no room")


def test_a_sensor_that_ends_early_is_charted_over_its_own_readings(opened, tmp_path):
    noise(1_000, "early", spikes={996: 40, 997: 40, 998: 40, 999: 40}).write_csv(tmp_path / "a.csv")
    noise(40_000, "late", seed=1).write_csv(tmp_path / "b.csv")
    streamdetect("replay", tmp_path / "a.csv", tmp_path / "b.csv", "--report", tmp_path / "r.html")
    tab = opened(tmp_path / "r.html")
    expect(tab.locator("h1")).to_have_text("a.csv and 1 more")
    expect(tab.locator("#name")).to_have_text("early")
    last = "2026-01-01 16:39"
    assert last < tab.evaluate("document.getElementById('readings').layout.xaxis.range")[1] < "2026-01-01 19"
    expect(tab.locator("#incidents tr", has_text="early").first.locator("td").nth(3)).to_have_text("3 min")
    tab.locator("#incidents tr", has_text="silent").click()
    start, end = zoomed(tab)
    assert "2026-01-01 15" < start < last < end < "2026-01-01 17"


def test_the_summary_and_the_report_count_the_same_kinds(opened, tmp_path):
    table = noise(3_000, spikes=dict.fromkeys(range(2_000, 2_030), 3.5) | {2_030: 500})
    table.write_csv(tmp_path / "a.csv")
    printed = streamdetect("replay", tmp_path / "a.csv", "--report", tmp_path / "r.html")
    first, *later = (alert["kind"] for alert in map(json.loads, printed.out.splitlines()))
    assert first != later[-1]
    assert f"1 incident (1 {later[-1]})" in printed.err
    expect(opened(tmp_path / "r.html").locator("#kinds")).to_have_text(f"{later[-1]} 1")
