"""Workers on a dask.distributed cluster, which need share no disk with this machine."""

import contextlib
import dataclasses
import logging
import pickle
import tempfile
import threading
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import CancelledError, Future
from pathlib import Path
from typing import Any, NamedTuple

from netsim.core.errors import InputError
from netsim.core.jit import cache_folder
from netsim.results.folder import netsim_version
from netsim.results.inputs import Inputs, read_inputs
from netsim.scenario import load_scenario
from netsim.scenario.overrides import apply_overrides
from netsim.study.dispatch import Outcome, Task, run_timed
from netsim.study.exact import runner_for
from netsim.study.job import Job
from netsim.study.pool import pack

_ASK_SIZE_EVERY_S = 5.0
_thread = threading.local()  # in a worker: plans are not shared between threads


class _Parcel(NamedTuple):
    token: str
    version: str
    job: bytes
    inputs: Inputs


class ClusterPool:
    def __init__(self, job: Job, client: Any) -> None:
        from distributed import KilledWorker

        self.death: type[Exception] = KilledWorker
        self._client, self.executor = client, client.get_executor(pure=False)
        self._size, self._asked_s = 0, -_ASK_SIZE_EVERY_S
        inputs = read_inputs(map(load_scenario, job.scenarios))
        job.check_unchanged(job.fingerprints)
        packed = pack(dataclasses.replace(job, fingerprints={}))
        parcel = _Parcel(uuid.uuid4().hex, netsim_version(), packed, inputs)
        # As a task and not as scattered data, so that the scheduler can make it again when its holder dies.
        self._parcel = client.submit(pickle.loads, pickle.dumps(parcel), pure=False)
        if not client.nthreads():
            logging.getLogger("netsim").warning("netsim: the scheduler has no workers yet; waiting for one.")

    def size(self) -> int:
        if time.monotonic() - self._asked_s >= _ASK_SIZE_EVERY_S:
            self._size, self._asked_s = sum(self._client.nthreads().values()), time.monotonic()
        return max(self._size, 1)

    def submit(self, task: Task) -> Future[Outcome]:
        future: Future[Outcome] = self.executor.submit(_work, self._parcel, *task)
        return future

    def recover(self) -> None:
        """Dask replaces workers by itself."""


@contextlib.contextmanager
def cluster_pool(job: Job, scheduler: Any) -> Iterator[ClusterPool]:
    """`scheduler` is an address or a client. A client that the user made stays open."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError('a scheduler needs Dask; in the project, run pip install ".[cluster]"') from None
    with contextlib.ExitStack() as stack:
        client = scheduler
        if not isinstance(scheduler, Client):
            if not (isinstance(scheduler, str) and scheduler):
                raise InputError(f"scheduler must be an address or a Dask client, not {scheduler!r}")
            try:
                client = stack.enter_context(Client(scheduler, set_as_default=False))
            except (OSError, ValueError) as error:
                mend = "start one with `dask scheduler`, and give an address such as tcp://HOST:8786"
                raise InputError(f"{scheduler}: no Dask scheduler answers ({error}); {mend}") from None
        pool = ClusterPool(job, client)
        stack.callback(pool.executor.shutdown, wait=False)
        try:
            yield pool
        except CancelledError:
            raise OSError("the scheduler canceled the sweep, or has gone away") from None


class _Unpacked:
    """A job on a worker, with its files in a folder that lasts as long as it does."""

    def __init__(self, parcel: _Parcel) -> None:
        if parcel.version != netsim_version():
            raise InputError(
                f"a worker has netsim {netsim_version()}; install {parcel.version} on every machine"
            )
        self.token, self._folder = parcel.token, tempfile.TemporaryDirectory(prefix="netsim-")
        folder, job = Path(self._folder.name), pickle.loads(parcel.job)
        parcel.inputs.write_to(folder)
        for tables, inputs in zip(job.scenarios, parcel.inputs.overrides, strict=True):
            apply_overrides(tables, {key: str(folder / name) for key, name in inputs.items()})
        self.runner = runner_for(job)
        self._seen: set[int] = set()

    def compile(self, point: int) -> None:
        """Workers that share a disk share Numba's cache, so they take turns."""
        import locket

        if point not in self._seen and (cache := cache_folder()):
            self.runner.compile(point, locket.lock_file(str(cache / "compiling.lock")))
            self._seen.add(point)


def _work(parcel: _Parcel, point: int, replications: Any) -> Outcome:
    if not hasattr(_thread, "unpacked") or _thread.unpacked.token != parcel.token:
        _thread.unpacked = _Unpacked(parcel)
    _thread.unpacked.compile(point)
    return run_timed(_thread.unpacked.runner, Task(point, replications))
