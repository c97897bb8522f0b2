"""`notify` in a storm, from a real broker to the real Alertmanager and to a webhook. It needs what the tests need."""

import argparse
import json
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import requests
from msgspec.structs import replace

from benchmarks.storm import power_cut
from benchmarks.timing import show
from streamdetect import Alert
from tests.kafka.broker import running_broker
from tests.kafka.deployment import Deployment, Worker, wait_for
from tests.notify.servers import Alertmanager, Webhook


def received(alertmanager: Any, status: str) -> float:
    """From its metrics: listing so many alerts would take longer than sending them."""
    lines = requests.get(f"{alertmanager.url}/metrics", timeout=60).text.splitlines()
    own = (line for line in lines if line.startswith(f'alertmanager_alerts_received_total{{status="{status}"'))
    return sum(float(line.split()[-1]) for line in own)


def storm(name: str, deployment: Any, alerts: list[Alert], arrivals: dict[str, Callable[[], object]]) -> None:
    producer, start = deployment.producer(), time.perf_counter()
    for alert in alerts:
        producer.produce(deployment.output, alert.to_json(), alert.sensor)
    producer.flush()
    for destination, arrived in arrivals.items():
        wait_for(arrived, destination)
        show(f"{len(alerts):,} {name}, to {destination}", f"{time.perf_counter() - start:.1f} s")


def main(count: int, program: str) -> None:
    with ExitStack() as stack:
        folder, broker = Path(stack.enter_context(tempfile.TemporaryDirectory())), stack.enter_context(running_broker())
        alertmanager, webhook = (
            stack.enter_context(closing(each)) for each in (Alertmanager(program, folder), Webhook())
        )
        deployment = stack.enter_context(closing(Deployment(broker.address, folder, session_timeout="15s")))
        deployment.create(deployment.output, 6)
        notify = {"alertmanager": alertmanager.url, "urls": [webhook.url], "group_by": ["site"], "group_wait": "1s"}
        deployment.configure("[notify]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in notify.items()))
        notifier = Worker(folder, ["-m", "streamdetect", "notify", "--config", str(deployment.config)], {})
        deployment.workers.append(notifier)
        notifier.wait_for_log("sending", times=2)

        def told(words: str) -> int:
            sizes = (title.split()[0].replace(",", "") for title in webhook.titles if words in title)
            return sum(int(size) if size.isdecimal() else 1 for size in sizes)

        openings = power_cut(count)
        endings = [replace(each, status="resolved", reason="recovered", ended=each.time) for each in openings]
        for name, alerts, status, words in (
            ("openings", openings, "firing", "fell silent"),
            ("recoveries", endings, "resolved", "recovered"),
        ):
            arrivals = {
                "Alertmanager": lambda status=status: received(alertmanager, status) >= count,
                "a webhook": lambda words=words: told(words) >= count,
            }
            storm(name, deployment, alerts, arrivals)
        show("messages to the webhook, for 50 sites", f"{len(webhook.received)}", "the least possible is 100")
        notifier.stop()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--alerts", type=int, default=10_000)
    found = shutil.which("prometheus-alertmanager") or shutil.which("alertmanager")
    main(parser.parse_args().alerts, found or sys.exit("there is no Alertmanager on PATH"))
