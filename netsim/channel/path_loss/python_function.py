"""A user's own path loss. Compiled code calls back into Python for it, so it may be any Python."""

import ctypes
import functools
import inspect
import math
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import PlainSerializer, PlainValidator, ValidationInfo

from netsim.channel.carrier import Carrier
from netsim.channel.path_loss.base import (
    PathLoss,
    PathLossModel,
    callback_address,
    compile_path_loss,
)
from netsim.core.arrays import Floats, Point
from netsim.core.errors import InputError, located
from netsim.core.files import PythonObject
from netsim.core.jit import call_address, failure
from netsim.core.settings import setting

_Callback = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.POINTER(ctypes.c_double), *[ctypes.c_double] * 6)
_NEAR_M = 1.0  # closer than this any logarithm turns into a gain, which counts as no loss
# By the function's id. Compiled code holds only addresses, so a callback must never be freed.
_callbacks: dict[int, Any] = {}


def _locate(value: Any, info: ValidationInfo) -> Any:
    # A saved result has only the name of a function that was passed in Python, as "<function name>".
    if callable(value) or (isinstance(value, str) and value.startswith("<function ")):
        return value
    return PythonObject.locate(str(value), (info.context or {}).get("folder", Path.cwd()))


class PythonPathLoss(PathLossModel):
    """Your own function: `loss_db(distance_m)`, or `loss_db(a, b)` with each end as (x, y, height)."""

    model: Literal["python"]
    function: Annotated[
        Any,
        PlainValidator(_locate, json_schema_input_type=str),
        PlainSerializer(lambda value: value if callable(value) else str(value)),
    ] = setting(..., '`"file.py:name"`, or in Python the function itself.')

    def build(self, carrier: Carrier, key: int) -> PathLoss:
        function = self.function
        with located("channel.path_loss.function"):
            if isinstance(function, str):
                raise InputError(f"{function} was passed in Python and is not saved; pass it again")
            if isinstance(function, PythonObject):
                function = _load(function, function.fingerprint())
            if id(function) not in _callbacks:
                _callbacks[id(function)] = _callback(function)
        return compile_path_loss(_loss_db, [callback_address(_callbacks[id(function)])])


@functools.cache
def _load(named: PythonObject, _fingerprint: str) -> Any:
    return named.load()


def _callback(function: Callable[..., float]) -> Any:
    takes_distance = _takes(function, 1)
    if not (takes_distance or _takes(function, 2)):
        raise InputError("must be a function of (distance_m) or of the two ends (a, b)")

    def call(answer: Any, *coordinates: float) -> float:
        # The ends go in one order, which makes any function reciprocal.
        a, b = sorted((coordinates[:3], coordinates[3:]))
        try:
            loss_db = float(function(math.dist(a, b)) if takes_distance else function(a, b))
            if not math.isfinite(loss_db) or (loss_db < 0 and math.dist(a, b) >= _NEAR_M):
                raise ValueError(f"the loss is {loss_db}")
            answer[0] = max(loss_db, 0.0)
        except Exception as error:
            failure.error = InputError(
                f"channel.path_loss.function: failed between {a} and {b} ({type(error).__name__}: {error}); "
                "return a finite loss of 0 dB or more for every link, at distance 0 too"
            )
            failure.error.__cause__ = error
        except BaseException as interruption:
            failure.error = interruption
        return 0.0

    return _Callback(call)


def _takes(function: Any, count: int) -> bool:
    try:
        inspect.signature(function).bind(*range(count))
    except (TypeError, ValueError):
        return False
    return True


def _loss_db(parameters: Floats, a: Point, b: Point) -> float:
    # The answer comes back through memory, since a callback that Ctrl-C cuts short returns any number.
    answer = np.full(1, math.nan)
    call_address(int(parameters[0]), (answer, a[0], a[1], a[2], b[0], b[1], b[2]))
    return float(answer[0])
