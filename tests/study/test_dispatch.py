from concurrent.futures import BrokenExecutor, Future

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from netsim.study.dispatch import DIED, Dispatcher, Task
from netsim.study.job import Finished


class FragilePool:
    """Workers stop early, die at the poisoned runs, and die by bad luck at one submission."""

    death = BrokenExecutor

    def __init__(self, poisoned, unlucky):
        self.poisoned, self.unlucky, self.broken = poisoned, unlucky, False

    def size(self):
        return 3

    def submit(self, task):
        future, done = Future(), task.replications[:7].tolist()
        self.unlucky -= 1
        self.broken |= self.unlucky == 0 or any((task.point, run) in self.poisoned for run in done)
        if self.broken:
            future.set_exception(BrokenExecutor())
        else:
            future.set_result((Finished(task.point, [(run, None, {}) for run in done], {}), 0.01))
        return future

    def recover(self):
        self.broken = False


def dispatch(pool):
    kept = []
    Dispatcher(pool).run([Task(point, np.arange(40)) for point in range(3)], kept.append)
    return sorted((batch.point, run, error) for batch in kept for run, error, *_ in batch.runs)


@given(st.sets(st.tuples(st.integers(0, 2), st.integers(0, 39)), max_size=3), st.integers(0, 20))
def test_each_run_is_kept_once_and_only_killers_fail(poisoned, unlucky):
    runs = [(point, run) for point in range(3) for run in range(40)]
    assert dispatch(FragilePool(poisoned, unlucky)) == [
        (*run, DIED if run in poisoned else None) for run in runs
    ]


def test_workers_that_always_die_end_the_sweep():
    with pytest.raises(OSError, match="every worker dies"):
        dispatch(FragilePool({(point, run) for point in range(3) for run in range(40)}, 0))
