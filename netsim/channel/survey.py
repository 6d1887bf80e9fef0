"""The links of moving agents, sampled at even steps, and the graph that they form."""

import math
from typing import NamedTuple

import numpy as np

from netsim.channel.fading.clarke import FadeProcess
from netsim.channel.graph import MOST_COMPILED_NODES, join_components, laplacian_of
from netsim.channel.link_function import squared_distance_m2
from netsim.channel.propagation import Propagation
from netsim.channel.spells import FIRST_SAMPLE, Spells
from netsim.core.arrays import Bools, Int32s, Ints, Point, Records
from netsim.core.environment import NS_PER_S
from netsim.core.events import Buffer, event_row
from netsim.core.jit import Box, kernel, rule
from netsim.core.numerics import logistic, set_leader
from netsim.world.tracks import Tracks

BASE = -1  # the base's number, in tables too; as an index it is the last node
POSITION_ROW = event_row(x_m="f8", y_m="f8", z_m="f8")
LINK_ROW = event_row(
    other="i4", distance_m="f8", mean_power_dbm="f8", power_dbm="f8", probability="f8", up="?"
)
CHANGE_ROW = event_row(other="i4", after_s="f8")
GRAPH_ROW = event_row(links_up="i4", components="i4", reaching_base="i4", algebraic_connectivity="f8")
TOTALS = np.dtype(
    [
        ("steps", "i8"),
        ("turn", "i8"),  # in the present step: each agent has one, and the last closes it
        ("samples", "i8"),  # of the series
        ("changed", "?"),  # a link or a node, since the graph was last worked out
        ("was_connected", "?"),
        ("graphs", "i8"),  # counted steps with two nodes or more
        ("connected", "i8"),
        ("connected_changes", "i8"),
        ("connectivity_sum", "f8"),
        ("missed_fades", "f8"),  # expected, between samples
    ],
    align=True,
)
# Why `take_turns` returned.
FINISHED, PAUSED, LOG_IS_FULL, GRAPH_IS_LARGE = range(4)
_STEPS_PER_FADE_CHECK = 16


class Survey(NamedTuple):
    """Everything that a step reads and changes."""

    tracks: Tracks
    channel: Propagation
    fades: FadeProcess
    base_m: Point
    step_ns: int
    presence: Ints  # (agents, 2): the first step at which each is there, and the first at which it is gone
    present: Bools  # by node, at its last turn
    first_link: Ints  # an agent samples the links first_link[agent]:first_link[agent + 1]
    others: Int32s  # by link
    links: Spells
    reach: Spells  # by agent; empty without a base
    totals: Records  # one record
    graph: Records  # one record: as the last step left it
    series: Records
    series_steps: Ints  # ends with a step that never comes
    positions: Buffer
    samples: Buffer
    ups: Buffer
    downs: Buffer
    graphs: Buffer
    roots: Ints  # scratch, by node


@kernel
def take_turns(box: Box[Survey], stop_step: int, most_work: int) -> int:
    """Go on toward `stop_step`, and pause once this many turns and link samples are taken.

    After GRAPH_IS_LARGE, the caller fills in the graph's algebraic connectivity.
    """
    survey = box.value
    totals, graph = survey.totals[0], survey.graph[0]
    while totals["steps"] < stop_step:
        step, agent = totals["steps"], totals["turn"]
        if most_work <= 0:
            return PAUSED
        if agent < len(survey.presence):
            if not _log_has_room(survey, survey.first_link[agent + 1] - survey.first_link[agent]):
                return LOG_IS_FULL
            most_work -= 1 + _sample_links(survey, agent, step)
            totals["turn"] += 1
            continue
        nodes = _update_graph(survey) if totals["changed"] else 0
        if nodes:
            if nodes > MOST_COMPILED_NODES:
                return GRAPH_IS_LARGE
            laplacian = laplacian_of(survey.first_link, survey.others, survey.links.up, survey.present)
            graph["algebraic_connectivity"] = np.linalg.eigvalsh(laplacian)[1]
        _close_step(survey, step)
        most_work -= 1
    return FINISHED


@rule
def _log_has_room(survey: Survey, links: int) -> bool:
    for_links = survey.samples.has_room(links) and survey.ups.has_room(links) and survey.downs.has_room(links)
    return for_links and survey.positions.has_room(1) and survey.graphs.has_room(1)


@rule
def _is_there(survey: Survey, agent: int, step: int) -> bool:
    return bool(agent == BASE or survey.presence[agent, 0] <= step < survey.presence[agent, 1])


