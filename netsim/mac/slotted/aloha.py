"""Slotted ALOHA."""

from typing import Literal, NamedTuple

from netsim.core.arrays import Indices
from netsim.core.jit import rule, rules
from netsim.core.settings import Probability, setting
from netsim.core.streams import below, uniform
from netsim.mac.slotted.base import Board, Sizes, SlottedAccess
from netsim.spectrum.slots import IDLE, TRANSMIT


@rule
def random_access(board: Board, agent: int, key: int, probability: float) -> tuple[int, int]:
    """Transmit with this probability, on a uniformly random channel."""
    mode = TRANSMIT if uniform(key, 2 * agent) < probability else IDLE
    return mode, below(key, 2 * agent + 1, len(board.air.blocked))


@rules
class SlottedAloha(NamedTuple):
    probability: float
    after_cheating: float  # the probability once a cheat has played

    def join(self, board: Board, agent: int, key: int) -> None:
        pass

    def choose(self, board: Board, agent: int, key: int) -> tuple[int, int]:
        probability = self.after_cheating if board.now[0]["cheated"] else self.probability
        return random_access(board, agent, key, probability)

    def review(self, board: Board, agents: Indices, count: int, key: int) -> None:
        pass

    def observe(self, board: Board, agent: int, key: int) -> None:
        pass


class SlottedAlohaSettings(SlottedAccess):
    """In each slot, transmit with a fixed probability on a random channel."""

    protocol: Literal["slotted_aloha"]
    probability: Probability | None = setting(
        None, "By default the best under `collision`: channels / contending agents."
    )

    def chance(self, sizes: Sizes) -> float:
        return min(sizes.channels / sizes.contenders, 1.0) if self.probability is None else self.probability

    def build(self, sizes: Sizes) -> SlottedAloha:
        return SlottedAloha(self.chance(sizes), self.chance(sizes))
