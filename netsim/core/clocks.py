"""Poisson clocks."""

from typing import NamedTuple

import numpy as np

from netsim.core.arrays import Floats, Ints
from netsim.core.environment import NEVER_NS, NS_PER_S
from netsim.core.jit import kernel, rule, rules
from netsim.core.streams import branch, exponential


@rule
def poisson_gap_ns(key: int, index: int, mean_gap_ns: float) -> int:
    return int(min(exponential(key, index) * mean_gap_ns + 0.5, NEVER_NS / 2))


@rules
class Clocks(NamedTuple):
    """An independent Poisson clock per agent."""

    key: int
    mean_gap_ns: Floats
    due_ns: Ints
    ticks: Ints

    def wind(self, agent: int) -> int:
        """Count the agent's tick, and return the time of its next."""
        self.ticks[agent] += 1
        self.due_ns[agent] += poisson_gap_ns(
            branch(self.key, agent), self.ticks[agent], self.mean_gap_ns[agent]
        )
        return int(self.due_ns[agent])


@kernel
def start_clocks(key: int, rates_hz: Floats) -> Clocks:
    """Clocks waiting for their first ticks. One of rate 0 never ticks."""
    count = len(rates_hz)
    clocks = Clocks(key, np.empty(count), np.zeros(count, np.int64), np.zeros(count, np.int64))
    for agent in range(count):
        clocks.mean_gap_ns[agent] = NS_PER_S / rates_hz[agent]
        clocks.wind(agent)
    return clocks
