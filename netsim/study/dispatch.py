"""Sharing runs among workers, any of which may die."""

import contextlib
import math
import time
from collections import Counter, deque
from collections.abc import Iterable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import NamedTuple, Protocol

from netsim.core.arrays import Ints
from netsim.study.job import BATCH_S, Finished, FinishedRun, Keep, Runner

DIED = "the process that ran it died, perhaps for lack of memory"
_TRIES_ALONE = 2
_HOPELESS_DEATHS = 8
Outcome = tuple[Finished, float]  # and the seconds that it took


class Task(NamedTuple):
    point: int
    replications: Ints


class Pool(Protocol):
    death: type[Exception]  # what a future raises when its worker has died

    def size(self) -> int: ...

    def submit(self, task: Task) -> Future[Outcome]:
        """The worker may stop early, and leave the last replications undone."""

    def recover(self) -> None:
        """After a death."""


def run_timed(runner: Runner, task: Task) -> Outcome:
    """A worker's side of `submit`."""
    runner.prepare(task.point)
    kept: list[Finished] = []
    started_s = time.perf_counter()
    runner.run(*task, kept.append)
    return kept[0], time.perf_counter() - started_s


def run_here(runner: Runner, tasks: Iterable[Task], keep: Keep) -> None:
    for point, replications in tasks:
        while len(replications):
            replications = replications[runner.run(point, replications, keep) :]


class Dispatcher:
    """Keeps a pool busy with batches that each take a fraction of a second.

    Batches in flight at a death are suspects. They run alone, and are halved when they die again, so a run
    that kills its worker is found and recorded as failed, and takes no other with it.
    """

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._batch_size = 1
        self._deaths_alone: Counter[tuple[int, int]] = Counter()
        self._any_returned = False
        self._waiting: deque[Task] = deque()
        self._suspects: deque[Task] = deque()

    def run(self, tasks: Iterable[Task], keep: Keep) -> None:
        self._waiting.extend(tasks)
        flying: dict[Future[Outcome], Task] = {}
        while self._waiting or self._suspects or flying:
            if self._suspects and not flying:
                self._run_alone(self._suspects.popleft(), keep)
                continue
            with contextlib.suppress(self._pool.death):  # the futures in flight report it too
                while self._waiting and not self._suspects and len(flying) < 2 * self._pool.size():
                    self._submit_next(flying)
            done = wait(flying, timeout=1, return_when=FIRST_COMPLETED).done
            for future in done:
                task = flying.pop(future)
                if not self._settle(future, task, keep, self._waiting):
                    self._suspects.append(task)
            if not flying and (self._suspects or not done):
                self._pool.recover()

    def _submit_next(self, flying: dict[Future[Outcome], Task]) -> None:
        point, replications = self._waiting[0]
        size = self._batch_size
        if len(self._waiting) < self._pool.size():  # near the end, leave some for every worker
            size = min(size, math.ceil(len(replications) / self._pool.size()))
        task = Task(point, replications[:size])
        flying[self._pool.submit(task)] = task
        self._waiting.popleft()
        if len(replications) > size:
            self._waiting.appendleft(Task(point, replications[size:]))

    def _settle(self, future: Future[Outcome], task: Task, keep: Keep, queue: deque[Task]) -> bool:
        """Keep what a task did and queue what it left, unless its worker died."""
        try:
            finished, seconds = future.result()
        except self._pool.death:
            return False
        keep(finished)
        count, self._any_returned = len(finished.runs), True
        self._batch_size = max(int(0.8 * BATCH_S * count / max(seconds, 1e-6)), 1)
        if count < len(task.replications):
            queue.appendleft(Task(task.point, task.replications[count:]))
        return True

    def _run_alone(self, task: Task, keep: Keep) -> None:
        with contextlib.suppress(self._pool.death):
            if self._settle(self._pool.submit(task), task, keep, self._suspects):
                return
        self._pool.recover()
        point, replications = task
        if half := len(replications) // 2:
            self._suspects.extendleft([Task(point, replications[half:]), Task(point, replications[:half])])
            return
        run = point, int(replications[0])
        self._deaths_alone[run] += 1
        if not self._any_returned and self._deaths_alone.total() >= _HOPELESS_DEATHS:
            raise OSError("every worker dies before it finishes a run; try one run alone to see why")
        if self._deaths_alone[run] < _TRIES_ALONE:
            self._suspects.appendleft(task)
        else:
            keep(Finished(point, [FinishedRun(run[1], DIED, {}, {})], {}))
