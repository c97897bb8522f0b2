"""`replay --follow`, as a user runs it."""

import json
import socket
import subprocess
from contextlib import ExitStack, suppress

import polars as pl
import pytest

from streamdetect import Detector
from tests.kafka.broker import free_ports
from tests.kafka.deployment import wait_for
from tests.live.following import messages
from tests.programs import program


def notify_to(*urls, alertmanager=None):
    settings = [f"notify.urls={json.dumps(urls)}", "notify.group_wait=0s", "defaults.new_normal_after=never"]
    settings += [f"notify.alertmanager={alertmanager.url}"] if alertmanager else []
    return [word for setting in settings for word in ("--set", setting)]


@pytest.fixture
def mosquitto(tmp_path):
    """The arguments with which a client reaches a real MQTT broker, and the broker's log."""
    port, log = free_ports(1)[0], tmp_path / "mosquitto.txt"
    (config := tmp_path / "mosquitto.conf").write_text(f"listener {port} 127.0.0.1\nallow_anonymous true\nlog_type all")

    def listening():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    with log.open("wb") as errors, subprocess.Popen([program("mosquitto"), "-c", config], stderr=errors) as server:
        try:
            wait_for(listening, "Mosquitto")
            yield ["-h", "127.0.0.1", "-p", str(port), "-q", "1"], log
        finally:
            server.kill()


def test_behind_mosquitto_a_fault_reaches_people_and_ends_after_a_restart(
    follow, mosquitto, webhook, alertmanager, tmp_path
):
    (broker, log), state = mosquitto, tmp_path / "plant.state"
    readings = messages(0, 500, "plant/pump 7", fault=range(300, 303))
    options = ["--load-state", state, "--save-state", state, *notify_to(webhook.url, alertmanager=alertmanager)]

    def run(stack, rows):
        subscribed = log.read_text().count("SUBACK")
        subscribe = [program("mosquitto_sub"), *broker, "-v", "-R", "-t", "plant/#"]
        subscriber = stack.enter_context(subprocess.Popen(subscribe, stdout=subprocess.PIPE))
        stack.callback(subscriber.kill)
        follower = follow("replay", "-", "--follow", *options, stdin=subscriber.stdout)
        wait_for(lambda: log.read_text().count("SUBACK") > subscribed, "the subscription")
        lines = "".join(json.dumps({"timestamp": row["timestamp"], "level": row["level"]}) + "\n" for row in rows)
        subprocess.run(
            [program("mosquitto_pub"), *broker, "-t", "plant/pump 7", "-l"], input=lines.encode(), check=True
        )
        return follower

    with ExitStack() as stack:
        first = run(stack, readings[:303])
        first.until(lambda: webhook.received and alertmanager.firing(), "the fault")
        assert webhook.titles[0].startswith("plant/pump 7 became abnormal")
        first.until(lambda: state.exists() and Detector.load(state).open_alerts(), "a state saved with no signal")
        first.stop()
    assert Detector.load(state).sensors()["plant/pump 7"].readings == 303
    with ExitStack() as stack:
        second = run(stack, readings[303:])
        second.until(lambda: "recovered" in webhook.titles[-1] and not alertmanager.firing(), "the recovery")
        second.stop()
    assert first.alerts + second.alerts == [each.to_dict() for each in Detector().update_many(pl.DataFrame(readings))]


def test_a_growing_file_tells_only_of_its_old_incidents_that_are_still_open(follow, webhook, tmp_path):
    rows = messages(0, 600, "over", fault=[200]) + messages(0, 600, "lasting", fault=range(595, 600))
    pl.DataFrame(rows).sort("timestamp").write_csv(path := tmp_path / "a.csv")
    follower = follow("replay", path, "--follow", "--alerts", tmp_path / "a.jsonl", *notify_to(webhook.url))
    follower.until(lambda: webhook.received, "the open incident")
    with path.open("ab") as file:
        pl.DataFrame(messages(600, 601, "over", fault=[600])).write_csv(file, include_header=False)
    follower.until(lambda: len(webhook.received) > 1, "the new incident")
    assert [title.partition(" at ")[0] for title in webhook.titles] == [
        "lasting became abnormal",
        "over became abnormal",
    ]
    assert list(map(json.loads, (tmp_path / "a.jsonl").read_text().splitlines())) == follower.alerts
    follower.stop()
    assert "Read 1,201 rows from 2 sensors" in follower.log


def test_at_the_end_what_waits_is_sent_and_what_cannot_be_is_a_failure(follow, webhooks):
    good, dead = webhooks(), webhooks()
    dead.status = 503
    follower = follow("replay", "-", "--follow", *notify_to(dead.url, good.url), "--set", "notify.group_wait=1h")
    follower.send(messages(0, 301, fault=[300]))
    follower.end(status=1)
    assert len(good.received) == 1
    assert "did not take the news of 1 incident" in follower.log


def test_an_input_that_stops_is_an_incident(follow):
    follower = follow("replay", "-", "--follow", "--set", "defaults.silent_after=1s", "--set", "kafka.quiet_after=1s")
    follower.send(messages(0, 3))
    follower.until(lambda: follower.alerts, "the stop")
    follower.send(messages(3, 4))
    follower.until(lambda: len(follower.alerts) > 2, "the next stop")
    follower.stop()
    assert {(alert["sensor"], alert["severity"]) for alert in follower.alerts} == {("input:stdin", "critical")}
    assert [alert.get("reason") for alert in follower.alerts] == [None, "recovered", None, "cancelled"]
