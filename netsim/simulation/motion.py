"""Agents that move and do nothing else, while their links are watched."""

import math
import warnings
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from netsim.channel import survey
from netsim.channel.spells import new_spells, summarize_spells
from netsim.channel.survey import BASE, Survey, close_step, sample_links
from netsim.core.arrays import Floats, Int32s, Ints
from netsim.core.environment import FIRST_AGENT, NEVER_NS, NS_PER_S, Process, to_ns
from netsim.core.errors import InputError, ModelWarning, required
from netsim.core.events import BUFFER_ROWS, Columns, EventKind, EventLog
from netsim.core.jit import Box, bind, boxed, kernel
from netsim.scenario import Scenario
from netsim.simulation.base import Plan, Simulation, UserCode
from netsim.simulation.fades import fade_process_of
from netsim.world.placement import with_heights
from netsim.world.tracks import mean_speed_m_per_s, positions_at

MAX_PAIRED_AGENTS = 3000
_MOST_WAVES_PER_STEP = 0.2
_DRAWN_AGENTS, _DRAWN_KNOTS = 100, 2000


class MotionPlan(Plan):
    kind = "motion"

    def __init__(self, scenario: Scenario, code: UserCode, engine: str) -> None:
        super().__init__(scenario, code, engine)
        self.settle_engine(None)
        self.settings = settings = required(scenario.motion, "motion", "add a [motion]")
        required(scenario.channel, "channel", "a run of [motion] watches links, so add a [channel]")
        if scenario.links and scenario.links.model != "channel":
            raise InputError(
                "links.model: a run of [motion] takes its links from the [channel]; remove [links]"
            )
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
        self._check_step()
        self.event_kinds = [
            EventKind("position", survey.POSITION_ROW),
            EventKind("link", survey.LINK_ROW),
            EventKind("link_up", survey.CHANGE_ROW),
            EventKind("link_down", survey.CHANGE_ROW),
            EventKind("connectivity", survey.GRAPH_ROW, expand=partial(_graph_columns, self.has_base)),
        ]

    def new_simulation(self, replication: int, log: EventLog) -> "MotionSimulation":
        return MotionSimulation(self, replication, log)

    def expected_events(self) -> Mapping[str, float]:
        steps = self.steps_before(self.end_ns)
        return {
            "position": steps * self.motion.agent_count,
            "link": steps * len(self.others),
            "connectivity": steps,
        }

    def steps_before(self, time_ns: int) -> int:
        return -(-time_ns // self.step_ns)

    def _check_step(self) -> None:
        fades = fade_process_of(self.scenario, 0)
        doppler_hz = fades.doppler_hz
        if fades.waves_per_m:
            doppler_hz += fades.waves_per_m * mean_speed_m_per_s(self.motion.tracks(0))
        if doppler_hz * self.settings.step_s > _MOST_WAVES_PER_STEP:
            text = (
                "fades come and go between samples, so outages will seem fewer and longer than they are; "
                f"lower motion.step_s to about {0.05 / doppler_hz:.1g}"
            )
            warnings.warn(text, ModelWarning, stacklevel=2)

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
        bursts = (count, links, links, links, 1)
        positions, samples, ups, downs, graphs = map(log.buffer, plan.event_kinds, bursts)
        self._steps_per_flush = max(BUFFER_ROWS // max(links, count), 1)
        x_m, y_m, z_m = with_heights([plan.settings.base_m or [0, 0]], plan.scenario.agents.height_m)[
            0
        ].tolist()
        self.survey = Survey(
            tracks=plan.motion.tracks(self.stream("motion")),
            channel=required(plan.propagation(replication), "channel", "add a [channel]"),
            fades=fade_process_of(plan.scenario, replication),
            base_m=(x_m, y_m, z_m),
            step_ns=plan.step_ns,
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
        if plan.engine == "compiled":
            self.env.process(self._drive())
        else:
            self._start_agents()

    @property
    def summary(self) -> dict[str, Any]:
        links, step_ns = self.survey.links, self.plan.step_ns
        steps, connected, _, _, connectivity_sum = self.survey.totals.item()
        counted = max(steps - links.first_counted, 0)
        summary = {"link_samples": counted * len(links.up)} | summarize_spells(
            links, "link", self.now_ns, step_ns
        )
        if self.plan.has_base:
            summary |= summarize_spells(self.survey.reach, "base", self.now_ns, step_ns)
        return summary | {
            "connected_fraction": connected / counted if counted else None,
            "mean_algebraic_connectivity": connectivity_sum / counted if counted else None,
        }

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
        links, reach = self.survey.links.histogram, self.survey.reach.histogram
        bins = np.flatnonzero(links + reach).max(initial=-1) + 1
        least_s = 2.0 ** np.arange(bins) * self.plan.step_ns / NS_PER_S
        outages = {"least_s": least_s, "below_s": 2 * least_s, "link_outages": links[:bins].copy()}
        return {
            "agents": {"agent": np.arange(len(x_m), dtype=np.int32), "x_m": x_m, "y_m": y_m, "z_m": z_m},
            "outages": outages | ({"base_outages": reach[:bins].copy()} if self.plan.has_base else {}),
            "tracks": self._drawn_tracks(),
        }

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
        plan, box, step = self.plan, boxed(self.survey), 0
        while step < plan.steps_before(self.end_ns):
            yield self.env.at(step * plan.step_ns, FIRST_AGENT)
            self.log.flush()
            due = plan.steps_before(min(self.env.next_event_ns(), self.end_ns))
            stop = min(max(due, step + 1), step + self._steps_per_flush)
            _run_steps(box, step, stop)
            step = stop

    def _start_agents(self) -> None:
        """Each agent is a process, and one more closes each step after them all."""
        plan, count = self.plan, self.plan.motion.agent_count
        act = bind(_boxed_turn, self.survey, 0, 0)

        def live(agent: int) -> Process:
            for step in range(plan.steps_before(self.end_ns)):
                yield self.env.at(step * plan.step_ns, FIRST_AGENT + agent)
                if not agent and not step % self._steps_per_flush:
                    self.log.flush()
                act(agent, step)

        for agent in range(count + 1):
            self.env.process(live(agent))


@kernel
def _boxed_turn(box: Box[Survey], agent: int, step: int) -> None:
    state = box.value
    if agent < len(state.first_link) - 1:
        sample_links(state, agent, step)
    else:
        close_step(state, step)


@kernel
def _run_steps(box: Box[Survey], first: int, stop: int) -> None:
    state = box.value
    for step in range(first, stop):
        for agent in range(len(state.first_link) - 1):
            sample_links(state, agent, step)
        close_step(state, step)
