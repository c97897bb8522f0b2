"""Outboxes and their destinations, with no Kafka and a clock that the test moves."""

import html
import logging
import re
from datetime import UTC, datetime, timedelta

import pytest
from markdown_it import MarkdownIt
from msgspec.structs import replace

from streamdetect import Settings
from streamdetect.errors import ConfigError
from streamdetect.notify import Outbox, routes
from streamdetect.settings import load_settings
from tests.notify.sample import escalated, opened, resolved
from tests.notify.servers import TOKEN


def outboxes(defaults=None, **notify):
    return [Outbox(route) for route in routes(Settings.model_validate({"notify": notify, "defaults": defaults or {}}))]


def tell(outbox, alerts, now=0, **how):
    for alert in alerts:
        outbox.add(alert, now, **how)
    while outbox.deliver(now, hurry=True):
        pass


def test_a_power_cut_is_one_message_and_so_is_its_end(webhook):
    [outbox] = outboxes({"timezone": "Europe/Berlin"}, urls=webhook.url, group_by=["site"], group_wait="30s")
    north = [opened(f"s{number}", site="north") for number in range(50)]
    for second, alert in enumerate(north):
        outbox.add(alert, second / 2)
    outbox.add(opened("far", site="south"), 20)
    assert outbox.deliver(29.9) == []
    assert len(outbox.deliver(30)) == 50
    assert outbox.deliver(49.9) == []
    outbox.deliver(50)
    tell(outbox, map(resolved, north), 100)
    assert [(each["title"], each["type"]) for each in webhook.received] == [
        ("50 sensors at site north fell silent at 04:10 CET on 1 Mar", "warning"),
        ("far at site south fell silent at 04:10 CET on 1 Mar", "warning"),
        ("50 sensors at site north recovered at 04:40 CET on 1 Mar", "success"),
    ]
    assert webhook.received[0]["message"].splitlines() == [f"s{n}: no reading for 6 minutes" for n in range(50)]


@pytest.mark.parametrize("heard", [True, False])
@pytest.mark.parametrize(("reason", "words"), [("cancelled", "cancelled"), ("new_normal", "new normal")])
def test_only_a_recovery_is_worded_as_one(webhook, reason, words, heard):
    [outbox] = outboxes(urls=webhook.url)
    broken, mended = opened("broken", "point"), opened("mended", "point")
    tell(outbox, [broken, mended] * heard)
    tell(outbox, [broken, mended, resolved(mended), resolved(broken, reason)])
    recovery, other = webhook.received[heard:]
    assert "recovered" in recovery["title"]
    assert "broken" not in str(recovery)
    assert words in other["title"]
    assert words in other["message"]
    assert not re.search("recover|back to|resolved|success", str(other))
    assert outbox.sent == {}


def test_a_recovery_does_not_hide_what_is_still_wrong(webhook):
    [outbox] = outboxes(urls=webhook.url)
    silent, first, second = opened(), opened(kind="point"), opened(kind="point", number=1)
    tell(outbox, [silent, first])
    tell(outbox, [resolved(silent)])
    tell(outbox, [second, resolved(first)])
    _, back, over, again = webhook.received
    assert back["title"].endswith("1 incident is still open")
    assert back["message"].endswith("another incident (point) is still open")
    assert (back["type"], over["type"], again["type"]) == ("info", "info", "warning")


def test_filters_and_an_incident_that_grows_into_them(webhooks):
    pager, team = webhooks(), webhooks()
    own = {"url": team.url, "min_severity": "warning", "match": {"team": "electrical", "line": [1, 2]}}
    mild, grave, theirs = opened("mild"), opened("grave", "point"), opened("theirs", team="electrical", line="2")
    elsewhere, worse = opened("elsewhere", team="electrical", line="3"), escalated(grave)
    for outbox in outboxes(urls=[pager.url, own], min_severity="critical"):
        tell(outbox, [mild, grave, theirs, elsewhere])
        tell(outbox, [worse])
        tell(outbox, [resolved(mild), resolved(worse), resolved(replace(theirs, labels={}))])
    assert [title.split(" at ")[0] for title in pager.titles] == ["grave became abnormal", "grave recovered"]
    assert [title.split(" at ")[0] for title in team.titles] == ["theirs fell silent", "theirs recovered"]
    assert pager.received[0]["type"] == "failure"


def test_alerts_that_come_again_are_not_sent_again(webhook):
    [outbox] = outboxes(urls=webhook.url)
    alerts = [first := opened(kind="point"), second := escalated(first), escalated(second)]
    for alert in alerts:
        tell(outbox, [alert])
    tell(outbox, alerts)
    assert [title.split(" at ")[0] for title in webhook.titles] == ["pump became abnormal", *["pump got worse"] * 2]


@pytest.mark.parametrize("status", [500, 302])
@pytest.mark.parametrize("key", ["urls", "alertmanager"])
def test_a_refused_message_is_kept_and_no_token_is_logged(webhook, key, status, caplog, capfd, monkeypatch):
    monkeypatch.setattr(logging.getLogger("streamdetect"), "handlers", [caplog.handler])
    scheme = "json" if key == "urls" else "http"
    [outbox] = outboxes(**{key: f"{scheme}://user:{TOKEN}@{webhook.place}/{TOKEN}"})
    webhook.status = status
    tell(outbox, [opened()])
    for tenth in range(6_000):
        outbox.deliver(tenth / 10, hurry=True)
    assert 10 < webhook.attempts < 20
    webhook.status = 200
    assert outbox.deliver(700) == [opened().incident]
    assert len(webhook.received) == 1
    webhook.close()
    tell(outbox, [opened("other")], 800)
    assert f"status {status}" in caplog.text
    assert "no answer" in caplog.text
    assert TOKEN not in caplog.text + "".join(capfd.readouterr())


