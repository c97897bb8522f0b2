"""The notifier process: for each destination, one delivery after another, until it is told to stop."""

import logging
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from threading import Event

from streamdetect.errors import ConfigError, StreamdetectError
from streamdetect.kafka.clients import Disconnected, choose_client
from streamdetect.kafka.notifier.delivery import Delivery
from streamdetect.kafka.notifier.ledger import ledger_topic
from streamdetect.kafka.topics import connect
from streamdetect.notify import Route, Undelivered, routes
from streamdetect.service.logs import start_logging
from streamdetect.service.signals import stop_requested
from streamdetect.settings import Settings

log = logging.getLogger("streamdetect")
_RETRY_SECONDS = 1.0


def notify(settings: Settings, *, until_end: bool = False) -> None:
    start_logging(settings.operations)
    if not (wanted := routes(settings)):
        raise ConfigError("there is nowhere to send alerts: set notify.alertmanager or notify.urls")
    stopping = stop_requested()
    with connect(settings) as topics:
        if until_end:
            topics.require(topics.alerts, "alert_topic")
        elif not topics.admin.partitions(topics.alerts):
            log.warning("waiting for a worker to create the topic %r (kafka.alert_topic)", topics.alerts)
    with ThreadPoolExecutor(len(wanted), "notify") as threads:
        runs = [threads.submit(_serve, settings, route, stopping, until_end) for route in wanted]
        while not all(run.done() for run in runs):
            time.sleep(0.05)
            # A fault that needs mending ends the process, so that a supervisor sees it.
            if any(run.done() and not isinstance(run.exception(), Undelivered | None) for run in runs):
                stopping.set()
    for error in sorted(filter(None, (run.exception() for run in runs)), key=lambda e: isinstance(e, Undelivered)):
        raise error
    if until_end and stopping.is_set():
        raise StreamdetectError("stopped before the end of the topic")


def _serve(settings: Settings, route: Route, stopping: Event, until_end: bool) -> None:
    kafka, name = settings.kafka, route.destination.name
    # A client's group shares the partitions of its `input_topic`.
    own = kafka.model_copy(update={"group_id": f"{kafka.group_id}.notify.{name}", "input_topic": kafka.alert_topic})
    client, connected = choose_client(own), True
    while not stopping.is_set():
        try:
            with ExitStack() as stack:
                if delivery := Delivery.begin(stack, client, route, ledger_topic(kafka), stopping, until_end):
                    connected = True
                    log.info("%s: sending %r as group %r", name, own.input_topic, own.group_id)
                    return delivery.run(stopping, until_end)
        except (Disconnected, TimeoutError) as error:
            if connected:
                log.warning("%s: lost its place in Kafka, and keeps trying: %s", name, error)
            connected = False
        stopping.wait(_RETRY_SECONDS)
    return None
