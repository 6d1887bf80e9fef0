"""The lightest tree into every root at once: Chu, Liu and Edmonds's contractions, with Tarjan's heaps.

Each set that is contracted pays its lightest way out, less what its parts have paid. The tree into a root
weighs all the payments but those of the sets that hold the root.
"""

from typing import NamedTuple

import numpy as np

from netsim.core.arrays import Floats, Ints
from netsim.core.jit import kernel, rule
from netsim.core.numerics import set_leader

_NEW, _ON_PATH, _DONE = range(3)


class Contraction(NamedTuple):
    """States, then the sets made from them, each after its parts."""

    parents: Ints
    exits: Ints  # the edge paid for, or −1 for a set with no way out
    payments: Floats


class Trees:
    def __init__(self, count: int, sources: Ints, targets: Ints, weights: Floats) -> None:
        self._count, self._sources = count, sources
        self._sets = _contract(count, sources, targets, weights)
        saved = _savings(self._sets)[:count]
        if (self._sets.exits < 0).sum() > 1:
            saved[:] = -np.inf
        # The lightest tree of all, and how much more each root's weighs: apart, ties keep their digits.
        self.excess: Floats = saved.max() - saved if saved.max() > -np.inf else -saved
        self.least = max(float(self._sets.payments.sum() - saved.max()), 0.0)

    def edges_into(self, root: int) -> Ints:
        """Of a root with a finite excess."""
        edges = _expand(self._sets, self._sources, self._count, root)
        return edges[edges >= 0]


@rule
def _meld(heaps: Ints, keys: Floats, one: int, other: int) -> int:
    """Join two skew heaps. `heaps[edge]` are its children; a key counts from its parent's."""
    if one < 0 or other < 0:
        return max(one, other)
    if keys[other] < keys[one]:
        one, other = other, one
    top = one
    while True:
        keys[other] -= keys[one]
        rest = heaps[one, 1]
        heaps[one, 1] = heaps[one, 0]
        if rest < 0:
            heaps[one, 0] = other
            return top
        if keys[other] < keys[rest]:
            rest, other = other, rest
        heaps[one, 0] = rest
        one = rest


@kernel
def _contract(count: int, sources: Ints, targets: Ints, weights: Floats) -> Contraction:
    heaps, keys = np.full((len(weights), 2), -1), weights.copy()
    tops, parents, exits = np.full(2 * count, -1), np.full(2 * count, -1), np.full(2 * count, -1)
    payments, marks = np.zeros(2 * count), np.full(2 * count, _NEW)
    leaders, path = np.arange(2 * count), np.full(count, -1)
    for edge in range(len(weights)):
        tops[sources[edge]] = _meld(heaps, keys, tops[sources[edge]], edge)
    nodes = count
    for first in range(count):
        node, length = set_leader(leaders, first), 0
        while marks[node] == _NEW:
            marks[node], path[length] = _ON_PATH, node
            length += 1
            while tops[node] >= 0 and exits[node] < 0:
                edge = tops[node]
                if set_leader(leaders, targets[edge]) != node:
                    exits[node], payments[node], keys[edge] = edge, keys[edge], 0.0
                for side in range(2):
                    if heaps[edge, side] >= 0:
                        keys[heaps[edge, side]] += keys[edge]
                tops[node] = _meld(heaps, keys, heaps[edge, 0], heaps[edge, 1])
            if exits[node] < 0:
                break
            node = set_leader(leaders, targets[exits[node]])
            if marks[node] == _ON_PATH:
                while parents[node] < 0:
                    length -= 1
                    parents[path[length]] = leaders[path[length]] = nodes
                    tops[nodes] = _meld(heaps, keys, tops[nodes], tops[path[length]])
                node = nodes
                nodes += 1
        for place in range(length):
            marks[path[place]] = _DONE
    return Contraction(parents[:nodes], exits[:nodes], payments[:nodes])


@kernel
def _savings(sets: Contraction) -> Floats:
    """The payments of the sets that hold each one; −∞ if it is left for good."""
    saved = sets.payments.copy()
    for node in range(len(saved) - 1, -1, -1):
        if sets.parents[node] >= 0:
            saved[node] += saved[sets.parents[node]]
        elif sets.exits[node] >= 0:
            saved[node] = -np.inf
    return saved


@kernel
def _expand(sets: Contraction, sources: Ints, count: int, root: int) -> Ints:
    """Each state's edge. A set's exit replaces those of its parts that hold the exit's source."""
    edges, served = np.full(count, -1), np.full(len(sets.parents), 0)
    for node in range(len(served), -1, -1):
        if node == len(served):
            part = root
        elif served[node]:
            continue
        else:
            part = sources[sets.exits[node]]
            edges[part] = sets.exits[node]
        while part >= 0 and not served[part]:
            served[part] = 1
            part = sets.parents[part]
    return edges
