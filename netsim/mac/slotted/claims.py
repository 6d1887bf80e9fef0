"""The simplified algorithm of Cigler and Faltings (2014), and the conventions that it implements."""

import math
from collections.abc import Callable
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from netsim.core.arrays import Floats, Indices, Int32s, Ints, Records
from netsim.core.errors import InputError
from netsim.core.jit import rules
from netsim.core.settings import Probability, setting
from netsim.core.streams import below, uniform
from netsim.mac.rational.induction import Solution, solve_convention
from netsim.mac.rational.payoff import PayoffSettings
from netsim.mac.rational.states import OVER
from netsim.mac.slotted.base import Board, RationalAccess, SignaledAccess, Sizes
from netsim.mac.slotted.strategies import NONE
from netsim.spectrum.slots import IDLE, SUCCESS, TRANSMIT

_BLOCKED = -2  # as an owner
_VALUE = np.dtype([("claimed", "i4"), ("owned", "i4")])  # channels; blocked ones are claimed, but not owned
_MARKET = np.dtype([(name, "i8") for name in ("state", "claimed", "contenders")])


@rules
class Claims(NamedTuple):
    """All agents watch all channels. One is claimed from a success on it until a visit finds it silent."""

    one_pair: bool
    players: int  # that the equilibrium is for
    probability: float  # of access; NaN to play the equilibrium
    probabilities: Floats  # of the equilibrium, by [state, claimed channels]
    successors: Ints
    owners: Int32s  # [signal, channel]
    unclaimed: Int32s  # [signal]: those channels come first
    by_signal: Records
    pairs_owned: Int32s  # by agent
    heard: Int32s  # by channel: its owner after this slot
    market: Records  # one record, for all signal values together

    def join(self, board: Board, agent: int, key: int) -> None:
        pass

    def choose(self, board: Board, agent: int, key: int) -> tuple[int, int]:
        signal = board.readings[agent]
        held, free = (
            board.strategies.table[signal, agent],
            len(self.heard) - self.by_signal[signal]["claimed"],
        )
        if held != NONE:
            return TRANSMIT, held
        contends = free > 0 and not (self.one_pair and board.strategies.holdings[agent] > 0)
        if contends and uniform(key, 2 * agent) < self.contest_chance(board, signal):
            return TRANSMIT, self.unclaimed[signal, below(key, 2 * agent + 1, free)]
        return IDLE, 0

    def contest_chance(self, board: Board, signal: int) -> float:
        if not math.isnan(self.probability):
            return self.probability
        here, market = self.by_signal[signal], self.market[0]
        if self.one_pair:
            state, claimed, contenders = market["state"], market["claimed"], market["contenders"]
        else:
            state, claimed, contenders = (
                here["claimed"],
                here["claimed"],
                board.present[0] - here["owned"],
            )
        if contenders > 0 and contenders + claimed == self.players:
            return float(self.probabilities[state, here["claimed"]])
        # Cheats or changes have led where the equilibrium never does: aim at one sender per channel.
        return float((len(self.heard) - here["claimed"]) / max(contenders, 1))

    def review(self, board: Board, agents: Indices, count: int, key: int) -> None:
        air, signal = board.air, board.now[0]["signal"]
        for channel in range(len(self.heard)):
            self.heard[channel] = _BLOCKED if air.blocked[channel] else NONE
        sated = self.one_pair
        for agent in agents[:count]:
            channel, sent = air.channels[agent], air.modes[agent] == TRANSMIT
            won = sent & (air.outcomes[agent] == SUCCESS)
            if sent and self.heard[channel] == NONE and self.owners[signal, channel] != _BLOCKED:
                self.heard[channel] = self.owners[signal, channel]
            if won:
                self.heard[channel] = agent
            sated &= won | (board.strategies.holdings[agent] > 0)
        board.strategies.counts[0]["sated"] = sated
        self.update_claims(signal)
        self.market[0]["contenders"] = 0
        for agent in agents[:count]:
            self.market[0]["contenders"] += self.pairs_owned[agent] == 0

    def update_claims(self, signal: int) -> None:
        here, free = self.by_signal[signal], 0
        for channel in range(len(self.heard)):
            for owner, change in ((self.owners[signal, channel], -1), (self.heard[channel], 1)):
                if owner >= 0:
                    self.pairs_owned[owner] += change
                    here["owned"] += change
            self.owners[signal, channel], self.unclaimed[signal, free] = self.heard[channel], channel
            free += self.heard[channel] == NONE
        gained = len(self.heard) - free - here["claimed"]
        here["claimed"] += gained
        self.market[0]["claimed"] += gained
        if gained and self.one_pair and len(self.successors):
            state = 0
            for value in range(len(self.by_signal)):
                for claimed in range(self.by_signal[value]["claimed"]):
                    state = self.successors[state, claimed] if state != OVER else OVER
            self.market[0]["state"] = state

    def observe(self, board: Board, agent: int, key: int) -> None:
        air = board.air
        if air.modes[agent] == TRANSMIT and air.outcomes[agent] == SUCCESS:
            board.strategies.hold(board.readings[agent], agent, air.channels[agent])


def _new_claims(sizes: Sizes, one_pair: bool, play: float | Solution) -> Claims:
    agents, channels, values, contenders = sizes
    if isinstance(play, Solution):
        probability, probabilities, successors = math.nan, play.probabilities, play.states.successors
    else:
        probability, probabilities, successors = play, np.zeros((0, 0)), np.zeros((0, 0), np.int64)
    return Claims(
        one_pair=one_pair,
        players=contenders,
        probability=probability,
        probabilities=probabilities,
        successors=successors,
        owners=np.full((values, channels), NONE, np.int32),
        unclaimed=np.tile(np.arange(channels, dtype=np.int32), (values, 1)),
        by_signal=np.zeros(values, _VALUE),
        pairs_owned=np.zeros(agents, np.int32),
        heard=np.zeros(channels, np.int32),
        market=np.array([(0, 0, contenders)], _MARKET),
    )


class SimplifiedSettings(SignaledAccess):
    """Start with nothing. Try each of the c unclaimed channels with probability p / c, and keep what succeeds."""

    protocol: Literal["simplified"]
    probability: Probability = setting(0.5, "p, of trying any unclaimed channel.")
    one_pair: bool = setting(False, "Whether an agent stops contending once it holds a pair.")

    def build(self, sizes: Sizes) -> Claims:
        return _new_claims(sizes, self.one_pair, self.probability)


class ConventionSettings(SignaledAccess, RationalAccess):
    """The simplified algorithm at its equilibrium probabilities.

    Under `bourgeois` a winner keeps all that it wins. Under `market` an agent wants one pair.
    """

    protocol: Literal["bourgeois", "market"]

    @property
    def one_pair(self) -> bool:
        return self.protocol == "market"

    def solve(self, sizes: Sizes, payoff: PayoffSettings) -> Solution:
        if sizes.signal_values > 1 and self.signal.model != "random":
            raise InputError(
                'access.signal.model: the equilibrium is for "random"; use that, or protocol = "simplified"'
            )
        return solve_convention(sizes.contenders, sizes.channels, sizes.signal_values, payoff, self.one_pair)

    def builder(self, sizes: Sizes, payoff: PayoffSettings) -> Callable[[], Claims]:
        return partial(_new_claims, sizes, self.one_pair, self.solve(sizes, payoff))
