"""A team that knows of each other only through frames that really arrived."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from netsim.access.packets.state import Gossip
from netsim.core.arrays import Floats, Ints
from netsim.core.events import Columns, EventLog
from netsim.scenario import Scenario, load_scenario
from netsim.scenario.usage import KeyUse
from netsim.simulation.base import UserCode
from netsim.simulation.packet_counts import expected_counts, projected_counts
from netsim.simulation.packets import PacketPlan, PacketSimulation
from netsim.simulation.team import TeamPlan, TeamSimulation


class TeamOnAirPlan(TeamPlan):
    def __init__(self, scenario: Scenario, code: UserCode, engine: str) -> None:
        super().__init__(scenario, code, engine)
        counted = load_scenario(scenario, {"agents.count": self.game.agent_count})
        self.network = PacketPlan(counted, code, engine)
        if self.network.engine == "simpy":
            self.engine = "simpy"
        self.event_kinds = [*self.event_kinds, *self.network.event_kinds]

    def new_simulation(self, replication: int, log: EventLog) -> "TeamOnAirSimulation":
        return TeamOnAirSimulation(self, replication, log)

    def declare_keys(self, use: KeyUse) -> None:
        super().declare_keys(use)
        self.network.declare_keys(use, is_placed_by_team=True)

    def expected_events(self) -> Mapping[str, float]:
        return {**super().expected_events(), **expected_counts(self.network, placed=False)}


class TeamOnAirSimulation(TeamSimulation):
    plan: TeamOnAirPlan

    def start_parts(self) -> None:
        team = self.team
        gossip = Gossip(team.actions, team.memory, team.heard_ns)
        self.network = PacketSimulation(
            self.plan.network, self.replication, self.log, self.env, team.positions_m, gossip
        )
        super().start_parts()

    @property
    def summary(self) -> dict[str, Any]:
        return super().summary | self.network.summary

    def withheld(self) -> dict[str, str]:
        return self.network.withheld()

    def series(self) -> Columns:
        rates = self.network.series()
        return {name: np.append(np.nan, values) for name, values in rates.items()} | super().series()

    def final_tables(self) -> Mapping[str, Columns]:
        own, network = super().final_tables(), self.network.final_tables()
        return {**network, **own, "agents": network["agents"] | own["agents"]}

    def link_chances(self, pairs: Ints) -> Floats:
        """The share of a link's two ends that hear the other now."""
        team, (one, other) = self.team, pairs.T
        ages_ns = self.now_ns - np.stack([team.heard_ns[one, other], team.heard_ns[other, one]])
        return np.asarray((ages_ns <= team.max_age_ns).mean(axis=0))

    def projected_events(self, counts: Mapping[str, int]) -> Mapping[str, float]:
        return projected_counts(self.plan.network, self.network.driver.net, counts, placed=False)

    def close(self) -> None:
        self.network.close()

    def switch_off(self, agent: int) -> None:
        super().switch_off(agent)
        self.network.switch_off(agent)

    def switch_on(self, agent: int) -> None:
        super().switch_on(agent)
        self.network.switch_on(agent)

    def jam(self, channel: int, primary_user: bool = False) -> None:
        self.network.jam(channel, primary_user)

    def clear(self, channel: int) -> None:
        self.network.clear(channel)