def test_a_refused_message_does_not_block_another_groups(webhook):
    [outbox] = outboxes(urls=webhook.url, group_by="sensor")
    webhook.status = 400
    tell(outbox, [opened("a"), opened("b")])
    webhook.status = 200
    assert outbox.deliver(60) == [opened("b").incident]


@pytest.mark.parametrize("group_by", [[], ["sensor"]])
def test_a_storm_is_one_short_message_with_the_worst_first(webhook, group_by):
    [outbox] = outboxes(urls=webhook.url, group_by=group_by)
    tell(outbox, [opened(f"s{n}", severity="critical" if n == 9_000 else "warning") for n in range(10_000)])
    [message] = webhook.received
    lines = message["message"].splitlines()
    assert message["title"].startswith("10,000 sensors fell silent")
    assert (lines[0], lines[-1]) == ("s9000 (critical): no reading for 6 minutes", "and 9,950 more")


def test_a_message_fits_a_service_with_a_low_limit(webhook):
    [outbox] = outboxes(urls=f"mmost://{webhook.place}/{TOKEN}")
    tell(outbox, [opened(f"{number}{'ä' * 900}") for number in range(60)])
    [message] = webhook.received
    assert 3_000 < len(message["text"].encode()) <= 4_000
    assert message["text"].endswith(" more")


NAME = "<b>a</b> *b* [c](d) `e` @all\n# f"


@pytest.mark.parametrize(
    ("address", "rendered"),
    [
        ("json://{}/?format=text", html.escape),
        ("json://{}/?format=html", str),
        ("json://{}/?format=markdown", MarkdownIt().render),
        ("mmost://{}/token", MarkdownIt().render),
    ],
)
def test_names_stay_text(webhook, address, rendered):
    [outbox] = outboxes(urls=address.format(webhook.place), group_by="site")
    tell(outbox, [replace(opened(NAME, site=NAME), message=f"{NAME} is 3")])
    [message] = webhook.received
    page = rendered(message.get("title", "") + message.get("message", "") + message.get("text", ""))
    assert set(re.findall(r"</?(\w+)", page)) <= {"p"}
    shown = html.unescape(page).replace("\xa0", " ")
    assert shown.replace("\u200b", "").count(NAME.replace("\n", r"\n")) == 2
    assert ("@all" in shown) == address.startswith("json")


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        (f'urls = ["nonsense://{TOKEN}"]', r"notify.urls\[0\] is not an address"),
        (f'urls = ["json://127.0.0.1/{TOKEN}", "json://127.0.0.1/{TOKEN}"]', "twice"),
        (f'urls = [{{ url = "json://127.0.0.1/{TOKEN}", mach = 1 }}]', "did you mean 'match'"),
        (f'alertmanager = "{TOKEN}:9093"', "notify.alertmanager"),
    ],
)
def test_a_bad_address_is_named_but_not_quoted(tmp_path, line, complaint, capfd):
    (tmp_path / "c.toml").write_text(f"[notify]\n{line}")
    with pytest.raises(ConfigError, match=complaint) as refusal:
        routes(load_settings(tmp_path / "c.toml"))
    assert TOKEN not in str(refusal.value) + "".join(capfd.readouterr())


def test_a_label_that_no_sensor_has_is_pointed_out(webhook, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("streamdetect"), "handlers", [caplog.handler])
    outboxes({"labels": {"site": "north"}}, urls=webhook.url, match={"site": ["north", "nort"]}, group_by=["site"])
    assert {record.args for record in caplog.records} == {("site = nort",)}


def test_alertmanager_follows_an_incident_through_its_own_restart(alertmanager):
    [outbox] = outboxes(alertmanager=alertmanager.url)
    first = replace(opened(NAME, "collective"), labels={"site": "north", "2nd floor": "yes", "kind": "pump"})
    tell(outbox, [first])
    [firing] = alertmanager.firing()
    assert firing["labels"] == {
        "alertname": "SensorIncident",
        "sensor": NAME,
        "kind": "collective",
        "severity": "warning",
        "incident": first.incident,
        "site": "north",
        "_2nd_floor": "yes",
        "exported_kind": "pump",
    }
    assert datetime.fromisoformat(firing["startsAt"]) == first.started
    tell(outbox, [worse := escalated(first, kind="point")], 1)
    assert [alert["labels"]["severity"] for alert in alertmanager.firing()] == ["critical"]

    alertmanager.close()
    alertmanager.start()
    outbox.deliver(29)
    assert alertmanager.firing() == []
    outbox.deliver(30)
    assert [alert["annotations"]["summary"] for alert in alertmanager.firing()] == [f"{NAME}: heat is 200"]
    tell(outbox, [resolved(worse, "cancelled")], 31)
    outbox.deliver(100)
    assert alertmanager.firing() == []


def test_alertmanager_takes_event_times_that_are_ahead_of_the_clock(alertmanager):
    [outbox] = outboxes(alertmanager=alertmanager.url)
    later = datetime.now(UTC) + timedelta(days=30)
    tell(outbox, [alert := replace(opened(), started=later, time=later)])
    assert alertmanager.sensors() == ["pump"]
    tell(outbox, [replace(resolved(alert), ended=later)])
    assert alertmanager.sensors() == []
