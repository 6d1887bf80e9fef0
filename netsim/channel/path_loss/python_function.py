"""A user's own path loss. Unless it is compiled, the loop calls back into Python for it, so it may be any Python."""

import ctypes
import functools
import math
from collections.abc import Callable
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import PlainSerializer, PlainValidator

from netsim.channel.carrier import Carrier
from netsim.channel.link_function import LinkFunction, address_of
from netsim.channel.path_loss.base import (
    PathLoss,
    PathLossModel,
    callback_address,
    compile_path_loss,
)
from netsim.core.arrays import Floats, Point
from netsim.core.errors import InputError, located
from netsim.core.jit import call_address, compiling, failure, frozen, is_compiled, rule
from netsim.core.settings import setting
from netsim.core.user_functions import as_written, load_function, locate_function, takes

_Callback = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.POINTER(ctypes.c_double), *[ctypes.c_double] * 6)
_NEAR_M = 1.0  # closer than this any logarithm turns into a gain, which counts as no loss
# By the function's id. Compiled code holds only addresses, so a callback must never be freed.
_callbacks: dict[int, Any] = {}


class PythonPathLoss(PathLossModel):
    """Your own function: `loss_db(distance_m)`, or `loss_db(a, b)` with each end as (x, y, height)."""

    model: Literal["python"]
    function: Annotated[
        Any,
        PlainValidator(locate_function, json_schema_input_type=str),
        PlainSerializer(as_written),
    ] = setting(..., '`"file.py:name"`, or in Python the function itself.')

    def build(self, carrier: Carrier, key: int) -> PathLoss:
        with located("channel.path_loss.function"):
            function = load_function(self.function)
            if not (takes(function, 1) or takes(function, 2)):
                raise InputError("must be a function of (distance_m) or of the two ends (a, b)")
            if id(function) not in _callbacks:
                _callbacks[id(function)] = _callback(function)
            parameters = [callback_address(_callbacks[id(function)]), address_of(_loss_db)]
            if not is_compiled(function):
                return compile_path_loss(_loss_db, parameters)
            with compiling(function):
                return compile_path_loss(_compiled_loss(frozen(function), takes(function, 1)), parameters)


@functools.cache
def _compiled_loss(function: Any, takes_distance: bool) -> LinkFunction:
    between = rule(lambda a, b: function(_distance_m(a, b))) if takes_distance else function

    def loss_db(parameters: Floats, a: Point, b: Point) -> float:
        first, second = (a, b) if a <= b else (b, a)
        try:
            loss_db = float(between(first, second))
        except Exception:
            loss_db = math.nan
        if 0 <= loss_db < math.inf:
            return loss_db
        # Python repeats the call, to word the error or to take a gain at close range for no loss.
        return float(call_address(int(parameters[1]), (parameters, a, b)))

    return loss_db


@rule
def _distance_m(a: Point, b: Point) -> float:
    """With products, which round alike in Python and in machine code."""
    x, y, z = a[0] - b[0], a[1] - b[1], a[2] - b[2]
    return math.sqrt(x * x + y * y + z * z)


def _callback(function: Callable[..., float]) -> Any:
    takes_distance = takes(function, 1)

    def call(answer: Any, *coordinates: Any) -> float:
        # The ends go in one order, which makes any function reciprocal.
        a, b = sorted((coordinates[:3], coordinates[3:]))
        try:
            loss_db = float(function(_distance_m(a, b)) if takes_distance else function(a, b))
            if not math.isfinite(loss_db) or (loss_db < 0 and _distance_m(a, b) >= _NEAR_M):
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


def _loss_db(parameters: Floats, a: Point, b: Point) -> float:
    # The answer comes back through memory, since a callback that Ctrl-C cuts short returns any number.
    answer = np.full(1, math.nan)
    call_address(int(parameters[0]), (answer, a[0], a[1], a[2], b[0], b[1], b[2]))
    return float(answer[0])
