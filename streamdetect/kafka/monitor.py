"""What operators see of a worker: its metrics, and the few log lines that need attention."""

import logging
import time
from collections import Counter as Tally

from streamdetect.formats.reasons import advice
from streamdetect.kafka.outbox import Outbox
from streamdetect.kafka.task import Task
from streamdetect.service.drivers import DriverNotice
from streamdetect.service.health import Health

log = logging.getLogger("streamdetect")
_REJECTION_NOTICE_SECONDS, _OUTAGE_NOTICE_SECONDS = 300, 30
_ENOUGH_TO_JUDGE, _NEARLY_ALL = 10, 0.9


class Monitor:
    def __init__(self, health: Health) -> None:
        self.health, self.reachable = health, True
        self._last_input = time.monotonic()
        self._next_rejection_notice = self._next_outage_notice = 0.0
        self._recent: Tally[str] = Tally()
        self._recent_readings = 0
        self.total_readings = self.total_alerts = 0
        self._examples: dict[str, str] = {}
        self._drivers = DriverNotice()

        counter, gauge = health.counter, health.gauge
        self._messages = counter("messages", "Input messages committed.")
        self._readings = counter("readings", "Readings given to the detectors.")
        self._alerts = counter("alerts", "Alerts published.", "status")
        self._rejected = counter("rejected", "Messages and readings that could not be used.", "reason")
        self._evicted = counter("evicted_sensors", "Sensors forgotten because they were idle or a partition was full.")
        self._committed = counter("transactions", "Transactions committed.")
        self.aborted = counter("retried_transactions", "Transactions put off or aborted by a rebalance.")
        self.disconnections = counter("disconnections", "Times that the worker dropped its memory and joined again.")
        self._restores = counter("restores", "Partitions restored.")
        self._restore_seconds = gauge("restore_seconds", "From assignment to service, for the last partition restored.")
        self._lag = gauge("lag", "Offsets not yet read in this worker's partitions.")
        self._partitions = gauge("partitions", "Partitions in service.")
        self._sensors = gauge("sensors", "Sensors modelled.")
        self._warming = gauge("warming_sensors", "Sensors still learning.")
        self._incidents = gauge("open_incidents", "Incidents open.")
        self._snapshot_age = gauge("snapshot_age_seconds", "Age of the oldest snapshot that has input after it.")
        self._rekeyed = gauge("rekeying", "1 if the input is re-keyed.")
        quiet = gauge("quiet_seconds", "Time since the last input.")
        quiet.set_function(lambda: time.monotonic() - self._last_input)

    def count(self, outboxes: list[Outbox]) -> None:
        """These have been committed."""
        self._committed.inc()
        messages, readings = sum(each.messages for each in outboxes), sum(each.readings for each in outboxes)
        self._messages.inc(messages)
        self._readings.inc(readings)
        self._recent_readings += readings
        self.total_readings += readings
        if messages or readings:
            self._last_input = time.monotonic()
        for outbox in outboxes:
            for status, count in outbox.alerts.items():
                self._alerts.labels(status).inc(count)
                self.total_alerts += count
            for reason, count in outbox.rejected.items():
                self._rejected.labels(reason).inc(count)
                self._recent[reason] += count
            self._recent_readings -= outbox.refused
            self._examples.update(outbox.examples)

    def restored(self, task: Task, seconds: float) -> None:
        self._restores.inc()
        self._restore_seconds.set(seconds)
        text = "partition %d is in service at offset %d with %d sensors, after %.1f s"
        log.info(text, task.partition, task.position, task.detector.census().sensors, seconds)

    def describe(self, tasks: list[Task]) -> None:
        censuses = [task.detector.census() for task in tasks]
        for task, census in zip(tasks, censuses, strict=True):
            self._evicted.inc(census.evicted - task.evicted)
            task.evicted = census.evicted
        self._partitions.set(len(tasks))
        self._sensors.set(sum(each.sensors for each in censuses))
        self._warming.set(sum(each.learning for each in censuses))
        self._incidents.set(sum(each.open_incidents for each in censuses) + sum(bool(task.stop) for task in tasks))
        ages = (time.time() - task.manifest.taken for task in tasks if task.manifest and task.unsaved)
        self._snapshot_age.set(max(ages, default=0))
        self._notice_rejections()
        self._drivers.tick([task.detector for task in tasks])

    def report_lag(self, lag: int, *, rekeyed: bool) -> None:
        self._lag.set(lag)
        self._rekeyed.set(rekeyed)
        if not self.reachable:
            log.info("Kafka answers again")
        self.reachable = True

    def unreachable(self, error: Exception) -> None:
        if self.reachable or time.monotonic() >= self._next_outage_notice:
            self._next_outage_notice = time.monotonic() + _OUTAGE_NOTICE_SECONDS
            log.warning("waiting for Kafka: %s", error)
        self.reachable = self.health.serving = False

    def _notice_rejections(self) -> None:
        rejected = self._recent.total()
        total = rejected + self._recent_readings
        if total < _ENOUGH_TO_JUDGE:
            return
        if rejected >= _NEARLY_ALL * total and time.monotonic() >= self._next_rejection_notice:
            self._next_rejection_notice = time.monotonic() + _REJECTION_NOTICE_SECONDS
            [(reason, _)] = self._recent.most_common(1)
            text = "nearly everything is rejected (%d of the last %d), mostly as %s: %r; %s"
            log.warning(text, rejected, total, reason, self._examples.get(reason, reason), advice(reason))
        self._recent.clear()
        self._recent_readings = 0
