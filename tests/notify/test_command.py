"""`streamdetect notify` on a real broker."""

import json
from contextlib import ExitStack, closing

import pytest
from confluent_kafka import TopicPartition

from tests.kafka import plant
from tests.kafka.deployment import CLIENTS, Deployment, Worker, wait_for
from tests.notify.sample import opened, resolved
from tests.notify.servers import TOKEN


class Notified(Deployment):
    def notify_to(self, rules="", **notify):
        self.configure(
            "[notify]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in notify.items()) + rules
        )

    def start_notifier(self):
        self.workers.append(Worker(self.folder, ["-m", "streamdetect", "notify", "--config", str(self.config)], {}))
        return self.workers[-1]

    def raise_alerts(self, alerts):
        producer = self.producer()
        for alert in alerts:
            producer.produce(self.output, alert.to_json(), alert.sensor)
        assert producer.flush(60) == 0


@pytest.fixture
def deploy(broker, tmp_path):
    with ExitStack() as stack:
        yield lambda *arguments: stack.enter_context(closing(Notified(broker.address, tmp_path, *arguments)))


def stories(webhook):
    return [title.rpartition(" at ")[0] for title in webhook.titles]


def test_a_fault_reaches_alertmanager_and_a_webhook(deploy, alertmanager, webhook):
    deployment = deploy()
    rules = '[sensors."pump-*"]\nlabels = { site = "north" }\nnew_normal_after = "never"\nstuck = false\n'
    deployment.notify_to(rules, alertmanager=alertmanager.url, urls=[webhook.url], group_by=["site"], group_wait="0s")
    notifier, _ = deployment.start_notifier(), deployment.start()
    healthy = plant.readings(0, 500, sensors=1, every=10**6)
    deployment.produce(plant.messages(healthy[:300]))
    deployment.produce(plant.messages(healthy[300:303].with_columns(level=500.0)))

    wait_for(lambda: webhook.received and alertmanager.firing(), "the fault")
    [firing] = alertmanager.firing()
    assert (firing["labels"]["sensor"], firing["labels"]["site"]) == ("pump-0", "north")
    assert stories(webhook)[0] == "pump-0 at site north became abnormal"
    assert "level is 500" in webhook.received[0]["message"]

    deployment.produce(plant.messages(healthy[303:]))
    wait_for(lambda: stories(webhook)[-1].endswith("recovered") and not alertmanager.firing(), "the recovery")
    notifier.stop()
    assert TOKEN not in notifier.log


@pytest.mark.parametrize("client", CLIENTS)
def test_the_first_start_tells_what_is_open_and_later_ones_what_is_new(deploy, client, alertmanager, webhook):
    deployment = deploy(client)
    deployment.create(deployment.output, 3)
    deployment.notify_to(alertmanager=alertmanager.url, urls=[webhook.url], group_wait="1h")
    storm, lasting = [opened(f"s{number}") for number in range(10_000)], opened("lasting", "stuck")
    deployment.raise_alerts([old := opened("old"), lasting, *storm, resolved(old)])
    deployment.command("notify", "--until-end")
    assert stories(webhook) == ["10,001 sensors raised alerts"]
    assert len(alertmanager.firing()) == 10_001

    # Retention takes the alerts, and Alertmanager forgets them, while the incident lasts.
    ends = [TopicPartition(deployment.output, *end) for end in deployment.ends(deployment.output).items()]
    for deletion in deployment.admin.delete_records(ends).values():
        deletion.result()
    alertmanager.close()
    alertmanager.start()
    deployment.raise_alerts([*map(resolved, storm), brief := opened("brief"), resolved(brief)])
    deployment.command("notify", "--until-end")
    assert sorted(stories(webhook)[1:]) == ["10,000 sensors recovered", "brief fell silent and recovered"]
    assert alertmanager.sensors() == ["lasting"]


def test_a_dead_destination_and_a_crash_lose_nothing_and_hold_up_nobody(deploy, webhooks):
    deployment, dead, alive = deploy(), webhooks(), webhooks()
    deployment.create(deployment.output, 3)
    deployment.notify_to(urls=[f"{dead.url}?rto=60", alive.url], group_wait="0s")
    deployment.raise_alerts([first := opened("first"), old := opened("old"), resolved(old)])
    dead.status = 503
    dead.answering.clear()
    notifier = deployment.start_notifier()
    wait_for(lambda: dead.attempts and alive.received, "the first alert")
    deployment.raise_alerts([resolved(first)])
    notifier.wait_for_log("sent news", 2)
    deployment.raise_alerts([opened("second")])
    wait_for(lambda: any(message.key().endswith(b"second-silent-0") for message in ledger(deployment)), "the commit")
    notifier.kill()

    dead.answering.set()
    refused = deployment.command("notify", "--until-end", status=1).stderr
    assert "the next run will send them" in refused
    dead.status = 200
    deployment.command("notify", "--until-end")
    assert stories(alive) == ["first fell silent", "first recovered", "second fell silent"]
    assert stories(dead) == ["first fell silent and recovered", "second fell silent"]
    assert TOKEN not in refused + str([(each.key(), each.value()) for each in ledger(deployment)])


def ledger(deployment):
    return deployment.read(f"{deployment.name}.notified")


def test_a_second_notifier_stands_by_and_a_stop_sends_what_waits(deploy, webhook):
    deployment = deploy()
    deployment.create(deployment.output, 1)
    deployment.notify_to(urls=[webhook.url], group_wait="1h")
    deployment.raise_alerts([opened()])
    leader = deployment.start_notifier()
    leader.wait_for_log("sending")
    spare = deployment.start_notifier()
    spare.wait_for_log("standing by")
    leader.stop()
    assert stories(webhook) == ["pump fell silent"]
    spare.wait_for_log("sending '")
    spare.stop()
    assert len(webhook.received) == 1


def test_with_nowhere_to_send_it_says_so(deploy):
    assert "set notify.alertmanager or notify.urls" in deploy().command("notify", status=2).stderr
