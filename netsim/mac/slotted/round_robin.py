"""A central schedule, the ceiling for protocols that must learn one."""

from typing import Literal, NamedTuple

import numpy as np

from netsim.core.arrays import Indices
from netsim.core.jit import rules
from netsim.mac.slotted.base import Board, Sizes, SlottedAccess
from netsim.spectrum.slots import IDLE, TRANSMIT


@rules
class RoundRobin(NamedTuple):
    unused: int = 0

    def join(self, board: Board, agent: int, key: int) -> None:
        pass

    def choose(self, board: Board, agent: int, key: int) -> tuple[int, int]:
        present, channels = board.present[0], len(board.air.blocked)
        rank = agent if present == len(board.agents) else int(np.searchsorted(board.agents[:present], agent))
        turn = (rank - board.now[0]["slot"] % present * channels) % present
        return (TRANSMIT, turn) if turn < channels else (IDLE, 0)

    def review(self, board: Board, agents: Indices, count: int, key: int) -> None:
        pass

    def observe(self, board: Board, agent: int, key: int) -> None:
        pass


class RoundRobinSettings(SlottedAccess):
    """The agents present take the channels in turn, whether or not a channel is blocked."""

    is_scheduled = True
    protocol: Literal["round_robin"]

    def build(self, sizes: Sizes) -> RoundRobin:
        return RoundRobin()
