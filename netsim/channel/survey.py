"""The links of moving agents, sampled at even steps, and the graph that they form."""

import math
from typing import NamedTuple

import numpy as np

from netsim.channel.fading.clarke import FadeProcess
from netsim.channel.link_function import squared_distance_m2
from netsim.channel.propagation import Propagation
from netsim.channel.spells import Spells
from netsim.core.arrays import Bools, Int32s, Ints, Point, Records
from netsim.core.environment import NS_PER_S
from netsim.core.events import Buffer, event_row
from netsim.core.jit import kernel, rule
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
    [("steps", "i8"), ("connected", "i8"), ("samples", "i8"), ("changed", "?"), ("connectivity_sum", "f8")],
    align=True,
)


class Survey(NamedTuple):
    """Everything that a step reads and changes."""

    tracks: Tracks
    channel: Propagation
    fades: FadeProcess
    base_m: Point
    step_ns: int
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


@rule
def sample_links(survey: Survey, agent: int, step: int) -> None:
    """The agent's links to the base and to the agents after it."""
    now_ns, channel = step * survey.step_ns, survey.channel
    a = survey.tracks.position_at(agent, now_ns)
    if survey.positions.enabled:
        row = survey.positions.rows[survey.positions.claim()]
        row["time_ns"], row["agent"], row["x_m"], row["y_m"], row["z_m"] = now_ns, agent, a[0], a[1], a[2]
    for link in range(survey.first_link[agent], survey.first_link[agent + 1]):
        other = survey.others[link] + 0  # widened to the type of `agent`
        b = survey.base_m if other == BASE else survey.tracks.position_at(other, now_ns)
        power_dbm = mean_dbm = channel.mean_power_dbm(a, b)
        if channel.fading.present:
            gain = channel.fading.power_gain(survey.fades.fade_draw(agent, other, now_ns, a, b))
            power_dbm += 10 * math.log10(gain)
        up = power_dbm >= channel.sensitivity_dbm
        if survey.samples.enabled:
            sample = survey.samples.rows[survey.samples.claim()]
            sample["time_ns"], sample["agent"], sample["other"] = now_ns, agent, other
            sample["distance_m"] = math.sqrt(squared_distance_m2(a, b))
            sample["mean_power_dbm"], sample["power_dbm"], sample["up"] = mean_dbm, power_dbm, up
            sample["probability"] = logistic(channel.fading.log_odds_up(mean_dbm - channel.sensitivity_dbm))
        steps = survey.links.note_sample(link, step, up)
        if steps or not step:
            survey.totals[0]["changed"] = True
            changes = survey.ups if up else survey.downs
            if changes.enabled:
                change = changes.rows[changes.claim()]
                change["time_ns"], change["agent"], change["other"] = now_ns, agent, other
                change["after_s"] = steps * survey.step_ns / NS_PER_S if step else math.nan


@kernel
def close_step(survey: Survey, step: int) -> None:
    """Once every agent has sampled its links."""
    totals, graph, agents = survey.totals[0], survey.graph[0], len(survey.first_link) - 1
    if totals["changed"]:
        totals["changed"] = False
        graph["links_up"], graph["components"] = _join(
            survey.first_link, survey.others, survey.links.up, survey.roots
        )
        graph["algebraic_connectivity"] = 0.0
        if graph["components"] == 1:
            graph["algebraic_connectivity"] = _algebraic_connectivity(
                survey.first_link, survey.others, survey.links.up, len(survey.roots)
            )
    graph["time_ns"], graph["agent"], graph["reaching_base"] = step * survey.step_ns, -1, 0
    for agent in range(len(survey.reach.up)):
        reaches = set_leader(survey.roots, agent) == set_leader(survey.roots, agents)
        survey.reach.note_sample(agent, step, reaches)
        graph["reaching_base"] += reaches
    totals["steps"] = step + 1
    if step >= survey.links.first_counted:
        totals["connected"] += graph["components"] == 1
        totals["connectivity_sum"] += graph["algebraic_connectivity"]
    while survey.series_steps[totals["samples"]] <= step:
        survey.series[totals["samples"]] = graph
        totals["samples"] += 1
    if survey.graphs.enabled:
        survey.graphs.rows[survey.graphs.claim()] = graph


@rule
def _join(first_link: Ints, others: Int32s, up: Bools, roots: Ints) -> tuple[int, int]:
    """Give the nodes of each component one root. Returns how many links are up, and components."""
    links_up, components = 0, len(roots)
    for node in range(len(roots)):
        roots[node] = node
    for agent in range(len(first_link) - 1):
        for link in range(first_link[agent], first_link[agent + 1]):
            links_up += up[link]
            if components > 1 and up[link]:
                own, their = set_leader(roots, agent), set_leader(roots, others[link] % len(roots))
                roots[own] = their
                components -= own != their
    return links_up, components


@kernel
def _algebraic_connectivity(first_link: Ints, others: Int32s, up: Bools, nodes: int) -> float:
    """Of a connected graph: the second least eigenvalue of its Laplacian."""
    if nodes > 2 and len(others) == nodes - 1:  # a star around the base, which may be too large for a matrix
        return 1.0
    laplacian = np.zeros((nodes, nodes))
    for agent in range(len(first_link) - 1):
        for link in range(first_link[agent], first_link[agent + 1]):
            if up[link]:
                other = others[link]
                laplacian[agent, other] = laplacian[other, agent] = -1.0
                laplacian[agent, agent] += 1.0
                laplacian[other, other] += 1.0
    return float(np.linalg.eigvalsh(laplacian)[1])
