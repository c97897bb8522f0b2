"""The worker process: one session after another, until it is told to stop."""

import gc
import logging
import time
import uuid
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import ExitStack
from pathlib import Path
from threading import Event

from streamdetect.detector import compile_core
from streamdetect.detector.elsewhere import compile_soonest_silence
from streamdetect.formats.messages import MessageDecoder
from streamdetect.formats.payloads.skeletons import compile_scanner
from streamdetect.kafka.brokers import check_brokers
from streamdetect.kafka.clients import Disconnected
from streamdetect.kafka.monitor import Monitor
from streamdetect.kafka.rekeying.grouping import Grouping
from streamdetect.kafka.session import RekeyingBegan, Session
from streamdetect.kafka.state.recovery import prepare_group, restore_placement
from streamdetect.kafka.state.regrouping import regroup
from streamdetect.kafka.topics import Topics, connect
from streamdetect.service.endpoints import serving
from streamdetect.service.health import Health
from streamdetect.service.reloading import ConfigWatch
from streamdetect.service.signals import on_hangup, stop_requested
from streamdetect.service.watchdog import start_watchdog
from streamdetect.settings import Settings

log = logging.getLogger("streamdetect")
_RETRY_SECONDS = 0.5
_LEAST_PATIENCE_SECONDS = 60.0


def watch_config(path: Path | None, overrides: list[str]) -> ConfigWatch:
    # Making a decoder reads the schema, whose faults would otherwise end the worker.
    return ConfigWatch(path, overrides, fixed=["kafka"], check=MessageDecoder)


def compile_all() -> None:
    """All the machine code that a worker can need."""
    compile_core()
    compile_soonest_silence()
    for lines in (False, True):
        compile_scanner(lines=lines)


class Worker:
    def __init__(self, config: ConfigWatch, *, accept_gap: bool = False, until_end: bool = False) -> None:
        self._config = config
        self._accept_gap, self._until_end = accept_gap, until_end
        self._grouping: Grouping | None = None
        kafka = self._config.settings.kafka
        # One id for the life of the process: each session thereby settles the transaction that the last left open.
        self._transactional_id = f"{kafka.group_id}.{uuid.uuid4().hex}"
        longest_wait = max(kafka.max_poll_interval, 3 * kafka.transaction_timeout).total_seconds()
        self._monitor = Monitor(Health(max(longest_wait, _LEAST_PATIENCE_SECONDS)))

    def run(self) -> None:
        settings = self._config.settings
        stopping = stop_requested()
        on_hangup(self._config.ask)
        with connect(settings) as topics:
            topics.require(topics.input, "input_topic")
            check_brokers(topics.client)
            with serving(self._monitor.health, settings.operations):
                text = "reading %r as group %r with %s; alerts go to %r"
                log.info(text, topics.input, settings.kafka.group_id, topics.client.name, topics.alerts)
                compile_all()  # before joining: it can take longer than the group waits
                # A poll makes thousands of short-lived objects, and each collection would walk all the others.
                gc.freeze()
                gc.set_threshold(200_000)
                start_watchdog(self._monitor.health)
                while not stopping.is_set():
                    self._run_session(topics, stopping)
        log.info("stopped after %d readings and %d alerts", self._monitor.total_readings, self._monitor.total_alerts)

    def _run_session(self, topics: Topics, stopping: Event) -> None:
        """One session, from joining the group to leaving it."""
        monitor = self._monitor
        monitor.health.beat()
        settings, name, accept_gap = self._config.settings, self._transactional_id, self._accept_gap

        def check() -> None:
            monitor.health.beat()
            if stopping.is_set():
                raise CancelledError

        def approve(settings: Settings) -> None:
            # Only what is new to this worker: one whose file is still to be replaced must not undo a change.
            if (grouping := Grouping.of(settings)) != self._grouping:
                regroup(topics, settings, check, accept_gap=accept_gap)
                self._grouping = grouping

        try:
            prepare_group(topics, check)
            placement = restore_placement(topics, settings, accept_gap=accept_gap, check=check)
            placement.claim()
            approve(settings)
            placement.refresh()
            with ExitStack() as stack:
                session = Session(stack, topics, placement, settings, monitor, name, accept_gap=accept_gap)
                self._serve(session, stopping, approve)
        except CancelledError:
            pass
        except RekeyingBegan:
            log.info("joining again, to re-key the input")
        except Disconnected as error:
            monitor.disconnections.inc()
            monitor.unreachable(error)
            time.sleep(_RETRY_SECONDS)
        monitor.health.serving = False
        monitor.describe([])
        gc.collect()  # the old models go before the same are restored

    def _serve(self, session: Session, stopping: Event, approve: Callable[[Settings], None]) -> None:
        while not stopping.is_set():
            self._monitor.health.beat()
            if self._config.reloaded(approve):
                session.reconfigure(self._config.settings)
            session.step()
            if self._until_end and session.at_end:
                session.conclude()
                stopping.set()
        self._monitor.health.serving = False
        session.finish()
