"""The worker process: one session after another, until it is told to stop."""

import gc
import logging
import signal
import time
import uuid
from contextlib import ExitStack
from threading import Event

from streamdetect.detector import compile_core
from streamdetect.kafka.clients import Disconnected
from streamdetect.kafka.endpoints import serving
from streamdetect.kafka.monitor import Monitor
from streamdetect.kafka.reloading import ConfigWatch
from streamdetect.kafka.session import RekeyingBegan, Session
from streamdetect.kafka.signals import stop_requested
from streamdetect.kafka.topics import Topics, connect

log = logging.getLogger("streamdetect")
_RETRY_SECONDS = 0.5
_LEAST_PATIENCE_SECONDS = 60.0


class Worker:
    def __init__(self, config: ConfigWatch, *, accept_gap: bool = False, until_end: bool = False) -> None:
        self._config = config
        self._accept_gap, self._until_end = accept_gap, until_end
        kafka = self._config.settings.kafka
        # One id for the life of the process: each session thereby settles the transaction that the last left open.
        self._transactional_id = f"{kafka.group_id}.{uuid.uuid4().hex}"
        longest_wait = max(kafka.max_poll_interval, 3 * kafka.transaction_timeout).total_seconds()
        self._monitor = Monitor(max(longest_wait, _LEAST_PATIENCE_SECONDS))

    def run(self) -> None:
        settings = self._config.settings
        stopping = stop_requested()
        if hasattr(signal, "SIGHUP"):
            signal.signal(signal.SIGHUP, lambda *_: self._config.ask())
        with connect(settings) as topics:
            topics.require(topics.input, "input_topic")
            with serving(self._monitor, settings.operations):
                text = "reading %r as group %r with %s; alerts go to %r"
                log.info(text, topics.input, settings.kafka.group_id, topics.client.name, topics.alerts)
                compile_core()  # before joining: it can take longer than the group waits
                # A poll makes thousands of short-lived objects, and each collection would walk all the others.
                gc.freeze()
                gc.set_threshold(200_000)
                while not stopping.is_set():
                    self._attend(topics, stopping)
        log.info("stopped after %d readings and %d alerts", self._monitor.total_readings, self._monitor.total_alerts)

    def _attend(self, topics: Topics, stopping: Event) -> None:
        """One session, from joining the group to leaving it."""
        monitor = self._monitor
        monitor.turned = time.monotonic()
        try:
            topics.prepare()
            with ExitStack() as stack:
                settings, name = self._config.settings, self._transactional_id
                self._serve(Session(stack, topics, settings, monitor, name, accept_gap=self._accept_gap), stopping)
        except RekeyingBegan:
            log.info("joining again, to re-key the input")
        except Disconnected as error:
            monitor.disconnections.inc()
            monitor.unreachable(error)
            time.sleep(_RETRY_SECONDS)
        monitor.ready = False
        monitor.describe([])
        gc.collect()  # the old models go before the same are restored

    def _serve(self, session: Session, stopping: Event) -> None:
        while not stopping.is_set():
            self._monitor.turned = time.monotonic()
            if self._config.reloaded():
                session.reconfigure(self._config.settings)
            session.step()
            if self._until_end and session.at_end:
                stopping.set()
        self._monitor.ready = False
        session.finish()
