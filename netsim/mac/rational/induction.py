"""The symmetric equilibrium that implements a convention, by backward induction over the pairs claimed.

A state can repeat, so its value is a fixed point. For a trial value, each of its contests has an access
probability that makes a contender indifferent; those give the value back.
"""

import functools
from dataclasses import dataclass

import numpy as np

from netsim.core.arrays import Floats
from netsim.core.errors import InputError
from netsim.mac.rational.payoff import PayoffSettings
from netsim.mac.rational.roots import falling_roots
from netsim.mac.rational.states import States, contest_states, winner_chances

MAX_DISCOUNT = 0.999999999  # values grow as 1 / (1 − δ), and rounding with them
_ACCESS, _YIELD = range(2)


@dataclass(frozen=True)
class Solution:
    """Values are those of an agent that still contends, before it sees the signal."""

    states: States
    probabilities: Floats  # [state, claimed channels]; NaN where the state has no such signal value
    values: Floats  # by state; without a limit on demand, of one signal value from a visit to it
    value_per_agent: float
    best_welfare: float
    deviation_gain: float  # the most that a contender gains in any contest by deviating there once


@functools.lru_cache(maxsize=8)
def solve_convention(
    agents: int,
    channels: int,
    signal_values: int,
    payoff: PayoffSettings,
    one_pair: bool,
    probability: float | None = None,
) -> Solution:
    """The equilibrium under a uniformly random signal, or else what a fixed access probability is worth."""
    if payoff.discount > MAX_DISCOUNT:
        raise InputError(f"payoff.discount: a convention is solved for δ up to {MAX_DISCOUNT}; lower it")
    prize, discount, scale = payoff.of_winning(signal_values), payoff.discount, 1.0
    if not one_pair:
        if payoff.surplus_value != 1 and signal_values > 1:
            raise InputError('payoff.surplus_value: must be 1 where demand has no limit; or use "market"')
        # Each signal value is then a game of its own, whose rounds are the visits to it.
        discount, scale = payoff.visit_discount(signal_values), payoff.first_visits(signal_values)
        signal_values = 1
    states = contest_states(agents, channels, signal_values)
    values, probabilities = np.zeros(len(states.successors)), np.full(states.successors.shape, np.nan)
    winners = {
        free: winner_chances(agents, free) for free in range(max(channels - agents, 0) + 1, channels + 1)
    }
    gain = 0.0
    for pairs, level in reversed(list(enumerate(states.levels))):
        stage = _Stage(states, level, agents - pairs, values, winners, prize, payoff.collision, discount)
        values[level] = stage.settle() if probability is None else stage.follow(probability)
        probabilities[level.start + stage.state, stage.claimed] = stage.chances
        gain = max(gain, stage.deviation_gain(values[level]))
    if probability is None and gain > 1e-8 * prize - 1e-12 * payoff.collision:
        raise InputError("payoff: no equilibrium was found to working precision; try less extreme values")
    best = _best_winners(agents, channels, signal_values, discount) * prize
    return Solution(states, probabilities, values[:-1], float(scale * values[0]), scale * best, gain)


