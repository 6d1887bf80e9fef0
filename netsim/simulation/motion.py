"""Agents that move and do nothing else, while their links are watched."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from netsim.channel import survey
from netsim.channel.graph import laplacian_of, large_algebraic_connectivity
from netsim.channel.outages import Figures, missed_outages_doubt, outage_figures, share_doubt
from netsim.channel.spells import new_spells
from netsim.channel.survey import BASE, Survey
from netsim.core.arrays import Floats, Int32s, Ints
from netsim.core.batches import Batches
from netsim.core.environment import FIRST_AGENT, NEVER_NS, NS_PER_S, Process, to_ns
from netsim.core.errors import InputError, required
from netsim.core.events import Columns, EventKind, EventLog
from netsim.core.jit import bind
from netsim.core.numerics import ratio
from netsim.scenario import Scenario
from netsim.scenario.usage import KeyUse
from netsim.simulation import keys
from netsim.simulation.base import Plan, Simulation, UserCode
from netsim.simulation.fades import fade_process_of, fresh_fades_doubt
from netsim.world.placement import with_heights
from netsim.world.tracks import positions_at

MAX_PAIRED_AGENTS = 3000
_DRAWN_AGENTS, _DRAWN_KNOTS = 100, 2000


class MotionPlan(Plan):
    kind = "motion"

    def __init__(self, scenario: Scenario, code: UserCode, engine: str) -> None:
        super().__init__(scenario, code, engine)
        self.settle_engine(None)
        self.settings = settings = required(scenario.motion, "motion", "add a [motion]")
        required(scenario.channel, "channel", "a run of [motion] watches links, so add a [channel]")
        self.has_base = settings.base_m is not None
        if settings.pairs == "base":
            required(settings.base_m, "motion.base_m", 'pairs = "base" needs a base')
        self._check_pairs(scenario.agents.resolve_count(default=1))
        self.motion = settings.build(scenario.agents, self.floor_plan, self.duration_s)
        self._check_pairs(count := self.motion.agent_count)
        if count == 1 and not self.has_base:
            raise InputError(
                "motion.base_m: missing; one agent alone has no link, so say where a base stands"
            )
        self.first_link, self.others = _list_links(count, settings.pairs == "all", self.has_base)
        self.step_ns = to_ns(settings.step_s)
        presence_s = self.motion.presence_s
        if presence_s is None:
            presence_s = np.tile([0, np.inf], (count, 1))
        presence_ns = np.rint(np.minimum(presence_s * NS_PER_S, NEVER_NS)).astype(np.int64)
        self.presence_steps = np.minimum(-(-presence_ns // self.step_ns), self.steps_before(self.end_ns))
        fade_process_of(scenario, 0, can_follow_route=False)  # refuses along_route without a carrier
        self.event_kinds = [
            EventKind("position", survey.POSITION_ROW),
            EventKind("link", survey.LINK_ROW),
            EventKind("link_up", survey.CHANGE_ROW),
            EventKind("link_down", survey.CHANGE_ROW),
            EventKind("connectivity", survey.GRAPH_ROW, expand=partial(_graph_columns, self.has_base)),
        ]

    def new_simulation(self, replication: int, log: EventLog) -> "MotionSimulation":
        return MotionSimulation(self, replication, log)

    def declare_keys(self, use: KeyUse) -> None:
        keys.use_channel(use, fades_last=True)
        keys.use_places(use)
        keys.use_motion(use, watches_links=True)

    def expected_events(self) -> Mapping[str, float]:
        comings, goings = np.sort(self.presence_steps, axis=0).T
        edges = np.unique(self.presence_steps)
        agents = np.searchsorted(comings, edges[:-1], "right") - np.searchsorted(goings, edges[:-1], "right")
        links = agents * ((agents - 1) / 2 * (self.settings.pairs == "all") + self.has_base)
        steps = np.diff(edges).astype(float)
        return {
            "position": steps @ agents,
            "link": steps @ links,
            "connectivity": self.steps_before(self.end_ns),
        }

    def steps_before(self, time_ns: int) -> int:
        return -(-time_ns // self.step_ns)

    def _check_pairs(self, count: int) -> None:
        if self.settings.pairs == "all" and count > MAX_PAIRED_AGENTS:
            raise InputError(
                f"motion.pairs: links between all pairs take at most {MAX_PAIRED_AGENTS:,} agents, "
                f'not {count:,}; use fewer, or "base"'
            )


def _graph_columns(has_base: bool, columns: Columns) -> Columns:
    return {name: values for name, values in columns.items() if has_base or name != "reaching_base"}


def _list_links(count: int, all_pairs: bool, has_base: bool) -> tuple[Ints, Int32s]:
    """Each agent's first link, and each link's other end: the later agents, then the base."""
    if not all_pairs:
        return np.arange(count + 1), np.full(count, BASE, np.int32)
    agents, others = np.triu_indices(count + has_base, 1)
    return np.searchsorted(agents, np.arange(count + 1)), np.where(others == count, BASE, others).astype(
        np.int32
    )


class MotionSimulation(Simulation):
    """A user's process can read `positions_m` and `links_up`."""

    plan: MotionPlan

    def __init__(self, plan: MotionPlan, replication: int, log: EventLog) -> None:
        super().__init__(plan, replication, log)
        count, links = plan.motion.agent_count, len(plan.others)
        first_counted = plan.steps_before(plan.warmup_ns)
        burst = int(np.diff(plan.first_link).max())
        positions, samples, ups, downs, graphs = (log.buffer(kind, burst) for kind in plan.event_kinds)
        tracks = plan.motion.tracks(self.stream("motion"))
        # With no route or no wavelength, fresh fades still give the right shares of time.
        anything_moves = tracks.top_speed_m_per_s > 0
        can_follow_route = anything_moves and plan.scenario.radio.frequency_hz is not None
        fades = fade_process_of(plan.scenario, replication, can_follow_route)
        self._fresh_fades_doubt = fresh_fades_doubt(plan.scenario, fades, anything_moves)
        x_m, y_m, z_m = with_heights([plan.settings.base_m or [0, 0]], plan.scenario.agents.height_m)[
            0
        ].tolist()
        self.survey = Survey(
            tracks=tracks,
            channel=required(plan.propagation(replication), "channel", "add a [channel]"),
            fades=fades,
            base_m=(x_m, y_m, z_m),
            step_ns=plan.step_ns,
            presence=plan.presence_steps,
            present=np.arange(count + plan.has_base) == count,
            first_link=plan.first_link,
            others=plan.others,
            links=new_spells(links, first_counted),
            reach=new_spells(count * plan.has_base, first_counted),
            totals=np.zeros(1, survey.TOTALS),
            graph=np.zeros(1, survey.GRAPH_ROW),
            series=np.zeros(len(plan.series_times_ns), survey.GRAPH_ROW),
            series_steps=np.append(plan.series_times_ns // plan.step_ns, NEVER_NS),
            positions=positions,
            samples=samples,
            ups=ups,
            downs=downs,
            graphs=graphs,
            roots=np.zeros(count + plan.has_base, np.int64),
        )
        self.survey.totals["changed"] = True
        self._compiled_turns = bind(survey.take_turns, self.survey, 0, 0)
        if plan.engine == "compiled":
            self.env.process(self._drive())
        else:
            self._start_agents()

    @property
    def summary(self) -> dict[str, Any]:
        values, doubts = self._figures()
        return values | dict.fromkeys(doubts)

    def withheld(self) -> dict[str, str]:
        return self._figures().doubts

    def _figures(self) -> Figures:
        links, totals, step_s = self.survey.links, self.survey.totals[0], self.plan.step_ns / NS_PER_S
        unresolved = self._fresh_fades_doubt or missed_outages_doubt(links, step_s, totals["missed_fades"])
        parts = [outage_figures(links, "link", step_s, unresolved)]
        if self.plan.has_base:
            unresolved = unresolved or missed_outages_doubt(self.survey.reach, step_s)
            parts.append(outage_figures(self.survey.reach, "base", step_s, unresolved))
        of_graph = {
            "connected_fraction": ratio(totals["connected"], totals["graphs"]),
            "mean_algebraic_connectivity": ratio(totals["connectivity_sum"], totals["graphs"]),
        }
        doubt = share_doubt(totals["connected_changes"], totals["graphs"], step_s)
        parts.append(Figures(of_graph, dict.fromkeys(of_graph, doubt) if doubt else {}))
        values = {key: value for part in parts for key, value in part.values.items()}
        doubts = {key: doubt for part in parts for key, doubt in part.doubts.items()}
        samples = int(links.totals["samples"][0])
        if not samples and self.plan.motion.presence_s is not None:
            why = "No two ends of a link were there at one sample; add motion.base_m, or move motion.start_s."
            doubts = dict.fromkeys(values, why)
        return Figures({"link_samples": samples} | values, doubts)

    @property
    def positions_m(self) -> Floats:
        """(agents, 2), at this instant."""
        return positions_at(self.survey.tracks, self.now_ns)[:, :2]

    @property
    def links_up(self) -> Ints:
        """(links, 2): the ends of those that were up at the last step. The base is −1."""
        agents = np.repeat(np.arange(self.plan.motion.agent_count), np.diff(self.plan.first_link))
        return np.column_stack([agents, self.plan.others])[self.survey.links.up]

    def series(self) -> Columns:
        times_ns = self.plan.series_times_ns[self.plan.series_times_ns <= self.now_ns]
        rows = self.survey.series[: len(times_ns) if self.survey.totals["steps"][0] else 0].copy()
        rows[self.survey.totals["samples"][0] :] = self.survey.graph[0]
        figures = {name: rows[name].copy() for name in (survey.GRAPH_ROW.names or ())[2:]}
        return _graph_columns(self.plan.has_base, {"time_s": times_ns[: len(rows)] / NS_PER_S} | figures)

    def final_tables(self) -> Mapping[str, Columns]:
        x_m, y_m, z_m = positions_at(self.survey.tracks, self.now_ns).T.copy()
        return {
            "agents": {"agent": np.arange(len(x_m), dtype=np.int32), "x_m": x_m, "y_m": y_m, "z_m": z_m},
            "outages": self._outage_histogram(),
            "tracks": self._drawn_tracks(),
        }

    def _outage_histogram(self) -> Columns:
        """Outages whose mean is withheld have no column."""
        doubts, counts = self.withheld(), {}
        for name, spells in (("link", self.survey.links), ("base", self.survey.reach)):
            if len(spells.up) and f"mean_{name}_outage_s" not in doubts:
                counts[f"{name}_outages"] = spells.histogram
        bins = np.flatnonzero(sum(counts.values())).max(initial=-1) + 1
        least_s = 2.0 ** np.arange(bins) * self.plan.step_ns / NS_PER_S
        edges_s = {"least_s": least_s, "below_s": 2 * least_s}
        return edges_s | {name: own[:bins].copy() for name, own in counts.items()}

    def _drawn_tracks(self) -> Columns:
        """Enough for a picture, also without a log."""
        tracks, rows = self.survey.tracks, []
        for agent in range(min(len(tracks.cursors), _DRAWN_AGENTS)):
            knots = np.arange(tracks.starts[agent], tracks.starts[agent + 1])
            knots = knots[(tracks.times_ns[knots] > 0) & (tracks.times_ns[knots] < self.now_ns)]
            knots = knots[:: max(math.ceil(len(knots) / _DRAWN_KNOTS), 1)]
            times_s = np.concatenate([[0], tracks.times_ns[knots], [self.now_ns]]) / NS_PER_S
            ends_m = tracks.position_at(agent, 0), tracks.position_at(agent, self.now_ns)
            points_m = np.vstack([ends_m[0], tracks.points_m[knots], ends_m[1]])
            rows.append(np.column_stack([times_s, np.full(len(times_s), agent), points_m[:, :2]]))
        times_s, agents, x_m, y_m = np.vstack(rows).T.copy()
        return {"time_s": times_s, "agent": agents.astype(np.int32), "x_m": x_m, "y_m": y_m}

    def _drive(self) -> Process:
        """One process runs every step that is due before the next outside event."""
        plan, batches, step = self.plan, Batches(), 0
        while step < plan.steps_before(self.end_ns):
            yield self.env.at(step * plan.step_ns, FIRST_AGENT)
            step = max(plan.steps_before(min(self.env.next_event_ns(), self.end_ns)), step + 1)
            batches.run(partial(self._take_turns, step))

    def _start_agents(self) -> None:
        """Each agent is a process, and one more closes each step after them all."""
        plan = self.plan

        def live(agent: int) -> Process:
            for step in range(plan.steps_before(self.end_ns)):
                yield self.env.at(step * plan.step_ns, FIRST_AGENT + agent)
                self._take_turns(step + 1, 1)

        for agent in range(plan.motion.agent_count + 1):
            self.env.process(live(agent))

    def _take_turns(self, stop_step: int, most_work: int) -> bool:
        """Returns whether more are due before `stop_step`."""
        state = self.survey
        while True:
            outcome = self._compiled_turns(stop_step, most_work)
            if outcome == survey.LOG_IS_FULL:
                self.log.flush()
            elif outcome == survey.GRAPH_IS_LARGE:
                laplacian = laplacian_of(state.first_link, state.others, state.links.up, state.present)
                state.graph["algebraic_connectivity"] = large_algebraic_connectivity(laplacian)
            else:
                return outcome == survey.PAUSED
