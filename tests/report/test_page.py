import json

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

from streamdetect import Detector, Settings
from streamdetect.formats.frames import frame_readings
from streamdetect.report import Report, incidents, page, report
from tests.browser import period, settled, tab_to, traces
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
    expect(tab.locator("#figures")).to_contain_text("1 of 3")
    expect(tab.locator("#kinds")).to_have_text("point 1")
    expect(tab.locator("#name")).to_have_text("boiler")
    tab.fill("#search", "no such thing")
    expect(tab.locator("#listed")).to_have_text("No incident matches.")


def test_choosing_an_incident_zooms_to_it(opened, plant):
    tab = opened(plant)
    tab.locator("#incidents tr", has_text="boiler").click()
    start, end = period(tab)
    assert "2026-01-02 07" < start < SPIKE_TIME < end < "2026-01-02 14"
    expect(tab.locator("#name")).to_have_text("boiler")
    expect(tab.locator("#readings .shapelayer path")).to_have_count(1)
    drawn = traces(tab, "readings")
    spike = drawn["reading"]["x"].index(f"{SPIKE_TIME}.000")
    [limit] = (trace["y"][0] for name, trace in drawn.items() if name.startswith("epsilon"))
    assert drawn["reading"]["y"][spike] == 90 > np.median([y for y in drawn["expected band"]["y"] if y])
    assert drawn["probability"]["y"][spike] > limit > drawn["probability"]["y"][spike - 1]
    assert (drawn["quoted reading"]["x"], drawn["quoted reading"]["y"]) == ([f"{SPIKE_TIME}.000"], [90])
    expect(tab.locator("#sensor #message")).to_contain_text("90")
    then = traces(tab, "evidence-0")
    low, high = period(tab, "evidence-0")
    assert low < then["acceptable"]["x"][0] < 50 < then["acceptable"]["x"][1] < then["reading"]["x"][0] == 90 < high
    expect(tab.locator("#evidence-0 .xtitle")).to_have_text("value")
    expect(tab.locator("#evidence-0 + figcaption")).to_contain_text("The reading was 90, which is")
    tab.locator("#readings-zoom").get_by_text("All time").click()
    assert period(tab)[0].startswith("2026-01-01 00:00")


def test_the_timeline_and_dragging_zoom_too(opened, plant):
    tab = opened(plant)
    tab.locator("#timeline .point").first.click(force=True)
    expect(tab.locator("#chosen")).to_be_visible()
    start, end = period(tab)
    tab.locator("#readings").scroll_into_view_if_needed()
    box = tab.locator("#readings .nsewdrag").first.bounding_box()
    tab.mouse.move(box["x"] + 200, box["y"] + 40)
    tab.mouse.down()
    tab.mouse.move(box["x"] + 400, box["y"] + 40, steps=4)
    tab.mouse.up()
    tab.wait_for_function(f"() => document.getElementById('readings').layout.xaxis.range[0] != '{start}'")
    closer = period(tab)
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
    start, end = period(tab)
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
    start, end = period(tab)
    assert "2026-01-01 15" < start < last < end < "2026-01-01 17"


def test_the_summary_and_the_report_count_the_same_kinds(opened, tmp_path):
    table = noise(3_000, spikes=dict.fromkeys(range(2_000, 2_030), 3.5) | {2_030: 500})
    table.write_csv(tmp_path / "a.csv")
    printed = streamdetect("replay", tmp_path / "a.csv", "--report", tmp_path / "r.html")
    first, *later = (alert["kind"] for alert in map(json.loads, printed.out.splitlines()))
    assert first != later[-1]
    assert f"1 incident (1 {later[-1]})" in printed.err
    expect(opened(tmp_path / "r.html").locator("#kinds")).to_have_text(f"{later[-1]} 1")


def test_the_keyboard_reaches_every_row_and_keeps_its_place(opened, plant):
    tab = opened(plant)
    rows = tab.locator("#incidents tr")
    tab_to(tab, rows.first)
    for key, row in (("Tab", 1), ("ArrowDown", 2), ("Home", 0), ("Tab", 1), ("Enter", 1)):
        tab.keyboard.press(key)
        expect(settled(tab).locator("#incidents tr").nth(row)).to_be_focused()
    expect(rows.nth(1)).to_have_attribute("aria-current", "true")
    for control in (tab.locator("#sensors button", has_text="boiler"), tab.locator("#kinds button").first):
        tab_to(tab, control, "Shift+Tab" if control.inner_text().startswith("boiler") else "Tab")
        tab.keyboard.press("Space")
        settled(tab)
        expect(control).to_be_focused()


