"""The console in Chromium."""

from itertools import groupby

import numpy as np
import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from streamdetect import Settings
from streamdetect.alerts import Evidence
from streamdetect.console import Board, serving
from tests.browser import settled, tab_to, traces
from tests.console.sample import scores
from tests.live.following import messages
from tests.notify.sample import opened


def test_it_updates_by_itself_and_says_when_it_cannot(follow, tab):
    token = "a-password-for-tests"
    settings = ["console.port=0", f"console.token={token}", "defaults.new_normal_after=never"]
    follower = follow("replay", "-", "--follow", "--console", *(f"--set={each}" for each in settings))
    tab.goto(follower.address.replace("//", f"//anyone:{token}@"))
    expect(tab.locator("#groups")).to_have_text("No incident is open.")
    follower.send(messages(0, 300, "<b>pump") + messages(290, 300, "new"))
    expect(tab.locator("#figures")).to_contain_text("learning1")
    tab_to(tab, button := tab.locator("#sensors button", has_text="<b>pump"))
    follower.send(messages(300, 302, "<b>pump", fault=[300, 301]))
    expect(tab.locator("#groups h3")).to_contain_text("A sensor became abnormal")
    expect(button).to_be_focused()
    tab_to(tab, tab.locator("#groups button"))
    tab.keyboard.press("Enter")
    expect(tab.locator("#message")).to_contain_text("level")
    drawn = traces(tab, "readings")
    assert drawn["reading"]["y"][-1] > 490 > 60 > drawn["expected band"]["y"][0] > 40
    expect(tab.locator("body b")).to_have_count(0)
    follower.stop()
    expect(tab.locator("#alarms")).to_contain_text("does not answer")
    assert token not in follower.log


def test_the_buttons_mute_accept_and_relearn_by_keyboard(follow, tab):
    follower = follow("replay", "-", "--follow", "--console", "--set", "console.port=0")
    follower.send(messages(0, 303, fault=range(300, 303)))
    tab.goto(follower.address)
    expect(tab.locator("#groups h3")).to_contain_text("pump became abnormal")

    def press(name, *keys):
        tab_to(tab, button := tab.locator("#commands").get_by_role("button", name=f"{name}…", exact=True))
        for key in ("Enter", *keys):
            tab.keyboard.press(key)
        return button

    expect(press("Relearn", "Escape")).to_be_focused()
    press("Mute", "Control+a", "x", "Enter")
    expect(tab.locator("#refusal")).to_contain_text("not a duration")
    for key in ("Control+a", "3", "h", "Enter"):
        tab.keyboard.press(key)
    expect(tab.locator("#answer")).to_have_text("pump is muted for 3h.")
    expect(tab.locator("#notes")).to_contain_text("Muted until 2026-03-01 20:02:00")
    expect(tab.locator("#groups")).to_have_text("No incident is open.")
    press("Unmute", "Tab", "Enter")
    expect(tab.locator("#answer")).to_have_text("pump is no longer muted.")
    follower.send(messages(303, 306, fault=range(303, 306)))
    expect(tab.locator("#groups h3")).to_contain_text("pump became abnormal")
    press("Accept", "Tab", "Enter")
    expect(tab.locator("#groups")).to_have_text("No incident is open.")
    follower.send(messages(306, 700, fault=range(306, 700)))
    expect(tab.locator("#figures")).to_contain_text("learning0")
    press("Relearn", "Tab", "Enter")
    expect(tab.locator("#figures")).to_contain_text("learning1")
    assert [alert["reason"] for alert in follower.alerts if "reason" in alert][:2] == ["cancelled", "new_normal"]


def test_the_demo_runs_live(follow, tab, monkeypatch):
    monkeypatch.setenv("STREAMDETECT_CONSOLE__PORT", "0")
    demo = follow("demo", "--live")
    tab.goto(f"{demo.address}#sensor=boiler")
    expect(tab.locator("#sensors .name")).to_have_count(15)  # 14 sensors and a peer group
    expect(tab.locator("#name")).to_have_text("boiler")
    newest = traces(tab, "readings")["reading"]["x"][-1]
    tab.wait_for_function(f"() => document.getElementById('readings').data[2].x.at(-1) > '{newest}'")
    demo.stop()


def _is_point(corner):
    return corner[0] is not None


def test_an_angles_band_and_a_name_without_readings(tab):
    settings = Settings.model_validate({"console": {"port": 0}})
    board, centre = Board(settings), np.linspace(300, 420, 100)
    board.add_scores(scores("vane", range(100), centre % 360, (centre - 10) % 360, (centre + 10) % 360))
    evidence = (Evidence("heat", 40.0, 0.0, 350.0, 10.0, 1.0),)
    board.add_alerts([replace(opened(name, "point"), channels=evidence) for name in ("vane", "roof")])
    with serving(board, str, settings.console, "test") as address:
        tab.goto(f"{address}#sensor=vane")
        band = traces(tab, "readings")["expected band"]
        pieces = [list(piece) for drawn, piece in groupby(zip(band["x"], band["y"], strict=True), _is_point) if drawn]
        corners = [np.array([(np.datetime64(x, "ms").astype(float), y) for x, y in piece]).T for piece in pieces]
        area = sum(abs(np.trapezoid(y, x)) for x, y in corners)
        assert area / 99_000 == pytest.approx(20, abs=1)  # degrees of band at any time, and never the other 340
        tab.locator("#groups button", has_text="roof").click()
        expect(settled(tab).locator("#notes")).to_contain_text("no readings")
        expect(tab.locator("#evidence-0 + figcaption")).to_contain_text("40, which is 30 above")


def test_another_sites_page_can_neither_read_nor_command(tab, webhook):
    settings, commands = Settings.model_validate({"console": {"port": 0}}), []
    with serving(Board(settings), commands.append, settings.console, "test") as address:
        tab.goto(f"http://{webhook.place}/")
        script = """async (address) => {
          const body = JSON.stringify({ action: "relearn", sensor: "pump" }), headers = { "Content-Type": "application/json" };
          const asked = [["overview"], ["command", { method: "POST", body, headers }], ["command", { method: "POST", body, mode: "no-cors" }]];
          return (await Promise.allSettled(asked.map(([path, how]) => fetch(address + path, how)))).map(({ status }) => status);
        }"""  # noqa: E501
        assert tab.evaluate(script, address) == ["rejected"] * 3
    assert commands == []
