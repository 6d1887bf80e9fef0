"""The states of a contest for (signal value, channel) pairs, and the chances of moving among them."""

from typing import NamedTuple

import numpy as np

from netsim.core.arrays import Floats, Ints
from netsim.core.errors import InputError

MAX_AGENTS, MAX_CHANNELS, MAX_CONTESTS, MAX_TERMS = 2_000, 100, 100_000, 5_000_000
OVER = -1  # the state in which no pair or no contender is left; the last row of each table


class TooLargeError(InputError):
    """An equilibrium past the limits of backward induction."""


class States(NamedTuple):
    """Signal values are alike, so a state says only how many of them have 0, 1, ..., C channels claimed."""

    counts: Ints  # [state, claimed channels]
    successors: Ints  # [state, claimed channels]: after one more claim under such a signal value
    levels: list[slice]  # the states with 0, 1, ... claimed pairs


def contest_states(agents: int, channels: int, signal_values: int) -> States:
    """For agents that each want one pair. A contest is a state with a number of channels claimed."""
    too_large = TooLargeError(
        f"access: an equilibrium is limited to {MAX_AGENTS:,} agents, {MAX_CHANNELS} channels, {MAX_CONTESTS:,} "
        f"contests and {MAX_TERMS:,} contests × contenders; use fewer agents, channels or signal values, "
        'or protocol = "simplified" with a fixed probability'
    )
    if agents > MAX_AGENTS or channels > MAX_CHANNELS:
        raise too_large
    states, levels = [(signal_values,) + (0,) * channels], [slice(0, 1)]
    moves, contests, terms = [], 0, 0
    last = min(agents, channels * signal_values) - 1
    for pairs in range(last + 1):
        numbers: dict[tuple[int, ...], int] = {}
        for number, state in enumerate(states[levels[pairs]], levels[pairs].start):
            for claimed in (claimed for claimed in range(min(channels, pairs + 1)) if state[claimed]):
                contests, terms = contests + 1, terms + agents - pairs
                if pairs < last:
                    moved = state[claimed] - 1, state[claimed + 1] + 1
                    after = state[:claimed] + moved + state[claimed + 2 :]
                    moves.append((number, claimed, numbers.setdefault(after, len(states) + len(numbers))))
            if contests > MAX_CONTESTS or terms > MAX_TERMS:
                raise too_large
        levels.append(slice(len(states), len(states) + len(numbers)))
        states += numbers
    successors = np.full((len(states) + 1, channels), OVER, np.int64)
    origins, claims, targets = np.array(moves, np.int64).reshape(-1, 3).T
    successors[origins, claims] = targets
    return States(np.array(states), successors, levels[:-1])


def winner_chances(most_senders: int, channels: int) -> Floats:
    """[m, w]: that exactly w of m agents are alone, when each picks one of these channels at random."""
    alone, crowded = np.ogrid[: channels + 1, : channels + 1]
    empty = np.maximum(channels - alone - crowded, 0)
    law, chances = np.zeros(empty.shape), np.empty((most_senders + 1, channels + 1))
    law[0, 0] = 1
    for senders in range(most_senders + 1):
        chances[senders] = law.sum(axis=1)
        each = law / channels
        law = each * crowded
        law[1:] += (each * empty)[:-1]
        law[:-1, 1:] += (each * alone)[1:, :-1]
    return chances
