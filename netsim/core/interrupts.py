"""Ctrl-C during work that cannot be cut into batches, such as compiling."""

import contextvars
import functools
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, TypeVar, cast

_F = TypeVar("_F", bound=Callable[..., Any])
_T = TypeVar("_T")
_WAKE_S = 0.1  # on Windows, a signal does not end a wait


def interruptible(work: _F, may_be_long: bool = True) -> _F:
    """`work` as a call that runs in another thread, so that this one is free to notice Ctrl-C.

    The work is then left to finish unheeded, so what it changes must be of no further use. A call costs
    about 0.1 ms more, which `may_be_long=False` saves.
    """
    return cast(_F, functools.partial(_call_aside, work)) if may_be_long else work


def _call_aside(work: Callable[..., _T], *arguments: Any) -> _T:
    if threading.current_thread() is not threading.main_thread() or _is_importing():
        return work(*arguments)
    import numpy as np

    outcome: Future[_T] = Future()
    on_float_errors = np.errstate(**np.geterr())  # NumPy 1 keeps these by thread, and not in the context

    def run() -> None:
        try:
            with on_float_errors:
                outcome.set_result(work(*arguments))
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
    while not outcome.done():
        wait([outcome], _WAKE_S)
    return outcome.result()


def _is_importing() -> bool:
    """Another thread that needs the same module would wait for this one."""
    return any("importlib._bootstrap" in frame.f_code.co_filename for frame, _ in traceback.walk_stack(None))
