"""Agents that always have something to send contend for channels, slot by slot."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from netsim.access.custom import UserProtocol
from netsim.access.slotted import figures
from netsim.access.slotted.base import SlottedAccess
from netsim.access.slotted.play import MONITORING, STRATEGY, SlotDesign, SlotPlay
from netsim.core.environment import to_ns
from netsim.core.errors import InputError, required
from netsim.core.events import Columns, EventLog
from netsim.scenario import Scenario
from netsim.scenario.usage import KeyUse
from netsim.simulation import keys
from netsim.simulation.base import UserCode
from netsim.simulation.shared_spectrum import CHANGE, SpectrumPlan, SpectrumSimulation
from netsim.simulation.unplayed import withheld_payoffs
from netsim.spectrum.slot_links import NO_LINKS, slot_links


def slot_design(plan: SpectrumPlan, slot_ns: int, contenders: int) -> SlotDesign:
    assert isinstance(plan.access, SlottedAccess)
    scenario, own = plan.scenario, _own_protocols(plan)
    plan.settle_engine("a protocol of your own" if own else None)
    sizes = plan.agent_count, contenders, plan.spectrum.channels
    timing = slot_ns, plan.end_ns, plan.warmup_ns
    return SlotDesign(
        plan.access, *sizes, *timing, plan.ideal, own, scenario.payoff, scenario.cheats, scenario.enforcement
    )


def _own_protocols(plan: SpectrumPlan) -> dict[int, UserProtocol]:
    """By agent, for those that a user's generator plays."""
    cheats, own = plan.scenario.cheats, {}
    if cheats:
        cheats.check_count(plan.agent_count)
        if cheats.greedy and plan.own_protocol:
            raise InputError(
                'cheats.strategy: "greedy" needs a built-in protocol; use "python", with a generator for the cheats'
            )
        if cheats.strategy == "python":
            passed = cheats.source.load() if cheats.source else plan.code.protocol
            own = dict.fromkeys(
                range(cheats.count), required(passed, "cheats.source", "name it, or pass protocol=")
            )
    return dict.fromkeys(range(plan.agent_count), plan.own_protocol) | own if plan.own_protocol else own


class SlottedPlan(SpectrumPlan):
    kind = "slotted"

    def __init__(self, scenario: Scenario, code: UserCode, engine: str) -> None:
        cheats = scenario.cheats
        for_cheats = cheats and cheats.strategy == "python" and not cheats.source
        super().__init__(scenario, replace(code, protocol=None) if for_cheats else code, engine)
        self._replaces_protocol, self.code = self.code.protocol is not None, code
        if self.spectrum.reception == "oqpsk":
            raise InputError('spectrum.reception: "oqpsk" needs frames; add [traffic], or use "sinr"')
        slot_s = required(
            self.spectrum.slot_s, "spectrum.slot_s", "a slotted protocol needs the length of a slot"
        )
        self.design = slot_design(self, to_ns(slot_s), self.agent_count)
        self.event_kinds = [CHANGE, self.design.transmission_kind, MONITORING, STRATEGY]

    def new_simulation(self, replication: int, log: EventLog) -> "SlottedSimulation":
        return SlottedSimulation(self, replication, log)

    def declare_keys(self, use: KeyUse) -> None:
        keys.use_spectrum(use, self.access, self._replaces_protocol, bool(self.design.own_protocols))
        keys.use_slots(use, self.design, over_frames=False)
        keys.use_changes(use)

    def expected_events(self) -> Mapping[str, float]:
        design = self.design
        if design.learning and design.learning.stop_when_converged:
            return {}
        share = float(self.steady.mean())
        sent = design.access.least_load(design.sizes)
        watching = design.agents - sent if self.access.protocol == "anti_coordination" else 0
        return {"transmission": sent * share * design.slots, "monitor": watching * share * design.slots}


class SlottedSimulation(SpectrumSimulation):
    plan: SlottedPlan

    def __init__(self, plan: SlottedPlan, replication: int, log: EventLog) -> None:
        super().__init__(plan, replication, log)
        links = NO_LINKS
        if not plan.ideal:
            world, positions_m = plan.world(replication), plan.positions_m(replication)
            radio, height_m = plan.scenario.radio, plan.scenario.agents.height_m
            links = slot_links(plan.spectrum, radio, world, positions_m, height_m, self.stream("receiver"))
        compiled = plan.engine == "compiled"
        self.play = SlotPlay(plan.design, self.env, log, self.stream, plan.present, links, may_skip=compiled)
        self.play.start(plan.engine)
        self.schedule_changes()

    @property
    def summary(self) -> dict[str, Any]:
        summary = figures.summary(self.play)
        return summary | dict.fromkeys(withheld_payoffs(summary))

    def withheld(self) -> dict[str, str]:
        return withheld_payoffs(figures.summary(self.play)) if self.plan.design.payoff else {}

    def series(self) -> Columns:
        return figures.series(self.play)

    def final_tables(self) -> Mapping[str, Columns]:
        tables, links = figures.tables(self.play), self.play.contest.links
        if not self.plan.ideal:
            count = self.plan.agent_count
            receivers = [links.receiver_row(agent) for agent in range(count)]
            for prefix, positions_m in (
                ("", links.positions_m[:count]),
                ("receiver_", links.positions_m[receivers]),
            ):
                tables["agents"] |= {f"{prefix}x_m": positions_m[:, 0], f"{prefix}y_m": positions_m[:, 1]}
        return tables

    def set_present(self, agent: int, present: bool) -> None:
        self.play.set_present(agent, present)

    def set_blocked(self, channel: int, cause: int) -> None:
        self.play.set_blocked(channel, cause)

    def changes_are_over(self) -> None:
        self.play.allow_stopping()
