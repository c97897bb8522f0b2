"""`streamdetect console` on a real broker, in Chromium."""

from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.browser import tab_to, traces
from tests.kafka import plant
from tests.kafka.deployment import Deployment

RULES = '[console]\nport = 0\n[defaults]\nnew_normal_after = "never"\nstuck = false\nsilent_after = "never"\n'


@pytest.fixture
def deployment(broker, tmp_path):
    with closing(Deployment(broker.address, tmp_path, "confluent")) as made:
        made.configure(RULES, scores_topic=f"{made.name}-scores")
        yield made


def figure(tab, caption):
    return tab.locator("#figures div", has_text=caption).locator("dd")


def test_it_follows_a_group_and_says_when_it_has_lost_the_broker(deployment, broker, follow, tab):
    readings = plant.readings(0, 310, sensors=2, every=10**6)
    deployment.produce(plant.messages(readings[:600], key=lambda row: str(row["timestamp"])))  # so they are re-keyed
    console = follow("console", "--config", deployment.config)
    tab.goto(console.address)
    expect(figure(tab, "lag")).to_have_text("600")
    expect(tab.locator("#alarms")).to_contain_text("No worker is running")
    expect(tab.locator("#groups")).to_contain_text("may be out of date")

    deployment.start()
    deployment.wait_until_done()
    expect(tab.locator("#groups")).to_have_text("No incident is open.")
    deployment.produce([("junk", "junk")])
    deployment.produce(plant.messages(readings[600:603].filter(sensor="pump-0").with_columns(level=500.0)))
    expect(tab.locator("#groups h3")).to_contain_text("pump-0 became abnormal")
    expect(figure(tab, "lag")).to_have_text("0")
    tab_to(tab, tab.locator("#groups button"))
    tab.keyboard.press("Enter")
    tab.wait_for_function("() => document.getElementById('readings').data?.some(({ y }) => y.at(-2) === 500)")
    assert 10 < traces(tab, "readings")["expected"]["y"][200] < 30

    tab_to(tab, tab.get_by_role("button", name="Mute…"))
    for key in ("Enter", "Enter"):
        tab.keyboard.press(key)
    expect(tab.locator("#answer")).to_have_text("pump-0 is muted for 2h.")
    expect(figure(tab, "muted")).to_have_text("1")
    expect(tab.locator("#groups")).to_have_text("No incident is open.")
    assert deployment.alerts()["pump-0"][-1]["reason"] == "cancelled"

    broker.kill()
    try:
        expect(tab.locator("#alarms")).to_contain_text("lost Kafka")
        expect(tab.locator("#groups")).to_contain_text("may be out of date")
    finally:
        broker.start()
    expect(tab.locator("#alarms")).to_be_empty()
    console.stop()
