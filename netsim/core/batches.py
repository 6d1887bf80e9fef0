"""Long compiled work in short calls, since Python notices Ctrl-C only between them.

What one step costs differs a millionfold between scenarios, so the calls are sized by the clock. The work
must come out the same however it is divided.
"""

from collections.abc import Callable, Iterator
from time import perf_counter

_BATCH_S = 0.01  # long beside the cost of a call, and short enough for steps to grow 50 times dearer
_MOST_GROWTH = 16
_RESTART_DIVISOR = 256


def _next_size(size: int, elapsed_s: float) -> int:
    return max(int(size * _BATCH_S / max(elapsed_s, _BATCH_S / _MOST_GROWTH)), 1)


class Batches:
    """For a driver, which comes back to the same work after every outside event."""

    def __init__(self) -> None:
        self._size = 1

    def run(self, work: Callable[[int], bool]) -> None:
        """Call `work(most)`, which takes at most so many steps, for as long as it says that more are due."""
        # Start small, since the outside event may have made every step far dearer.
        size = self._size // _RESTART_DIVISOR or 1
        started_s = perf_counter()
        while work(size):
            ended_s = perf_counter()
            self._size = size = _next_size(size, ended_s - started_s)
            started_s = ended_s


def in_batches(count: int) -> Iterator[slice]:
    """Slices that cover `range(count)` in order: `for part in in_batches(n): out[part] = kernel(rows[part])`."""
    start, size = 0, 1
    while start < count:
        started_s = perf_counter()
        yield slice(start, min(start + size, count))
        start, size = start + size, _next_size(size, perf_counter() - started_s)
