"""ns-2 movement files, as setdest, BonnMotion and SUMO write them. They are Tcl, but never run."""

import math
import reprlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from netsim.core.arrays import Floats, Ints
from netsim.core.errors import InputError
from netsim.core.jit import kernel, rule

_NUMBER = r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?"
_NODE = r"\$node_\(\d{1,9}\)\s+"
_SET = rf"set\s+[XYZ]_\s+{_NUMBER}"
_END = r"\s*(;\s*)?(#.*)?$"
_START = _NODE + _SET + _END
_AT = rf'\$ns_?\s+at\s+{_NUMBER}\s+["{{]\s*\\?{_NODE}'
_TRIP = rf'{_AT}setdest(\s+{_NUMBER}){{3}}\s*["}}]{_END}'
_JUMP = rf'{_AT}{_SET}\s*["}}]{_END}'
# Comments, and the hop counts that setdest works out for ns-2's routing oracle.
_NO_MOTION = r'$|#|set\s+god_\s|(\$ns_?\s+at\s+\S+\s+"\s*)?\$god_\s'

# An order's columns. A trip has an axis of −1, and then x, y and a speed; any other has its axis's value.
_WHO, _TIME, _AXIS, _X, _Y, _SPEED = range(6)
_BEFORE_ALL = -1.0  # the time of a start
# For each form of line: the word that each column is, once Tcl's marks have become spaces.
_WORDS = {
    _START: {_WHO: 1, _AXIS: 3, _X: 4},
    _JUMP: {_TIME: 2, _WHO: 4, _AXIS: 6, _X: 7},
    _TRIP: {_TIME: 2, _WHO: 4, _X: 6, _Y: 7, _SPEED: 8},
}
_MARKS = b'"{}\\;#()'
_LONGEST_FIRST_PAUSE_S = 3600.0  # a later first order is a time of day
_BYTES_AT_ONCE = 2**22  # Ctrl-C is heard only between calls to Arrow


def read_ns2(text: str, height_m: float) -> tuple[Floats, Floats | None]:
    """Rows of node, time, x, y and z, and the times at which each node appears and leaves, if any does."""
    orders = np.vstack([_read_orders(*piece) for piece in _pieces(text)])
    is_height = orders[:, _AXIS] == 2
    if not orders[is_height, _X].any():  # setdest and SUMO know no heights, and write 0
        orders[is_height, _X] = height_m
    for column in (_TIME, _WHO):
        orders = orders[np.argsort(orders[:, column], kind="stable")]
    timed = orders[orders[:, _TIME] != _BEFORE_ALL]
    first_s = timed[:, _TIME].min() if len(timed) else 0.0
    knots = _follow(orders, height_m)
    for node in knots[np.isnan(knots).any(axis=1), 0][:1].astype(int):
        raise InputError(f"node {node} has no start; add `$node_({node}) set X_ ...`, and the same for Y_")
    presence_s = _cars_on_the_road_s(timed, knots[_firsts(knots[:, 0])])
    if presence_s is not None or first_s > _LONGEST_FIRST_PAUSE_S:
        knots[:, 1] = np.maximum(knots[:, 1], first_s)
    return knots, presence_s


def _firsts(nodes: Floats) -> Ints:
    """Where each node's rows begin."""
    return np.flatnonzero(np.diff(nodes, prepend=-1))


def _cars_on_the_road_s(timed: Floats, starts: Floats) -> Floats | None:
    """Each car's departure and arrival if SUMO wrote these orders, and otherwise None.

    SUMO gives an order to every car on the road at every step, and the first names the place where the car
    already is. It counts a car as arrived at the first step without one.
    """
    firsts = _firsts(timed[:, _WHO])
    gaps_s = np.delete(np.diff(timed[:, _TIME]), firsts[1:] - 1)
    only_trips = (timed[:, _AXIS] < 0).all()
    if not (only_trips and len(gaps_s) and np.array_equal(timed[firsts][:, [_X, _Y]], starts[:, 2:4])):
        return None
    step_s = np.median(gaps_s)
    if not step_s or np.isclose(gaps_s, step_s, rtol=0.01).mean() < 0.9:  # a teleported car skips steps
        return None
    lasts = np.append(firsts[1:], len(timed)) - 1
    return np.column_stack([timed[firsts, _TIME], timed[lasts, _TIME] + step_s])


