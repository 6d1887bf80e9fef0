"""What a slotted protocol provides."""

from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, Protocol

from netsim.access.rational.payoff import DEFAULT_PAYOFF, PayoffSettings
from netsim.access.slotted.signal import NO_SIGNAL, Signal, SignalSettings
from netsim.access.slotted.strategies import Strategies
from netsim.core.arrays import Indices, Records
from netsim.core.jit import rules
from netsim.core.settings import Settings, Whole, setting
from netsim.spectrum.slots import IDLE, Air


class Board(NamedTuple):
    """What a protocol's rules can see. A distributed one reads only its own agent's entries."""

    air: Air
    strategies: Strategies
    readings: Indices  # by agent: this slot's signal value as it read it
    agents: Indices  # those present come first, in rising order
    now: Records  # one record: `slot`, the true `signal`, how many are `present`, whether any has `cheated`


class SlotRules(Protocol):
    """A draw for an agent is `uniform(key, agent)`. Each phase of each slot has its own key."""

    def join(self, board: Board, agent: int, key: int) -> None:
        """Start an agent afresh. It holds nothing, and `key` is its own."""

    def choose(self, board: Board, agent: int, key: int) -> tuple[int, int]:
        """IDLE, TRANSMIT or MONITOR, and a channel."""

    def review(self, board: Board, agents: Indices, count: int, key: int) -> None:
        """Once per slot, before any agent observes: for what only a central view can do."""

    def observe(self, board: Board, agent: int, key: int) -> None:
        """Learn from `board.air.outcomes[agent]`. This may change one holding."""


@rules
class Passive(NamedTuple):
    """Rules that do nothing: for agents whose choices come from a user's generator."""

    unused: int = 0

    def join(self, board: Board, agent: int, key: int) -> None:
        pass

    def choose(self, board: Board, agent: int, key: int) -> tuple[int, int]:
        return IDLE, 0

    def review(self, board: Board, agents: Indices, count: int, key: int) -> None:
        pass

    def observe(self, board: Board, agent: int, key: int) -> None:
        pass


class Sizes(NamedTuple):
    agents: int
    channels: int
    signal_values: int
    contenders: int  # the agents, less those that never have a packet, such as a sink


class SlottedAccess(Settings):
    """The [access] table of a slotted protocol."""

    @abstractmethod
    def build(self, sizes: Sizes) -> SlotRules:
        """With the state of a new replication."""

    def builder(self, sizes: Sizes, payoff: PayoffSettings) -> Callable[[], SlotRules]:
        """Work out what replications share, and return what builds the rules of each."""
        return partial(self.build, sizes)

    def build_signal(self) -> Signal:
        return NO_SIGNAL.build()

    def least_load(self, sizes: Sizes) -> float:
        """A low estimate of the transmissions in a slot."""
        return 0


class RationalAccess(SlottedAccess):
    """A protocol that is worked out from the payoffs. Its runs report them even without a [payoff] table."""

    @abstractmethod
    def builder(self, sizes: Sizes, payoff: PayoffSettings) -> Callable[[], SlotRules]: ...

    def build(self, sizes: Sizes) -> SlotRules:
        return self.builder(sizes, DEFAULT_PAYOFF)()


class SignaledAccess(SlottedAccess):
    """A protocol that learns a channel for each value of a common signal."""

    signal: SignalSettings = setting(NO_SIGNAL, "By default there is one value.")
    stop_when_converged: bool = setting(
        False, "End the run at convergence, once no scheduled change is to come."
    )
    quiet_visits: Whole = setting(
        10,
        "Under `sinr`, converged means no change during this many visits to every signal value.",
        ge=1,
        le=10**9,
    )

    def build_signal(self) -> Signal:
        return self.signal.build()

    def least_load(self, sizes: Sizes) -> float:
        return min(sizes.contenders / sizes.signal_values, sizes.channels) / 2
