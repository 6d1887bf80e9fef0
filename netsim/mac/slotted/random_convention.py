"""Random play until it happens to be efficient, which then becomes the convention (Bhaskar, 2000)."""

from typing import Literal, NamedTuple

import numpy as np

from netsim.core.arrays import Bools, Indices
from netsim.core.jit import rules
from netsim.core.settings import Probability, setting
from netsim.mac.slotted.aloha import random_access
from netsim.mac.slotted.base import Board, SignaledAccess, Sizes
from netsim.mac.slotted.strategies import NONE
from netsim.spectrum.slots import IDLE, SUCCESS, TRANSMIT


@rules
class RandomConvention(NamedTuple):
    probability: float
    efficient: Bools  # one entry: whether this slot was

    def join(self, board: Board, agent: int, key: int) -> None:
        pass

    def choose(self, board: Board, agent: int, key: int) -> tuple[int, int]:
        if not board.strategies.is_settled(board.readings[agent]):
            return random_access(board, agent, key, self.probability)
        held = board.strategies.table[board.readings[agent], agent]
        return (IDLE, 0) if held == NONE else (TRANSMIT, held)

    def review(self, board: Board, agents: Indices, count: int, key: int) -> None:
        air, signal = board.air, board.now[0]["signal"]
        successes = failures = usable = 0
        for agent in agents[:count]:
            if air.modes[agent] == TRANSMIT:
                successes += air.outcomes[agent] == SUCCESS
                failures += air.outcomes[agent] != SUCCESS
        for blocked in air.blocked:
            usable += not blocked
        self.efficient[0] = not (failures or board.strategies.is_settled(signal)) and successes >= min(
            count, usable
        )

    def observe(self, board: Board, agent: int, key: int) -> None:
        if self.efficient[0]:
            channel = board.air.channels[agent] if board.air.modes[agent] == TRANSMIT else NONE
            board.strategies.hold(board.readings[agent], agent, channel)


class RandomConventionSettings(SignaledAccess):
    """For each signal value, play at random until a slot has no failure and no waste; then repeat that slot.

    All must see that a slot was efficient, so it is a yardstick only.
    """

    protocol: Literal["random_convention"]
    probability: Probability | None = setting(
        None, "Of transmitting in random play. By default channels / contending agents."
    )

    def build(self, sizes: Sizes) -> RandomConvention:
        probability = sizes.channels / sizes.contenders if self.probability is None else self.probability
        return RandomConvention(probability, np.zeros(1, np.bool_))
