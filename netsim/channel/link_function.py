"""Functions of a link's two ends, called by address so that every model shares one compiled simulator."""

import math
from collections.abc import Callable

from netsim.core.arrays import Floats, Point
from netsim.core.jit import function_address, rule, types

# function(parameters, a, b), the same with the ends swapped. `parameters` is a pointer, with no length.
LinkFunction = Callable[[Floats, Point, Point], float]
_POINT = types.UniTuple(types.float64, 3)
_SIGNATURE = types.float64(types.CPointer(types.float64), _POINT, _POINT)


def address_of(function: LinkFunction) -> int:
    return function_address(function, _SIGNATURE)


@rule
def in_floats(end: Point) -> Point:
    """A call by address converts nothing, so a whole number must not reach one."""
    return end[0] * 1.0, end[1] * 1.0, end[2] * 1.0


@rule
def horizontal_m(a: Point, b: Point) -> float:
    return math.sqrt((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2)


@rule
def squared_distance_m2(a: Point, b: Point) -> float:
    return (a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 + (a[2] - b[2]) ** 2
