"""The law after a given time, by uniformization: sums and products of positive numbers only."""

import math
from typing import Any

import numpy as np
from scipy.sparse import csr_array, diags_array
from scipy.special import gammaln, pdtrc, xlogy

from netsim.core.arrays import Floats
from netsim.core.errors import InputError
from netsim.core.interrupts import interruptible
from netsim.theory.chain import Chain
from netsim.theory.profiles import SIMULATE

MAX_TIME_S = 1e100
MAX_SQUARED_STATES = 5_000
MAX_STEP_PRODUCTS = 5e10
_FEW_STEPS = 20_000
_SERIES_TERMS = 30


def law_after(chain: Chain, start: Floats, time_s: float, stationary: Floats) -> Floats:
    """`stationary`, which may be NaN, lets the work stop once the chain has settled."""
    graph, rates_hz = chain.graph, np.exp(chain.log_rates)
    leaving_hz = np.bincount(graph.sources, rates_hz, graph.count)
    # Faster than any state is left, so that the chance of staying loses no digits.
    pace_hz = 1.25 * leaving_hz.max()
    mean_steps = pace_hz * time_s
    if not mean_steps:
        return start.copy()
    step = csr_array((rates_hz / pace_hz, (graph.targets, graph.sources)), (graph.count,) * 2)
    step = step + diags_array(1 - leaving_hz / pace_hz)

    can_square = graph.count <= MAX_SQUARED_STATES
    budget = MAX_STEP_PRODUCTS / (step.nnz + 4 * graph.count + 10_000)
    if can_square:
        budget = min(budget, max(graph.count**3 / (step.nnz + 10_000), _FEW_STEPS))
    steps = mean_steps + 38 * math.sqrt(mean_steps) + 200  # more have a chance under 1e-300
    law, total = start, np.zeros(graph.count)
    for taken in range(int(min(steps, budget)) if steps <= budget or graph.count > 300 else 0):
        if taken % 64 == 63 and _settled(law, stationary):
            return np.asarray(total + pdtrc(taken - 1, mean_steps) * law)
        total += math.exp(xlogy(taken, mean_steps) - mean_steps - gammaln(taken + 1)) * law
        law = step @ law
    if steps <= budget:
        return np.asarray(total / total.sum())
    if can_square:
        return _by_squaring(step, start, mean_steps, stationary)
    raise InputError(
        f"time_s: a chain of {graph.count:,} states that has not settled is followed for about "
        f"{0.9 * budget / pace_hz:.2g} s at most; ask for less, or {SIMULATE}"
    )


def _by_squaring(step: Any, start: Floats, mean_steps: float, stationary: Floats) -> Floats:
    doublings = math.ceil(math.log2(mean_steps))
    term = np.eye(len(start))
    passage = term.copy()
    for taken in range(1, _SERIES_TERMS):
        term = interruptible(step.dot)(term) * (mean_steps / 2**doublings / taken)
        passage += term
    for _ in range(doublings):
        # Left alone, an error in the columns' sums would double with every squaring.
        passage /= passage.sum(axis=0)
        if _settled(passage @ start, stationary):
            break
        passage = interruptible(np.matmul)(passage, passage)
    return np.asarray(passage @ start)


def _settled(law: Floats, stationary: Floats) -> bool:
    """A law that is this near in every state stays so for ever."""
    return bool((abs(law - stationary) <= 1e-10 * stationary + 1e-300).all())