@rule
def _sample_links(survey: Survey, agent: int, step: int) -> int:
    """The agent's links to the base and to the agents after it. Returns how many it sampled."""
    now_ns, channel, is_there = step * survey.step_ns, survey.channel, _is_there(survey, agent, step)
    if is_there != survey.present[agent]:
        survey.present[agent], survey.totals[0]["changed"] = is_there, True
    elif not is_there:
        return 0
    a, sampled = survey.tracks.position_at(agent, now_ns), 0
    if survey.positions.enabled and is_there:
        row = survey.positions.rows[survey.positions.claim()]
        row["time_ns"], row["agent"], row["x_m"], row["y_m"], row["z_m"] = now_ns, agent, a[0], a[1], a[2]
    counted_steps = step - survey.links.first_counted
    checks_fades = channel.fading.present and counted_steps >= 0 and not counted_steps % _STEPS_PER_FADE_CHECK
    for link in range(survey.first_link[agent], survey.first_link[agent + 1]):
        other = survey.others[link] + 0  # widened to the type of `agent`
        if not (is_there and _is_there(survey, other, step)):
            steps = survey.links.note_leaving(link, step)
            if steps:
                _log_change(survey.downs, now_ns, agent, other, steps * survey.step_ns / NS_PER_S)
            continue
        sampled += 1
        b = survey.base_m if other == BASE else survey.tracks.position_at(other, now_ns)
        power_dbm = mean_dbm = channel.mean_power_dbm(a, b)
        if channel.fading.present:
            gain = channel.fading.power_gain(survey.fades.fade_draw(agent, other, now_ns, a, b))
            power_dbm += 10 * math.log10(gain)
        up = power_dbm >= channel.sensitivity_dbm
        if survey.samples.enabled or checks_fades:
            probability = logistic(channel.fading.log_odds_up(mean_dbm - channel.sensitivity_dbm))
            if checks_fades:
                _expect_missed_fades(survey, agent, other, now_ns, probability)
            if survey.samples.enabled:
                sample = survey.samples.rows[survey.samples.claim()]
                sample["time_ns"], sample["agent"], sample["other"] = now_ns, agent, other
                sample["distance_m"], sample["probability"] = (
                    math.sqrt(squared_distance_m2(a, b)),
                    probability,
                )
                sample["mean_power_dbm"], sample["power_dbm"], sample["up"] = mean_dbm, power_dbm, up
        steps = survey.links.note_sample(link, step, up)
        if steps:
            survey.totals[0]["changed"] = True
            after_s = math.nan if steps == FIRST_SAMPLE else steps * survey.step_ns / NS_PER_S
            _log_change(survey.ups if up else survey.downs, now_ns, agent, other, after_s)
    return sampled


@rule
def _log_change(changes: Buffer, now_ns: int, agent: int, other: int, after_s: float) -> None:
    if changes.enabled:
        change = changes.rows[changes.claim()]
        change["time_ns"], change["agent"] = now_ns, agent
        change["other"], change["after_s"] = other, after_s


@rule
def _expect_missed_fades(survey: Survey, agent: int, other: int, now_ns: int, probability: float) -> None:
    squared_speeds = survey.tracks.squared_speed(agent, now_ns)
    if other != BASE:
        squared_speeds += survey.tracks.squared_speed(other, now_ns)
    missed = survey.fades.missed_per_step(probability, squared_speeds, survey.step_ns / NS_PER_S)
    survey.totals[0]["missed_fades"] += _STEPS_PER_FADE_CHECK * missed


@rule
def _update_graph(survey: Survey) -> int:
    """Returns how many nodes are present if the algebraic connectivity is still to be found, or else 0."""
    survey.totals[0]["changed"], graph, nodes = False, survey.graph[0], 0
    for node in range(len(survey.present)):
        nodes += survey.present[node]
    graph["links_up"], joins = join_components(
        survey.first_link, survey.others, survey.links.up, survey.roots
    )
    graph["components"], graph["algebraic_connectivity"] = nodes - joins, 0.0
    if graph["components"] != 1 or nodes == 1:
        return 0
    if nodes > 2 and len(survey.others) == len(survey.roots) - 1:  # a star, maybe too large for a matrix
        graph["algebraic_connectivity"] = 1.0
        return 0
    return nodes


@rule
def _close_step(survey: Survey, step: int) -> None:
    """Once every agent has sampled its links, and the graph is up to date."""
    totals, graph, base = survey.totals[0], survey.graph[0], len(survey.presence)
    graph["time_ns"], graph["agent"], graph["reaching_base"] = step * survey.step_ns, -1, 0
    for agent in range(len(survey.reach.up)):
        if survey.present[agent]:
            reaches = set_leader(survey.roots, agent) == set_leader(survey.roots, base)
            survey.reach.note_sample(agent, step, reaches)
            graph["reaching_base"] += reaches
    totals["steps"], totals["turn"] = step + 1, 0
    if step >= survey.links.first_counted and (graph["components"] > 1 or graph["links_up"]):
        connected = graph["components"] == 1
        totals["connected_changes"] += (totals["graphs"] > 0) & (connected != totals["was_connected"])
        totals["was_connected"] = connected
        totals["graphs"] += 1
        totals["connected"] += connected
        totals["connectivity_sum"] += graph["algebraic_connectivity"]
    while survey.series_steps[totals["samples"]] <= step:
        survey.series[totals["samples"]] = graph
        totals["samples"] += 1
    if survey.graphs.enabled:
        survey.graphs.rows[survey.graphs.claim()] = graph
