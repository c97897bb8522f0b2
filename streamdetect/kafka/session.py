"""One stay in the consumer group: the main loop.

A session keeps nothing that Kafka does not have. When it cannot be sure of its partitions or of a commit it ends, and
the next one recovers whatever turns out to be committed.
"""

import gc
import logging
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial

from streamdetect.kafka.clients import Disconnected, Messages
from streamdetect.kafka.commands import CommandLog
from streamdetect.kafka.input.feed import Feed
from streamdetect.kafka.monitor import Monitor
from streamdetect.kafka.partition_settings import for_one_partition
from streamdetect.kafka.rekeying.placement import Placement
from streamdetect.kafka.rekeying.router import Router
from streamdetect.kafka.silence.watch import SilenceWatch
from streamdetect.kafka.state.recovery import Recovery
from streamdetect.kafka.state.restorer import Restorer
from streamdetect.kafka.task import Task
from streamdetect.kafka.topics import Topics
from streamdetect.kafka.transactions import Transactions
from streamdetect.kafka.watermarks import Watermarks
from streamdetect.settings import Settings

log = logging.getLogger("streamdetect")
_ROUTER = -1  # its place among the restorer's jobs; the owner of partition 0 runs it
_GROUP_SECONDS, _MAINTENANCE_SECONDS, _BACKLOG_SECONDS, _WAIT_SECONDS, _CLOSING_SECONDS = 0.1, 1.0, 0.25, 0.05, 15.0


class RekeyingBegan(Exception):
    """The group has switched to re-keying, which takes a new session."""


