"""How the compiled loop shows agents' actions to a user's function, and calls it."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from netsim.core.arrays import Ints
from netsim.core.errors import InputError
from netsim.core.jit import (
    NO_CALLEE,
    WHOLE,
    Callee,
    call_native,
    callee,
    compiling,
    dict_view,
    frozen,
    is_compiled,
    python_callee,
    rule,
    rules,
    tuple_view,
)


@rules
class Lineup(NamedTuple):
    """Scratch that the loop fills before a call: some agents, and the rows of their actions."""

    first_row: Ints  # by agent, as in `ActionSpace`
    agents: Ints
    rows: Ints

    def show(self, actions: Ints, agents: Ints, count: int) -> None:
        for place in range(count):
            agent = agents[place]
            self.agents[place], self.rows[place] = agent, self.first_row[agent] + actions[agent]

    def show_all(self, actions: Ints) -> None:
        for agent in range(len(actions)):
            self.agents[agent], self.rows[agent] = agent, self.first_row[agent] + actions[agent]


def new_lineup(first_row: Ints) -> Lineup:
    return Lineup(first_row, np.zeros(len(first_row), np.int64), np.zeros(len(first_row), np.int64))


class Shown(NamedTuple):
    """What the caller of a compiled function reads."""

    lineup: Lineup
    table: Any  # actions by row: numbers, texts, or rows of numbers for tuples
    example: tuple[int, ...]  # as long as those tuples
    extra: Any


@rule
def heard_in(shown: Shown, count: int) -> Any:
    return dict_view(shown.lineup.agents, shown.lineup.rows, shown.table, shown.example, count)


@rule
def profile_in(shown: Shown) -> Any:
    return tuple_view(heard_in(shown, len(shown.lineup.agents)))


@rules
class UserCall(NamedTuple):
    """Where the compiled function fails, Python repeats the call, and raises an error that shows the line."""

    compiled: Callee  # it returns NaN if it fails
    python: Callee

    def exists(self) -> bool:
        return self.python.address != 0

    def answer(self, first: int, second: int, third: int, fourth: int) -> float:
        value = math.nan
        if self.compiled.address:
            value = call_native(self.compiled.address, (self.compiled.model, first, second, third, fourth))
        if math.isnan(value):
            value = call_native(self.python.address, (self.python.model, first, second, third, fourth))
        return value


NO_CALL = UserCall(NO_CALLEE, NO_CALLEE)


def user_call(
    function: Callable[..., Any],
    python_caller: Callable[[int, int, int, int], float],
    make_caller: Callable[[Any], Callable[..., float]],
    lineup: Lineup,
    labels: Sequence[Any],
    extra: Any = 0,
) -> UserCall:
    """`make_caller(function)` is the compiled counterpart of `python_caller`, and first takes a `Shown`."""
    in_machine_code = NO_CALLEE
    if is_compiled(function):
        table = _as_table(labels)
        shown = Shown(lineup, table, (0,) * table[0].size, extra)
        with compiling(function):
            caller = _caller_of(make_caller, frozen(function))
            in_machine_code = callee(caller, shown, WHOLE, WHOLE, WHOLE, WHOLE)
    return UserCall(in_machine_code, python_callee(python_caller))


@functools.cache
def _caller_of(make_caller: Callable[[Any], Any], function: Any) -> Any:
    return make_caller(function)


def _as_table(labels: Sequence[Any]) -> Any:
    shapes = {len(label) if isinstance(label, tuple) else None for label in labels}
    leaves = [leaf for label in labels for leaf in (label if isinstance(label, tuple) else [label])]
    kinds = set(map(type, leaves))
    if shapes == {None} and all(issubclass(kind, str) for kind in kinds):
        return np.array(labels, str)
    if len(shapes) == 1 and leaves:
        for numbers, dtype in ((int | np.integer, np.int64), (int | float | np.integer | np.floating, float)):
            if all(issubclass(kind, numbers) for kind in kinds):
                return np.array(labels, dtype)
    raise InputError(
        "actions: for compiled code they must all be numbers, all texts, or all tuples of as many numbers; "
        "number them, or remove netsim.compiled"
    )
