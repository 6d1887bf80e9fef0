"""A team that learns a game."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from netsim.access.changes import in_order, late_agents
from netsim.channel.channel import as_point
from netsim.core.arrays import Floats, Ints
from netsim.core.clocks import start_clocks
from netsim.core.environment import NEVER_NS, NS_PER_S, to_ns
from netsim.core.errors import InputError, whole_below
from netsim.core.events import Columns, EventKind, EventLog
from netsim.core.jit import kernel
from netsim.core.numerics import probabilities
from netsim.games.base import GameRules, measure_potential
from netsim.games.connected_coverage import ConnectedCoverage, ConnectedCoverageModel
from netsim.learning import drivers
from netsim.learning.links import PacketLinks, log_odds_of_pairs
from netsim.learning.revision import Team
from netsim.learning.tally import new_tally, potential_series, summarize
from netsim.scenario import Scenario
from netsim.scenario.usage import KeyUse
from netsim.simulation import keys
from netsim.simulation.base import Plan, Simulation, UserCode
from netsim.simulation.changes import schedule_changes
from netsim.simulation.team_events import BASE_MOVE, revision_kind, state_columns, state_kind
from netsim.simulation.team_parts import TeamParts
from netsim.world.placement import check_free, nearest_pairs


class TeamPlan(Plan):
    kind = "team"

    def __init__(self, scenario: Scenario, code: UserCode, engine: str) -> None:
        super().__init__(scenario, code, engine)
        self.parts = TeamParts(scenario, self.floor_plan, code.game)
        self.game = self.parts.game
        self.settle_engine(None if self.game.compiles else "a netsim.Game")
        self.rates_hz = np.full(self.game.agent_count, scenario.agents.clock_rate_hz)
        self.cooling = self.parts.learning.cooling(self.duration_s)
        channels = scenario.spectrum.channels if scenario.spectrum else 1
        self.changes = in_order(scenario.changes or [], self.game.agent_count, channels)
        self.start_kind, self.change_kind = (
            state_kind(name, self.parts) for name in ("start", "intervention")
        )
        self.revision_kind = revision_kind(self.game)
        self.event_kinds = [self.start_kind, self.change_kind, self.revision_kind]
        if isinstance(self.game, ConnectedCoverageModel):
            self.event_kinds.insert(2, BASE_MOVE)

    def new_simulation(self, replication: int, log: EventLog) -> "TeamSimulation":
        return TeamSimulation(self, replication, log)

    def declare_keys(self, use: KeyUse) -> None:
        keys.use_team(use, self.parts, self.code.game is not None)
        keys.use_changes(use)

    def expected_events(self) -> Mapping[str, float]:
        return {"revision": float(self.rates_hz.sum()) * self.duration_s}


class TeamSimulation(Simulation):
    """A user's process can read `actions` and `positions_m`, move agents, and switch them off and on."""

    plan: TeamPlan

    def __init__(self, plan: TeamPlan, replication: int, log: EventLog) -> None:
        super().__init__(plan, replication, log)
        parts, game, count = plan.parts, plan.parts.game_in(replication), plan.game.agent_count
        self._base_has_moved = False
        actions = game.start_actions(self.stream("start"))
        weighs_all_actions = parts.learning.rule == "log_linear"
        self.team = team = Team(
            game=game.new_rules(),
            space=game.space,
            links=parts.links(replication),
            cooling=plan.cooling,
            balanced=parts.learning.trial == "balanced",
            weighs_all_actions=weighs_all_actions,
            key=self.stream("revision"),
            clocks=start_clocks(self.stream("clock"), plan.rates_hz),
            actions=actions,
            positions_m=parts.positions_m(replication, actions),
            on=np.ones(count, np.bool_),
            remembers=parts.remembers,
            memory=np.tile(actions.astype(np.int32), (count * (parts.remembers or parts.hears_packets), 1)),
            heard_ns=np.full((count * parts.hears_packets, count), -NEVER_NS),
            max_age_ns=to_ns(parts.link_model.max_age_s) if isinstance(parts.link_model, PacketLinks) else 0,
            tally=new_tally(plan.warmup_ns, game.least_maximum, plan.series_times_ns),
            revisions=log.buffer(plan.revision_kind),
            relevant=np.zeros(count, np.int64),
            known=np.zeros(count, np.int64),
            believed=np.zeros(count, np.int64),
            weights=np.zeros(game.space.counts.max() if weighs_all_actions else 0),
        )
        everyone = np.arange(count)
        self.plan.game.entry(_place)(team.game, everyone, actions)
        self._record(plan.start_kind, everyone)
        self.start_parts()

    def start_parts(self) -> None:
        plan = self.plan
        if plan.engine == "compiled":
            drivers.start_compiled(self.env, self.team, self.log, self.end_ns)
        else:
            drivers.start_simpy(self.env, self.team, self.log, self.end_ns, plan.game.compiles)
        for agent in late_agents(plan.changes):
            self.switch_off(agent)
        schedule_changes(self, plan.changes)

    @property
    def summary(self) -> dict[str, Any]:
        summary = summarize(self.team.tally, self.now_ns)
        if self._base_has_moved and "maximizer_fraction" in summary:
            summary["maximizer_fraction"] = None  # the maximum moved with it
        return summary

    @property
    def actions(self) -> list[Any]:
        """Each agent's action: its name, or on a grid its position."""
        return [self.plan.game.action_label(*pair) for pair in enumerate(self.team.actions.tolist())]

    @property
    def positions_m(self) -> Floats:
        """(agents, 2)"""
        if not self.plan.parts.is_placed:
            raise InputError("neither this game nor its links have positions")
        return self.team.positions_m[:, :2].copy()

    @property
    def potential(self) -> float | None:
        potential = float(self.team.tally.totals["potential"][0])
        return None if math.isnan(potential) else potential

    def set_action(self, agent: int, action: Any) -> None:
        """Give an agent an action, reachable or not: its name, or on a grid a position."""
        self._check_agent(agent)
        self._change(agent, self.plan.game.action_number(agent, action), self.team.on[agent])

    def move(self, agent: int, position_m: ArrayLike) -> None:
        """Carry an agent to a position. With a clock rate of 0 it stays there, like a base station."""
        self._check_agent(agent)
        if self.plan.game.has_positions:
            return self.set_action(agent, position_m)
        target_m = as_point(position_m, "position")[None]
        if self.plan.floor_plan:
            check_free(self.plan.floor_plan, target_m, "position")
        self.team.positions_m[agent, : np.size(position_m)] = position_m
        return self._record(self.plan.change_kind, np.array([agent]))

    def move_base(self, position_m: ArrayLike) -> None:
        """Carry the base station of `connected_coverage` somewhere. Without a height, it keeps its own."""
        game = self.team.game
        if not isinstance(game, ConnectedCoverage):
            raise InputError('this game has no base station; game.model = "connected_coverage" has one')
        self.allow_change()
        as_point(position_m, "position")
        game.base_m[0, : np.size(position_m)] = position_m
        game.chances[:] = math.nan
        self._base_has_moved = True
        x_m, y_m, z_m = game.base_m[0]
        state = {"x_m": x_m, "y_m": y_m, "z_m": z_m, "potential": self._measure()}
        self.log.add(BASE_MOVE, 1, time_ns=self.now_ns, agent=-1, **state)

    def switch_off(self, agent: int) -> None:
        """The agent stops revising and is no longer heard. On a grid it covers nothing."""
        self._check_agent(agent)
        if (mend := self.plan.game.needs_full_hearing) and not self.plan.parts.remembers:
            raise InputError(f"switching an agent off needs utilities for unheard agents; {mend}")
        self._change(agent, self.team.actions[agent], False)

    def switch_on(self, agent: int) -> None:
        self._check_agent(agent)
        self._change(agent, self.team.actions[agent], True)

    def jam(self, channel: int, primary_user: bool = False) -> None:
        raise InputError('only a team with links.model = "packets" has channels to jam')

    def clear(self, channel: int) -> None:
        self.jam(channel)

    def series(self) -> Columns:
        times_ns, potentials = potential_series(self.team.tally, self.now_ns)
        return {"time_s": times_ns / NS_PER_S, "potential": potentials}

    def final_tables(self) -> Mapping[str, Columns]:
        plan, team = self.plan, self.team
        agents = {"agent": np.arange(len(team.on), dtype=np.int32), "action": team.actions.astype(np.int32)}
        tables = {
            "agents": state_columns(plan.parts, agents | self._state(slice(None))),
        }
        if plan.parts.is_placed:
            pairs = nearest_pairs(team.positions_m)
            pairs = pairs[team.on[pairs].all(axis=1)]
            chances = self.link_chances(pairs.astype(np.int64))
            tables["links"] = {"agent": pairs[:, 0], "other": pairs[:, 1], "probability": chances}
        return tables | plan.game.final_tables(team.game, team.actions)

    def link_chances(self, pairs: Ints) -> Floats:
        team = self.team
        temperature = team.cooling.temperature_at(self.now_ns)
        return probabilities(log_odds_of_pairs(team.links, team.positions_m, pairs, temperature))

    def _check_agent(self, agent: int) -> None:
        whole_below(agent, len(self.team.on), "agent")
        self.allow_change()

    def _change(self, agent: int, action: int, on: bool) -> None:
        team, agents = self.team, np.array([agent])
        if team.on[agent]:
            self.plan.game.entry(_lift)(team.game, agent, team.actions[agent])
        team.actions[agent], team.on[agent] = action, on
        if self.plan.game.has_positions:
            team.positions_m[agent] = self.plan.game.positions_m(agent, action)
        if on:
            self.plan.game.entry(_place)(team.game, agents, team.actions)
        self._record(self.plan.change_kind, agents)

    def _measure(self) -> float:
        """The potential, after a change from outside."""
        potential = self.plan.game.entry(measure_potential)(self.team.game, self.team.actions)
        self.team.tally.set_potential(self.now_ns, potential)
        return potential

    def _record(self, kind: EventKind, agents: Ints) -> None:
        potential = self._measure()
        if self.log.wants(kind):
            state = self._state(agents) | {"new_action": self.team.actions[agents], "potential": potential}
            self.log.add(kind, len(agents), time_ns=self.now_ns, agent=agents, **state)

    def _state(self, agents: Any) -> Columns:
        x_m, y_m, _ = self.team.positions_m[agents].T.copy()
        return {"x_m": x_m, "y_m": y_m, "on": self.team.on[agents].copy()}


@kernel
def _place(game: GameRules, agents: Ints, actions: Ints) -> None:
    for agent in agents:
        game.place(agent, actions[agent])


@kernel
def _lift(game: GameRules, agent: int, action: int) -> None:
    game.lift(agent, action)
