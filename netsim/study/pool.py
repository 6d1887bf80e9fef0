"""Worker processes on this machine."""

import contextlib
import dataclasses
import functools
import os
import pickle
import signal
import sys
import threading
import time
import warnings
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Future
from typing import Any

import cloudpickle
from joblib.externals.loky import ProcessPoolExecutor

from netsim.core.errors import InputError, ModelWarning
from netsim.scenario import load_scenario
from netsim.study.dispatch import Outcome, Task, run_timed
from netsim.study.exact import runner_for
from netsim.study.job import Job, Runner

_packed_job = b""  # in a worker


class LocalPool:
    death: type[Exception] = BrokenExecutor

    def __init__(self, job: Job, workers: int) -> None:
        self._job, self._workers = pack(job), workers
        self._executor: Any = None

    def size(self) -> int:
        return self._workers

    def submit(self, task: Task) -> Future[Outcome]:
        if self._executor is None:
            self._executor = ProcessPoolExecutor(
                self._workers, initializer=_prepare, initargs=(self._job, os.getpid())
            )
        future: Future[Outcome] = self._executor.submit(_work, task)
        return future

    def recover(self) -> None:
        """End the workers. The next task starts new ones."""
        if self._executor is not None:
            self._executor.shutdown(kill_workers=True)
        self._executor = None


@contextlib.contextmanager
def local_pool(job: Job, workers: int) -> Iterator[LocalPool]:
    pool = LocalPool(job, workers)
    try:
        yield pool
    finally:
        pool.recover()


def pack(job: Job) -> bytes:
    """Scenarios travel as plain tables, and code defined in a notebook or a script travels by value."""
    tables = [load_scenario(scenario).to_dict() for scenario in job.scenarios]
    try:
        return bytes(cloudpickle.dumps(dataclasses.replace(job, scenarios=tables)))
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(
            f"your Python code cannot be sent to workers ({error}); make that object inside your function, "
            "or use one worker"
        ) from None


def _prepare(packed_job: bytes, parent: int) -> None:
    global _packed_job
    _packed_job = packed_job
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    sys.stdout = sys.stderr  # what users' code prints must not spoil --json
    warnings.simplefilter("ignore", ModelWarning)  # the parent has shown them
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()


def _exit_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


@functools.cache
def _runner() -> Runner:
    return runner_for(pickle.loads(_packed_job))


def _work(task: Task) -> Outcome:
    return run_timed(_runner(), task)