class Session:
    def __init__(
        self,
        stack: ExitStack,
        topics: Topics,
        placement: Placement,
        settings: Settings,
        monitor: Monitor,
        name: str,
        *,
        accept_gap: bool,
    ) -> None:
        """Join the group. All that is opened is closed by `stack`."""
        client = topics.client
        self._topics, self._monitor = topics, monitor
        self._settings = for_one_partition(settings, topics.partitions)
        self._placement = placement
        self._rekeyed = self._placement.rekeyed
        if self._rekeyed:
            topics.ensure(topics.rekeyed, topics.partitions)
            log.info("the input is re-keyed through %r", topics.rekeyed)
        self._source = topics.rekeyed if self._rekeyed else topics.input
        self._grouping = placement.grouping
        # A snapshot is of no use once retention has deleted the messages that follow it.
        interval = settings.kafka.snapshot_interval.total_seconds()
        self._snapshot_seconds = min(interval, topics.retention_seconds(self._source) / 4)

        written = [topics.alerts, topics.dead_letters, topics.state, topics.scores, topics.rekeyed * self._rekeyed]
        writer = stack.enter_context(closing(topics.writer(filter(None, written), name)))
        self._feed = Feed(stack.enter_context(closing(client.reader(self._source))))
        recovery = Recovery(topics, rekeyed=self._rekeyed, accept_gap=accept_gap, publishing=True)
        self._recovery = stack.enter_context(closing(recovery))
        self._silence = stack.enter_context(closing(SilenceWatch(topics, self._source)))
        self._restorer = stack.enter_context(closing(Restorer()))
        self._watermark_thread = stack.enter_context(ThreadPoolExecutor(1, "watermarks"))
        self._member = stack.enter_context(closing(client.member()))
        stack.callback(self._drop_router)
        self._transactions = Transactions(self._member, writer, monitor)
        self._commands = CommandLog(topics)
        self._watermarks: Future[Watermarks] | None = None
        self._tasks: dict[int, Task] = {}
        self._router: Router | None = None
        self._next_group = self._next_maintenance = self._next_commit = 0.0
        self._last_maintenance = time.time()
        self.at_end = False
        """Whether the last watermarks showed nothing left to read."""

    def step(self) -> None:
        now = time.monotonic()
        if now >= self._next_group or self._transactions.stuck:
            self._follow_group()
            self._next_group = time.monotonic() + _GROUP_SECONDS
        self._adopt()
        if not self._transactions.stuck:
            self._read()
        if self._watermarks and self._watermarks.done():
            self._use_watermarks(self._watermarks)
        periodic = now >= self._next_maintenance
        if periodic:
            self._maintain()
            self._next_maintenance = time.monotonic() + _MAINTENANCE_SECONDS
        # Alerts go out at once, unless they come from a backlog, which a commit after each poll would only prolong.
        if periodic or not self._feed.backlog or now >= self._next_commit:
            self._commit(progress=periodic)

    def reconfigure(self, settings: Settings) -> None:
        self._notice_rekeying()
        self._settings = for_one_partition(settings, self._topics.partitions)
        for stage in self._stages():
            stage.reconfigure(self._settings)

    def conclude(self) -> None:
        """The input ends here, so a partition that ended earlier than the others is not waited for."""
        for task in self._tasks.values():
            self._silence.look_at(task)

    def finish(self) -> None:
        """Snapshot everything, so that the next owners have nothing to replay."""
        for stage in self._stages():
            stage.save()
        deadline = time.monotonic() + _CLOSING_SECONDS
        while (due := [each for each in self._stages() if each.urgent or each.behind]) or self._transactions.stuck:
            if self._transactions.commit(due):
                deadline = time.monotonic() + _CLOSING_SECONDS
            elif time.monotonic() > deadline:
                raise Disconnected("the group is still rebalancing")
            else:
                time.sleep(_WAIT_SECONDS)
                self._give_up(self._member.poll())

    def _stages(self) -> list[Task | Router]:
        return [*self._tasks.values(), *filter(None, [self._router])]

    def _commit(self, *, progress: bool) -> None:
        stages = self._stages()
        if not self._transactions.commit(each for each in stages if each.urgent or (progress and each.behind)):
            time.sleep(_WAIT_SECONDS)
        left_over = self._transactions.stuck or any(each.urgent for each in stages)
        self._next_commit = 0.0 if left_over else time.monotonic() + _BACKLOG_SECONDS

    def _follow_group(self) -> None:
        self._give_up(self._member.poll())
        owned = self._member.owned
        for partition in sorted(owned - self._tasks.keys()):
            if partition not in self._restorer:
                self._restorer.start(partition, partial(self._recovery.task, partition, self._settings))
        if self._rekeyed and 0 in self._tasks and not self._router and _ROUTER not in self._restorer:
            self._restorer.start(_ROUTER, self._recovery.router_positions)
        waiting = self._restorer or self._feed.waiting or (self._router and self._router.waiting)
        self._monitor.health.serving = self._member.joined and self._monitor.reachable and not waiting

    def _give_up(self, partitions: set[int]) -> None:
        for partition in partitions:
            self._restorer.cancel(partition)
            if task := self._tasks.pop(partition, None):
                self._transactions.forget(task)
                self._feed.drop(partition)
        if 0 in partitions:
            self._drop_router()
        if partitions:
            log.info("gave up partitions %s", sorted(partitions))

    def _drop_router(self) -> None:
        self._restorer.cancel(_ROUTER)
        if self._router:
            self._transactions.forget(self._router)
            self._router.close()
            self._router = None

    def _adopt(self) -> None:
        for partition, outcome, seconds in self._restorer.finished():
            self._notice_rekeying()  # first: a partition that was handed over makes no sense to a direct session
            if partition == _ROUTER:
                if positions := outcome.result():
                    self._router = Router(self._topics, self._placement, positions, self._settings)
                continue
            self._tasks[partition] = task = outcome.result()
            task.reconfigure(self._settings)
            self._commands.refresh()  # before any input, and the last owner may have been further on than this log
            task.obey(self._commands)
            if task.source != self._source:
                task.hand_over()
            self._feed.follow(partition, task.position)
            self._monitor.restored(task, seconds)

    def _notice_rekeying(self, log_end: int | None = None) -> None:
        self._placement.refresh(log_end)
        if self._placement.rekeyed != self._rekeyed:
            raise RekeyingBegan
        if self._placement.grouping != self._grouping:
            self._grouping = self._placement.grouping
            for task in self._tasks.values():
                task.placed.clear()

    def _read(self) -> None:
        wait = 0 if any(task.snapshot_due for task in self._tasks.values()) else _WAIT_SECONDS
        if self._router:
            wait /= 5
            self._router.step(wait)
        self._feed.deliver(wait, self._consume)

    def _consume(self, partition: int, messages: Messages) -> None:
        task, batch = self._tasks[partition], None
        if self._placement.checks_keys:
            batch = task.decoder.read(partition, messages)
            if arrivals := batch.arrivals(task.placed):
                if not self._placement.admits(partition, arrivals.items()):
                    raise RekeyingBegan
                if len(task.placed) > 2 * self._settings.limits.max_sensors:
                    task.placed.clear()
                task.placed.update(arrivals)
        task.consume(messages, batch, self._silence.witness)

    def _maintain(self) -> None:
        before, now = self._last_maintenance, time.time()
        self._last_maintenance = now
        for partition, task in self._tasks.items():
            task.position = max(task.position, self._feed.position(partition))
            # By the clock, not by a timer, so that neither restarts nor rebalances put a snapshot off or bunch them up.
            phase = self._snapshot_seconds * partition / self._topics.partitions
            turn = now - (now - phase) % self._snapshot_seconds
            if before < turn or (task.manifest and task.manifest.taken < turn and task.unsaved):
                task.save()
        if self._router and before < now - now % self._snapshot_seconds:
            self._router.save()
        self._watermarks = self._watermarks or self._watermark_thread.submit(
            Watermarks.fetch, self._topics, self._source
        )
        self._monitor.describe(list(self._tasks.values()))

    def _use_watermarks(self, outcome: Future[Watermarks]) -> None:
        self._watermarks = None
        try:
            watermarks = outcome.result()
        except Disconnected as error:
            self._monitor.unreachable(error)
            gc.collect()  # kafka-python leaves the socket of each failed connection to the collector
            for task in self._tasks.values():  # an outage is not silence
                task.last_input = time.monotonic()
            self._silence.interrupt()
            return
        self._topics.check_partitions(self._topics.partitions, watermarks.partitions)
        self._notice_rekeying(watermarks.placement_end)
        self._commands.refresh(watermarks.commands_end)
        for task in self._tasks.values():
            task.obey(self._commands)
        lags = {number: max(0, watermarks.source_ends[number] - task.position) for number, task in self._tasks.items()}
        if not self._rekeyed:  # otherwise the router says when the input is quiet
            for number, task in self._tasks.items():
                if not lags[number] and watermarks.began - task.last_input > self._settings.quiet_seconds():
                    task.pause()
        self._silence.observe(watermarks, self._tasks)
        routed = self._router.positions() if self._router else {}
        lag = sum(lags.values()) + sum(max(0, watermarks.input_ends[number] - at) for number, at in routed.items())
        self._monitor.report_lag(lag, rekeyed=self._rekeyed)
        stable = self._member.joined and self._tasks.keys() == self._member.owned and not self._restorer
        self.at_end = stable and not lag and all(task.last_input < watermarks.began for task in self._tasks.values())
        if self._rekeyed and 0 in self._member.owned:
            self.at_end &= self._router is not None and self._router.active < watermarks.began