def _pieces(text: str) -> Iterator[tuple[bytes, int]]:
    """Whole lines, and the number of the first."""
    start, line = 0, 1
    while start <= len(text):
        stop = text.find("\n", start + _BYTES_AT_ONCE) % (len(text) + 1)  # the end, if there is none
        piece = text[start:stop]
        yield piece.replace("\N{NO-BREAK SPACE}", " ").encode(), line
        start, line = stop + 1, line + piece.count("\n") + 1


def _read_orders(text: bytes, first_line: int) -> Floats:
    """In the file's order. Arrow goes through the lines several times faster than a loop would."""
    import pyarrow as pa
    import pyarrow.compute as pc

    lines, unmarked = (
        pc.ascii_trim_whitespace(pc.split_pattern(pa.array([own], pa.large_string()), "\n").values)
        for own in (text, text.translate(bytes.maketrans(_MARKS, b" " * len(_MARKS))))
    )

    def matches(form: str) -> Any:
        return pc.match_substring_regex(lines, f"^({form})").to_numpy(zero_copy_only=False)

    orders = np.full((len(lines), 6), [0, 0, -1, 0, 0, 0], np.float64)
    found = {form: matches(form) for form in _WORDS}
    for form, places in _WORDS.items():
        words = pc.ascii_split_whitespace(unmarked.filter(found[form]))
        for column, place in places.items():
            word = pc.list_element(words, place)
            values = pc.index_in(word, pa.array(["X_", "Y_", "Z_"])) if column == _AXIS else word
            orders[found[form], column] = values.cast(pa.float64())

    def refuse(wrong: Any, why: str) -> None:
        for line in np.flatnonzero(wrong)[:1]:
            raise InputError(f"line {first_line + line}: {reprlib.repr(lines[line].as_py())} {why}")

    moves = found[_START] | found[_JUMP] | found[_TRIP]
    mend = 'write `$node_(0) set X_ 1.5` or `$ns_ at 2 "$node_(0) setdest 10 20 1.5"`, with plain numbers'
    refuse(~(moves | matches(_NO_MOTION)), f"is not a movement; {mend}")
    refuse((orders[:, _TIME] < 0) | (orders[:, _SPEED] < 0), "has a negative time or speed; correct it")
    refuse((abs(orders) > 1e9).any(axis=1), "has a number past the limit of 1e9; give seconds and meters")
    orders[found[_START], _TIME] = _BEFORE_ALL
    return np.asarray(orders[moves])


@kernel
def _follow(orders: Floats, height_m: float) -> Floats:
    """Knots from orders by node and time. Each order ends the trip in progress, wherever it has got to."""
    knots, last = np.empty((3 * len(orders), 5)), -1
    for index in range(len(orders)):
        node, time_s, axis = orders[index, _WHO], orders[index, _TIME], int(orders[index, _AXIS])
        if last < 0 or knots[last, 0] != node:
            last += 1
            knots[last, 0], knots[last, 1] = node, 0.0
            knots[last, 2], knots[last, 3], knots[last, 4] = math.nan, math.nan, height_m
        if time_s == _BEFORE_ALL:
            knots[last, 2 + axis] = orders[index, _X]
            continue
        if knots[last, 1] > time_s:
            share = (time_s - knots[last - 1, 1]) / (knots[last, 1] - knots[last - 1, 1])
            for column in range(2, 5):
                departure_m = knots[last - 1, column]
                knots[last, column] = departure_m + share * (knots[last, column] - departure_m)
            knots[last, 1] = time_s
            last -= knots[last - 1, 1] == time_s
        elif knots[last, 1] < time_s:
            last = _repeat(knots, last)
            knots[last, 1] = time_s
        if axis >= 0:
            last = _repeat(knots, last)
            knots[last, 2 + axis] = orders[index, _X]
        elif orders[index, _SPEED] > 1e-12:
            last, x_m, y_m = _repeat(knots, last), orders[index, _X], orders[index, _Y]
            knots[last, 1] += math.hypot(x_m - knots[last, 2], y_m - knots[last, 3]) / orders[index, _SPEED]
            knots[last, 2], knots[last, 3] = x_m, y_m
    return knots[: last + 1].copy()


@rule
def _repeat(knots: Floats, last: int) -> int:
    for column in range(5):
        knots[last + 1, column] = knots[last, column]
    return last + 1
