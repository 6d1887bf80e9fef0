"""Expected visits before leaving a set of states, by elimination that never subtracts.

As in Grassmann, Taksar and Heyman's method, a pivot is the sum of a state's ways out rather than one less
its chance of staying. Blocks make the work matrix products. The same steps run on plain numbers, which is
fast, or on their logarithms, which cannot underflow.
"""

import math
from typing import NamedTuple

import numpy as np

from netsim.core.arrays import Floats, Ints
from netsim.core.interrupts import interruptible
from netsim.core.jit import kernel, rule
from netsim.theory.dissection import Front

_BLOCK = 32
_LONG_PRODUCT = 10**8  # multiplications


class Walk(NamedTuple):
    """Chances of the next jump, along an edge or out of the set: all plain, or all logarithms."""

    sources: Ints
    targets: Ints
    jumps: Floats
    exits: Floats
    entries: Floats  # a row for each way of starting


def eliminate(walk: Walk, fronts: list[Front], logs: bool) -> Floats:
    """Visits to each state, for each row of `walk.entries`."""
    ways, count = walk.entries.shape
    zero = -np.inf if logs else 0.0
    front_of, place = np.zeros(count, np.int64), np.zeros(count, np.int64)
    for number, front in enumerate(fronts):
        front_of[front.own] = number
    owners = np.minimum(front_of[walk.sources], front_of[walk.targets])
    order = np.argsort(owners, kind="stable")
    edges_by_front = np.split(order, np.searchsorted(owners[order], np.arange(1, len(fronts))))

    waiting: list[tuple[Ints, Floats]] = []
    solved = []
    for (own, boundary, children), edges in zip(fronts, edges_by_front, strict=True):
        # The last rows are the entries, and the last column is the exit.
        pivots, size = len(own), len(own) + len(boundary)
        place[own], place[boundary] = np.arange(pivots), np.arange(pivots, size)
        table = np.full((size + ways, size + 1), zero)
        table[place[walk.sources[edges]], place[walk.targets[edges]]] = walk.jumps[edges]
        table[:pivots, size], table[size:, :pivots] = walk.exits[own], walk.entries[:, own]
        for _ in range(children):
            states, update = waiting.pop()
            _add_at(table, update, np.append(place[states], np.arange(size, size + ways)), logs)
        _solve_block(table[:, :pivots], _row_sums(table[:pivots, pivots:], logs), logs)
        solved.append(table[pivots:, :pivots].copy())
        update = _product(solved[-1], table[:pivots, pivots:], logs)
        _add(update, table[pivots:, pivots:], logs)
        waiting.append((boundary, update))

    visits = np.full((ways, count), zero)
    for (own, boundary, _), block in zip(reversed(fronts), reversed(solved), strict=True):
        found = _product(visits[:, boundary], block[:-ways], logs)
        _add(found, block[-ways:], logs)
        visits[:, own] = found
    return visits


def _solve_block(table: Floats, exits: Floats, logs: bool) -> None:
    """The top square holds jumps. Each row below it, of entries, becomes the visits that they cause."""
    size = len(exits)
    if size <= _BLOCK:
        table[size:] = _product(table[size:], _visits_from_each(table[:size].copy(), exits, logs), logs)
        return
    half = size // 2
    onward, through = table[:half, half:], table[half:, :half]
    first_exits = _row_sums(onward, logs)
    _add(first_exits, exits[:half], logs)
    _solve_block(table[:, :half], first_exits, logs)
    _add(table[half:, half:], _product(through, onward, logs), logs)
    last_exits = _product(through[: size - half], exits[:half, None], logs)[:, 0]
    _add(last_exits, exits[half:], logs)
    _solve_block(table[half:, half:], last_exits, logs)
    _add(table[size:, :half], _product(table[size:, half:], through[: size - half], logs), logs)


def _add(total: Floats, more: Floats, logs: bool) -> None:
    (np.logaddexp if logs else np.add)(total, more, out=total)


def _row_sums(table: Floats, logs: bool) -> Floats:
    return np.asarray((np.logaddexp if logs else np.add).reduce(table, axis=1))


def _product(left: Floats, right: Floats, logs: bool) -> Floats:
    is_long = left.size * right.shape[1] > _LONG_PRODUCT
    if logs:
        return interruptible(_log_product, is_long)(left.copy(), right.copy())
    return np.asarray(interruptible(np.matmul, is_long)(left, right))


@rule
def _plus(a: float, b: float, logs: bool) -> float:
    if not logs:
        return a + b
    gap = abs(a - b)
    return max(a, b) + (math.log1p(math.exp(-gap)) if gap < 45 else 0.0)


@rule
def _times(a: float, b: float, logs: bool) -> float:
    return a + b if logs else a * b


@kernel
def _add_at(table: Floats, update: Floats, places: Ints, logs: bool) -> None:
    for row in range(update.shape[0]):
        line = table[places[row]]
        for column in range(update.shape[1]):
            line[places[column]] = _plus(line[places[column]], update[row, column], logs)


@kernel
def _visits_from_each(jumps: Floats, exits: Floats, logs: bool) -> Floats:
    size = len(exits)
    table = np.full((2 * size, size + 1), -np.inf if logs else 0.0)
    for row in range(size):
        for column in range(size):
            table[row, column] = jumps[row, column]
        table[row, size], table[size + row, row] = exits[row], 0.0 if logs else 1.0
    for state in range(size):
        pivot = table[state, size]
        for column in range(state + 1, size):
            pivot = _plus(pivot, table[state, column], logs)
        for row in range(state + 1, size + state + 1):
            share = table[row, state] = table[row, state] - pivot if logs else table[row, state] / pivot
            for column in range(state + 1, size + 1):
                table[row, column] = _plus(
                    table[row, column], _times(share, table[state, column], logs), logs
                )
    visits = table[size:, :size].copy()
    for row in range(size):
        for state in range(size - 1, 0, -1):
            for column in range(state):
                more = _times(visits[row, state], table[state, column], logs)
                visits[row, column] = _plus(visits[row, column], more, logs)
    return visits


@kernel
def _log_product(left: Floats, right: Floats) -> Floats:
    product = np.full((left.shape[0], right.shape[1]), -np.inf)
    sums = np.empty(right.shape[1])
    for row in range(left.shape[0]):
        largest = product[row]
        for inner in range(left.shape[1]):
            factor = left[row, inner]
            for column in range(len(sums) if factor > -np.inf else 0):
                largest[column] = max(largest[column], factor + right[inner, column])
        sums[:] = 0.0
        for inner in range(left.shape[1]):
            factor = left[row, inner]
            for column in range(len(sums) if factor > -np.inf else 0):
                gap = factor + right[inner, column] - largest[column]
                if gap > -45:
                    sums[column] += math.exp(gap)
        for column in range(len(sums)):
            if sums[column] > 1:
                largest[column] += math.log(sums[column])
    return product
