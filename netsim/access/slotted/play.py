"""A slotted protocol in one replication: its state, its driver, and the changes that it undergoes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from netsim.access.custom import UserProtocol, start_protocol
from netsim.access.rational.cheats import CheatSettings, EnforcementSettings, Quota
from netsim.access.rational.payoff import DEFAULT_PAYOFF, PayoffSettings
from netsim.access.slotted import drivers, roster
from netsim.access.slotted.anti_coordination import AntiCoordinationSettings
from netsim.access.slotted.base import Board, RationalAccess, SignaledAccess, Sizes, SlottedAccess
from netsim.access.slotted.contest import MONITOR_ROW, NOW, TRANSMISSION_ROW, Contest
from netsim.access.slotted.convergence import new_convergence
from netsim.access.slotted.radio import SlotRadio
from netsim.access.slotted.shortcut import new_shortcut
from netsim.access.slotted.stakes import NO_STAKES, Stakes, amounts, new_stakes
from netsim.access.slotted.strategies import STRATEGY_ROW, no_strategies
from netsim.access.slotted.tally import new_slot_tally
from netsim.core.arrays import Bools, Ints
from netsim.core.environment import NEVER_NS, Environment
from netsim.core.errors import InputError
from netsim.core.events import Columns, EventKind, EventLog
from netsim.core.interrupts import interruptible
from netsim.core.jit import boxed
from netsim.core.streams import branch
from netsim.spectrum.slot_links import SlotLinks
from netsim.spectrum.slots import IDLE, OUTCOMES, empty_air

MAX_STRATEGY_ENTRIES = 100_000_000
_MANY_STRATEGY_ENTRIES = 1_000_000


def _with_payoffs(payoff: PayoffSettings | None, columns: Columns) -> Columns:
    paid_as = columns.pop("paid_as")
    return columns | {"payoff": np.array(amounts(payoff))[paid_as]} if payoff else columns


STRATEGY = EventKind("strategy", STRATEGY_ROW, gaps=["old_channel", "channel"])
MONITORING = EventKind("monitor", MONITOR_ROW)


@dataclass
class SlotDesign:
    """What the replications of a slotted protocol share."""

    access: SlottedAccess
    agents: int
    contenders: int
    channels: int
    slot_ns: int
    end_ns: int
    warmup_ns: int
    ideal: bool  # whether outcomes follow the collision model
    own_protocols: Mapping[int, UserProtocol]  # by agent
    payoff: PayoffSettings | None = None
    cheats: CheatSettings | None = None
    enforcement: EnforcementSettings | None = None

    def __post_init__(self) -> None:
        self.signal = self.access.build_signal()
        self.sizes = Sizes(self.agents, self.channels, self.signal.values, max(self.contenders, 1))
        if self.signal.values * max(self.agents, self.channels) > MAX_STRATEGY_ENTRIES:
            raise InputError(
                f"access.signal: values × agents, or × channels, is past the limit of {MAX_STRATEGY_ENTRIES:,}"
            )
        self.slots, self.warmup_slots = self.end_ns // self.slot_ns, -(-self.warmup_ns // self.slot_ns)
        if not self.slots:
            raise InputError("duration_s: shorter than one slot; lengthen it, or shorten spectrum.slot_s")
        self.built_in = np.isin(np.arange(self.agents), list(self.own_protocols), invert=True)
        self.learning = self.access if isinstance(self.access, SignaledAccess) else None
        if self.cheats or self.enforcement or isinstance(self.access, RationalAccess):
            self.payoff = self.payoff or DEFAULT_PAYOFF
        plain = self.ideal and not (self.payoff or self.own_protocols or self.signal.misread_probability)
        self.has_shortcut = (
            plain and isinstance(self.access, AntiCoordinationSettings) and self.access.is_distributed
        )
        self.quota = self.enforcement.quota(*self.sizes[:3]) if self.enforcement else Quota()
        self.new_rules = self.access.builder(self.sizes, self.payoff or DEFAULT_PAYOFF)
        self.transmission_kind = EventKind(
            "transmission",
            TRANSMISSION_ROW,
            {"outcome": OUTCOMES},
            expand=partial(_with_payoffs, self.payoff),
        )

    def new_stakes(self) -> Stakes:
        if not self.payoff:
            return NO_STAKES
        return new_stakes(
            self.payoff, self.cheats, self.quota, self.agents, self.signal.values, self.warmup_slots
        )

    @cached_property
    def sample_slots(self) -> Ints:
        """Even steps and, where agents learn, geometric ones too, since that may be over in the first of them."""
        even = [self.slots * step // 200 for step in range(1, 201)]
        early: Any = np.geomspace(1, self.slots, 100).astype(np.int64) if self.learning else []
        return np.setdiff1d([*even, *early, NEVER_NS], [0])


class SlotPlay:
    def __init__(
        self,
        design: SlotDesign,
        env: Environment,
        log: EventLog,
        stream: Callable[[str], int],
        present: Bools,
        links: SlotLinks,
        may_skip: bool,
    ) -> None:
        self.design, self._env, self._log, self._stream = design, env, log, stream
        self.present = present.copy()
        agents, channels, values, _ = design.sizes
        air, by_agent = empty_air(agents, channels), np.zeros((2, agents), np.uint32)
        strategies = no_strategies(values, agents, channels, log.buffer(STRATEGY, max(agents, values)))
        skips = may_skip and design.has_shortcut and not log.kinds
        self.protocol = design.new_rules()
        self.contest = Contest(
            board=Board(air, strategies, by_agent[0], by_agent[1], np.zeros(1, NOW)),
            signal=design.signal,
            slot_ns=design.slot_ns,
            key=stream("slot"),
            links=links,
            tally=new_slot_tally(agents, channels, design.warmup_slots, design.sample_slots, bool(log.kinds)),
            convergence=new_convergence(
                design.learning.quiet_visits if design.learning and not design.ideal else 0, values
            ),
            shortcut=new_shortcut(skips, values, agents),
            stakes=design.new_stakes(),
            transmissions=log.buffer(design.transmission_kind, agents),
            monitors=log.buffer(MONITORING, agents),
        )
        self.box = boxed(self.contest)
        self._joins: dict[int, int] = {}
        self._stepped: drivers.SteppedSlots | None = None
        is_large = values * agents > _MANY_STRATEGY_ENTRIES
        self._recount = interruptible(roster.recount, is_large)
        interruptible(roster.admit, is_large)(
            self.box, self.protocol, (present & design.built_in).nonzero()[0], branch(stream("join"), 0)
        )
        self._recount(self.box, self.present, False)
        if design.quota.pairs:
            strategies.counts["quota"] = design.quota.pairs
        strategies.counts["logging"] = strategies.log.enabled
        # A user's protocol counts as learning once it has declared a holding.
        strategies.counts["declared"] = design.learning is not None and len(design.own_protocols) < agents

    def start(self, engine: str, carrier: drivers.Carrier | None = None) -> None:
        design = self.design
        stage = drivers.Stage(
            self._env, self._log, self.contest, self.box, self.protocol, self.present, design.slots, carrier
        )
        if engine == "compiled" and not carrier:
            drivers.start_compiled(stage)
            return
        self._stepped = drivers.SteppedSlots(
            stage, engine == "simpy" and len(design.own_protocols) < design.agents, bool(design.own_protocols)
        )
        for agent in design.own_protocols:
            if self.present[agent]:
                self._start_generator(agent)

    def allow_stopping(self) -> None:
        """No scheduled change is to come."""
        self.contest.convergence.state["stops"] = bool(
            self.design.learning and self.design.learning.stop_when_converged
        )

    def land(self) -> int | None:
        """Finish a slot of real frames if it is over. Returns the end of one that is not."""
        if not self._stepped:
            return None
        self._stepped.land()
        return self._stepped.lands_ns

    def set_present(self, agent: int, present: bool) -> None:
        """An agent that leaves gives up all it holds, and one that joins starts afresh."""
        if present == self.present[agent]:
            return
        self.present[agent] = present
        board = self.contest.board
        board.air.modes[agent] = IDLE
        board.strategies.counts["time_ns"] = self._env.now_ns
        if not board.strategies.log.has_room(self.design.signal.values + self.design.agents):
            self._log.flush()
        self._joins[agent] = self._joins.get(agent, 0) + present
        if not present:
            roster.dismiss(self.box, agent)
            if self._stepped and agent in self._stepped.radios:
                self._stepped.radios[agent].retire()
        elif agent in self.design.own_protocols:
            self._start_generator(agent)
        else:
            key = branch(self._stream("join"), self._joins[agent])
            roster.admit(self.box, self.protocol, np.array([agent]), key)
        self._recount(self.box, self.present, True)

    def set_blocked(self, channel: int, cause: int) -> None:
        roster.block(self.box, channel, cause)
        self._recount(self.box, self.present, True)

    def _start_generator(self, agent: int) -> None:
        assert self._stepped
        key = branch(branch(self._stream("protocol"), agent), self._joins.get(agent, 0))
        radio = self._stepped.radios[agent] = SlotRadio(self._env, self.contest, self._log, agent, key)
        self._env.process(
            start_protocol(self.design.own_protocols[agent], radio), f"the protocol of agent {agent}"
        )