def _best_winners(agents: int, channels: int, signal_values: int, discount: float) -> float:
    """The discounted count of wins if each signal value's channels are handed out when it first shows."""
    total, weight = 0.0, 1.0
    for seen in range(min(signal_values, -(-agents // channels))):
        if seen:
            weight *= discount * (signal_values - seen) / (signal_values - discount * seen)
        total += weight * min(channels, agents - seen * channels)
    return total


class _Stage:
    """All contests with one number of contenders.

    If m others transmit, an action is worth `known[action, contest, m]`, plus `repeat[action, contest, m]`
    times the value of the contest's own state.
    """

    def __init__(
        self,
        states: States,
        level: slice,
        contenders: int,
        values: Floats,
        winners: dict[int, Floats],
        prize: float,
        collision: float,
        discount: float,
    ) -> None:
        shown = states.counts[level] / states.counts[0, 0]
        self.state, self.claimed = shown[:, :-1].nonzero()
        self.weights, self.waiting = shown[self.state, self.claimed], discount * shown[:, -1]
        self.prize, self.others = prize, np.arange(contenders)
        self.log_ways = np.append(0, np.log(self.others[:0:-1] / self.others[1:]).cumsum())
        self.chances = np.full(len(self.state), 0.5)
        self.known, self.repeat = np.zeros((2, 2, len(self.state), contenders))
        for claimed in np.unique(self.claimed):
            rows, free = self.claimed == claimed, states.successors.shape[1] - claimed
            reached, later = level.start + self.state[rows], np.empty((rows.sum(), free))
            for won in range(free):
                reached = states.successors[reached, claimed + won]
                later[:, won] = values[reached]
            without, within = winners[free][:contenders], winners[free][1 : contenders + 1]
            winning = within * np.arange(free + 1) / (self.others[:, None] + 1)
            for action, losing in ((_ACCESS, within - winning), (_YIELD, without)):
                self.known[action, rows] = discount * later @ losing[:, 1:].T
                self.repeat[action, rows] = discount * losing[:, 0]
            success = winning.sum(axis=1)
            self.known[_ACCESS, rows] += success * prize + (1 - success) * collision

    def settle(self) -> Floats:
        """The states' values in equilibrium, whose access probabilities are left in `chances`."""
        values = falling_roots(self._excess, np.zeros(len(self.waiting)), self.prize)
        self._excess(values)
        return values

    def follow(self, probability: float) -> Floats:
        self.chances[:] = probability
        law = self._senders(self.chances)[0]
        known, repeat = (self._by_state(self._mixed(law, terms)) for terms in (self.known, self.repeat))
        return np.asarray(known / (1 - self.waiting - repeat))

    def deviation_gain(self, values: Floats) -> float:
        """Also as large as any mismatch between `values` and what `chances` earn."""
        law, worth = self._senders(self.chances)[0], self._worth(values)
        earned = self._mixed(law, worth)
        mismatch = self._by_state(earned) + (self.waiting - 1) * values
        return float(max((_mean(law, worth).max(axis=0) - earned).max(), abs(mismatch).max()))

    def _excess(self, values: Floats) -> tuple[Floats, Floats]:
        """How far the values that follow from these trial values exceed them, and the slope of that."""
        worth = self._worth(values)
        advantage = worth[_ACCESS] - worth[_YIELD]
        mixes = advantage[:, -1] < 0  # elsewhere access is best even if all others transmit
        mixed = advantage[mixes]

        def mean_advantage(chances: Floats) -> tuple[Floats, Floats]:
            law, law_slope = self._senders(chances)
            return _mean(law, mixed), _mean(law_slope, mixed)

        self.chances[mixes] = falling_roots(mean_advantage, self.chances[mixes], 1.0)
        self.chances[~mixes] = 1
        law, law_slope = self._senders(self.chances)
        by_value, by_chance = _mean(law, self.repeat), _mean(law_slope, worth)
        with np.errstate(all="ignore"):
            shift = (by_value[_YIELD] - by_value[_ACCESS]) / (by_chance[_ACCESS] - by_chance[_YIELD])
            slopes = np.where(mixes, by_value[_YIELD] + by_chance[_YIELD] * shift, by_value[_ACCESS])
        # Taking an indifferent agent's value from yielding keeps a value of 0 exact.
        earned = np.where(mixes, _mean(law, worth[_YIELD]), worth[_ACCESS, :, -1])
        return self._by_state(earned) + (self.waiting - 1) * values, self._by_state(slopes) + self.waiting - 1

    def _senders(self, chances: Floats) -> tuple[Floats, Floats]:
        """The binomial law of how many others transmit, and its derivative."""
        chance, sending, silent = chances.clip(1e-300, 1 - 2**-53)[:, None], self.others, self.others[::-1]
        law = np.exp(self.log_ways + sending * np.log(chance) + silent * np.log1p(-chance))
        return law, law * (sending / chance - silent / (1 - chance))

    def _worth(self, values: Floats) -> Floats:
        return np.asarray(self.known + self.repeat * values[self.state, None])

    def _mixed(self, law: Floats, terms: Floats) -> Floats:
        means = _mean(law, terms)
        return np.asarray(self.chances * means[_ACCESS] + (1 - self.chances) * means[_YIELD])

    def _by_state(self, amounts: Floats) -> Floats:
        return np.asarray(np.bincount(self.state, self.weights * amounts), float)


def _mean(law: Floats, terms: Floats) -> Floats:
    return np.asarray(np.einsum("...i,...i->...", law, terms))
