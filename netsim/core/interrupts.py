"""Ctrl-C during work that cannot be cut into batches, such as compiling."""

import contextvars
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, TypeVar

_T = TypeVar("_T")
_THREAD_NAME = "netsim work"
_WAKE_S = 0.1  # on Windows, a signal does not end a wait


def interruptibly(work: Callable[..., _T], *arguments: Any) -> _T:
    """`work(*arguments)` in another thread, so that this one is free to notice Ctrl-C.

    The work is then left to finish unheeded, so it must change nothing that the caller can still see.
    """
    if threading.current_thread() is not threading.main_thread() or _is_importing():
        return work(*arguments)
    outcome: Future[_T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work(*arguments))
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(
        target=contextvars.copy_context().run, args=(run,), name=_THREAD_NAME, daemon=True
    ).start()
    while not outcome.done():
        wait([outcome], _WAKE_S)
    return outcome.result()


def _is_importing() -> bool:
    """Another thread that needs the same module would wait for this one."""
    return any("importlib._bootstrap" in frame.f_code.co_filename for frame, _ in traceback.walk_stack(None))


def is_work_left_running() -> bool:
    return any(thread.name == _THREAD_NAME for thread in threading.enumerate())