def test_the_address_holds_the_place(opened, plant):
    tab = opened(plant)
    tab.locator("#incidents tr", has_text="boiler").click()
    tab.locator("#readings-zoom").get_by_label("Zoom in").click()
    zoom, link = period(tab), tab.url
    tab.locator("#sensors button", has_text="pump").click()
    expect(tab.locator("#name")).to_have_text("pump")
    tab.go_back()
    expect(tab.locator("#name")).to_have_text("boiler")
    tab.reload()
    assert period(tab) == zoom == period(opened(plant, link[link.index("#") :]))
    expect(opened(plant, "#incident=gone&zoom=a_b&sort=x&kind=constructor").locator("#lost")).to_be_visible()


def test_the_timeline_zooms_and_narrows_the_table(opened, plant):
    tab = opened(plant)
    for _ in range(2):
        tab.locator("#timeline-zoom").get_by_label("Zoom in").click()
        start, end = period(tab, "timeline")
    assert "2026-01-02" < start < SPIKE_TIME < end < "2026-01-03"
    expect(tab.locator("#incidents tr")).to_contain_text(["boiler"])
    expect(tab.locator("#incidents tr")).to_have_count(1)


def test_the_responsible_channel_comes_first_and_is_marked(opened, tmp_path):
    others = {name: noise(3_000, seed=seed, spikes={2_900: 500})["value"] for seed, name in enumerate("abcd", 1)}
    tab = opened(reported(tmp_path / "r.html", noise(3_000, spikes={2_000: 40}).with_columns(**others)))
    tab.locator("#incidents tr", has_text=SPIKE_TIME).click()
    headings = settled(tab).locator("#readings .annotation-text")
    expect(headings.nth(1)).to_have_text("value ◆ responsible")
    tops = [heading.bounding_box()["y"] for heading in headings.all()]
    assert tops[1] == min(tops)


def test_a_phone_shows_the_message_and_a_swipe_scrolls(opened, plant):
    tab = opened(plant, viewport={"width": 390, "height": 800}, has_touch=True, is_mobile=True)
    message = tab.locator("#incidents td:last-child").first.bounding_box()
    assert 0 <= message["x"] < message["x"] + message["width"] <= 390
    tab.locator("#incidents tr", has_text="boiler").tap()
    expect(tab.locator("#message")).to_be_in_viewport(ratio=1)
    assert tab.evaluate("document.documentElement.scrollWidth") == 390
    before, top, box = period(tab), tab.evaluate("scrollY"), tab.locator("#readings").bounding_box()
    touch = tab.context.new_cdp_session(tab)
    for step in range(8):
        point = {"x": 250 - 8 * step, "y": box["y"] + 200 - 20 * step}
        touch.send("Input.dispatchTouchEvent", {"type": "touchMove" if step else "touchStart", "touchPoints": [point]})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    tab.wait_for_function(f"() => scrollY > {top} + 50")
    assert period(tab) == before


def test_long_names_with_one_prefix_can_be_told_apart(opened, tmp_path):
    names = [f"{'factory/north/' * 20}line-{number}/{'motor/bearing/' * 9}heat" for number in (1, 2)]
    table = pl.concat([noise(3_000, name, spikes={2_000: 40}) for name in names])
    tab = opened(reported(tmp_path / "r.html", table))
    assert tab.locator("#sensors .name").all_inner_texts() == names
    first, second = tab.locator("#timeline .ytick").all_text_contents()
    assert "-1/" in first and "-2/" in second and len(first) < 40


def test_an_evaluation_marks_false_alerts_and_what_is_not_scored(opened, tmp_path):
    noise(3_000, "long", spikes={1_500: 40, 2_000: 400}, labelled=[2_000]).write_csv(tmp_path / "a.csv")
    (tmp_path / "b.csv").write_text(noise(1_000, "short", seed=1).write_csv() + "short,never,50,0\n")
    streamdetect("evaluate", tmp_path / "a.csv", tmp_path / "b.csv", "--report", tmp_path / "r.html")
    tab = opened(tmp_path / "r.html")
    expect(tab.locator("#incidents tr")).to_have_count(2)  # and no silence where the short file ends
    expect(tab.locator("#incidents tr", has_text="false alert")).to_contain_text(["2026-01-02 01:00:00"])
    drawn = traces(tab, "readings")
    assert drawn["not scored"]["x"][:2] == ["2026-01-01 00:00:00.000", "2026-01-01 07:29:00.000"]
    assert drawn["false alert"]["x"][0] == "2026-01-02 01:00:00.000"
    expect(tab.locator("#rejections")).to_contain_text("1 as bad_time (first in")
