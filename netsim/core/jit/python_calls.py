"""Calls from compiled code back into Python, for users' code that is not compiled."""

import ctypes
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from netsim.core.arrays import Floats
from netsim.core.jit.callee import WHOLE, Callee, callee
from netsim.core.jit.intrinsics import call_address

# A callback cannot raise, so it leaves what went wrong here as `error`.
failure = threading.local()
_Callback = ctypes.CFUNCTYPE(ctypes.c_double, *[ctypes.c_int64] * 4)
_VALUE, _IS_GIVEN = range(2)


class CallbackError(Exception):
    """Compiled code cannot raise an error that Python holds. It raises this, whose making raises that."""

    def __init__(self) -> None:
        # Nothing is left only if Ctrl-C came before the callback could catch it.
        raise vars(failure).pop("error", KeyboardInterrupt())


class _PythonCall(NamedTuple):
    address: int
    answer: Floats  # in memory, since a callback that Ctrl-C cuts short returns any number


def python_callee(function: Callable[[int, int, int, int], float]) -> Callee:
    """A callee of four whole numbers that runs as Python. What it raises comes out of the compiled caller.

    It keeps `function` alive unseen by the garbage collector, so that must not lead back to the callee.
    """
    answer: Any = (ctypes.c_double * 2)()

    def call(first: int, second: int, third: int, fourth: int) -> float:
        try:
            answer[_VALUE] = function(first, second, third, fourth)
            answer[_IS_GIVEN] = 1.0
        except BaseException as error:
            failure.error = error
        return 0.0

    answer.callback = _Callback(call)  # so that it lives as long as the callee
    address = ctypes.c_void_p.from_buffer(answer.callback).value or 0
    return callee(_call_python, _PythonCall(address, np.frombuffer(answer)), WHOLE, WHOLE, WHOLE, WHOLE)


def _call_python(call: _PythonCall, first: int, second: int, third: int, fourth: int) -> float:
    call.answer[_IS_GIVEN] = 0.0
    call_address(call.address, (first, second, third, fourth))
    if not call.answer[_IS_GIVEN]:
        raise CallbackError()
    return float(call.answer[_VALUE])
