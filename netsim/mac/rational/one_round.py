"""One round among N agents on C channels, and the folk equilibrium of its repetition."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from netsim.core.arrays import Floats
from netsim.mac.rational.payoff import PayoffSettings
from netsim.mac.rational.roots import falling_roots


def price_of_anonymity(best_welfare: float, welfare: float) -> float:
    return best_welfare / welfare if welfare > 0 else math.inf


@dataclass(frozen=True)
class OneRound:
    """In a symmetric mix, each agent transmits with one probability, on a uniformly random channel."""

    agents: int
    channels: int
    payoff: PayoffSettings

    @property
    def best_welfare(self) -> float:
        return min(self.agents, self.channels) * self.payoff.success

    def pure_equilibria(self) -> Iterator[tuple[int | None, ...]]:
        """The efficient ones: each agent's channel, or None if it yields."""
        if self.agents <= self.channels:
            yield from itertools.permutations(range(self.channels), self.agents)
            return
        for holders in itertools.permutations(range(self.agents), self.channels):
            channels = {agent: channel for channel, agent in enumerate(holders)}
            yield tuple(channels.get(agent) for agent in range(self.agents))

    def clear_chance(self, probability: float, others: int) -> float:
        """That none of these others, who play the mix, is on a given channel."""
        return (1 - probability / self.channels) ** others

    def access_payoff(self, probability: float) -> float:
        """For transmitting while all others play the mix."""
        return float(self.payoff.of_access(self.clear_chance(probability, self.agents - 1)))

    def mix_payoff(self, probability: float) -> float:
        return probability * self.access_payoff(probability)

    @cached_property
    def mixed_probability(self) -> float:
        """The symmetric equilibrium: access pays as little as yielding, or else everyone transmits."""
        if self.agents == 1:
            return 1.0
        log_clear = -math.log1p(self.payoff.success / -self.payoff.collision)
        return min(-self.channels * math.expm1(log_clear / (self.agents - 1)), 1.0)

    @property
    def mixed_payoff(self) -> float:
        return max(self.mix_payoff(1.0), 0.0) if self.mixed_probability == 1 else 0.0

    @cached_property
    def best_probability(self) -> float:
        """The symmetric mix that pays most."""
        agents, payoff = self.agents, self.payoff
        if agents == 1:
            return 1.0

        def marginal_payoff(load: Floats) -> tuple[Floats, Floats]:
            scale = (payoff.success - payoff.collision) * (1 - load) ** (agents - 2)
            slope = -scale * (agents - 1) * (2 - agents * load) / (1 - load)
            return scale * (1 - agents * load) + payoff.collision, slope

        return min(self.channels * float(falling_roots(marginal_payoff, np.zeros(1), 1 / agents)[0]), 1.0)

    @property
    def least_folk_discount(self) -> float:
        """From this δ on, one round of sure access gains less than the mixed equilibrium for ever loses."""
        if self.best_probability == 1:
            return 0.0
        tempting = self.access_payoff(self.best_probability)
        return (1 - self.best_probability) * tempting / (tempting - self.mixed_payoff)

    @property
    def sustains_folk(self) -> bool:
        return (
            self.payoff.discount >= self.least_folk_discount - 1e-12
        )  # the threshold itself, despite rounding
