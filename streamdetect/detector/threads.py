"""Judging the core's backlog on all cores. Each sensor is judged by one thread, so their number changes no result."""

from collections.abc import Callable
from concurrent.futures import wait
from functools import partial
from itertools import pairwise

import numba
import numpy as np

from streamdetect.core.backlog import HEADER, LONGEST_ENTRY
from streamdetect.core.compiling.records import Records, zeros
from streamdetect.core.workspace import FULL, Batch, Chain, ChannelScore, Cursor, Event, Workspace
from streamdetect.formats.ahead import in_background

LEAST_ROWS = 256  # a smaller batch is judged at once
MOST_WORDS = 2**21
VALUES_A_THREAD = 5_000  # about two milliseconds' work; less does not pay for starting one
SHARES_A_THREAD = 4  # so that a thread that loses its core for a while does not keep the others waiting


def with_backlog(work: Workspace, batch: Batch) -> Workspace:
    if len(batch.time) < LEAST_ROWS:
        return work
    words = min(HEADER * len(batch.time) + len(batch.value), MOST_WORDS) + LONGEST_ENTRY
    return work._replace(backlog=np.empty(words), chains=zeros(Chain, len(batch.slots) + LEAST_ROWS))


class Judging:
    """Of a workspace's backlog, which it empties. `run` runs the core on a workspace."""

    def __init__(self, work: Workspace, run: Callable[[Workspace], int]) -> None:
        cursor = work.cursor[0]
        chains, cursor.chains, cursor.place = work.chains[: cursor.chains], 0, 0
        costs = np.cumsum(chains["values"])
        threads = max(min(numba.config.NUMBA_NUM_THREADS, len(chains), costs[-1] // VALUES_A_THREAD), 1)
        shares = SHARES_A_THREAD * threads if threads > 1 else 1
        ends = costs.searchsorted(costs[-1] * np.arange(1, shares + 1) // shares) + 1
        self._shares = iter([chains[first:end] for first, end in pairwise([0, *ends])])
        self._work, self._run = work, run
        self.cursors = [zeros(Cursor, 1) for _ in range(threads)]

    def events(self) -> list[Records[Event]]:
        work, (own, *others) = self._work, self.cursors
        spares = [
            work._replace(cursor=each, scores=zeros(ChannelScore, len(work.scores)), scratch=work.scratch.copy())
            for each in others
        ]
        helpers = [in_background(partial(self._judge, each)) for each in spares]
        try:
            found = self._judge(work._replace(cursor=own))
        finally:
            wait(helpers)  # even after Ctrl-C, since they write to the state
        return found + [events for helper in helpers for events in helper.result()]

    def _judge(self, work: Workspace) -> list[Records[Event]]:
        found, cursor = [], work.cursor[0]
        for chains in self._shares:
            status = FULL
            while status == FULL:
                cursor.events, work = 0, work._replace(chains=chains, events=zeros(Event, len(work.events)))
                status = self._run(work)
                found.append(work.events[: cursor.events])
        return found
