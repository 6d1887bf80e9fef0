"""How many events a packet network will log, so that a log too large for memory is refused early.

Packets and outcomes follow from the scenario. Receptions and retries depend on the interference, so they are
projected from the run's first events.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from netsim.access.packets.building import FRAME, OUTCOME, PACKET, RECEPTION
from netsim.access.packets.mac import PacketAccess
from netsim.access.packets.state import Network
from netsim.access.packets.traffic import FLOOD, SATURATED
from netsim.channel.channel import Channel
from netsim.core.arrays import Ints
from netsim.results.stores import MAX_EVENTS_IN_MEMORY
from netsim.spectrum.frames import EVERYONE
from netsim.world.tracks import positions_at

if TYPE_CHECKING:
    from netsim.simulation.packets import PacketPlan

_SAMPLED_LINKS = 300_000
_KEPT_IN_MOTION = 0.7  # of the first pace, at least, when nodes move on from random places
_SETTLING_SLOTS = 10  # saturated nodes all start at once, so their first slots count for less


def expected_counts(plan: "PacketPlan", placed: bool) -> Mapping[str, float]:
    """A low estimate by kind. `placed` says that the positions are the network's own, and not a team's."""
    traffic, count = plan.design.traffic, plan.agent_count
    senders = np.flatnonzero(np.isfinite(traffic.mean_gap_ns) & plan.steady)
    sent = 0.0
    if plan.slots:
        sizes = plan.slots.sizes
        sent = plan.slots.access.least_load(sizes) * len(senders) / sizes.contenders * plan.slots.slots
    elif isinstance(plan.access, PacketAccess):
        sent = plan.access.least_packets_per_s(plan.framing, len(senders)) * plan.duration_s
    packets = sent if traffic.law == SATURATED else float((plan.end_ns / traffic.mean_gap_ns[senders]).sum())
    receivers, destination = 1.0, traffic.destinations[0]
    if destination == FLOOD or (destination == EVERYONE and plan.ideal):
        receivers = max(int(plan.steady.sum()) - 1, 0)
    elif destination == EVERYONE:
        worth_asking = placed and packets * (count + 1) > MAX_EVENTS_IN_MEMORY
        receivers = _mean_neighbors(plan, senders) * _lasting_share(plan, placed) if worth_asking else 0
    return {PACKET.name: packets, FRAME.name: min(packets, sent), OUTCOME.name: packets * receivers}


def projected_counts(
    plan: "PacketPlan", net: Network, counts: Mapping[str, int], placed: bool
) -> Mapping[str, float]:
    """By kind at the end, from the counts so far. Nothing is projected where the pace may change."""
    if plan.changes or plan.own_protocol or plan.code.processes:
        return {}
    share = (int(net.agenda.due_ns[1]) + _SETTLING_SLOTS * plan.framing.slot_ns) / plan.end_ns
    if net.traffic.law != SATURATED:  # periodic packets may come in bursts
        share = max(share, net.nodes["packets"].sum() / max((plan.end_ns / net.traffic.mean_gap_ns).sum(), 1))
    growth = max(_lasting_share(plan, placed) / share, 1)
    kinds = {kind.name for kind in (PACKET, FRAME, RECEPTION, OUTCOME)}
    return {name: count * growth for name, count in counts.items() if name in kinds}


def _lasting_share(plan: "PacketPlan", placed: bool) -> float:
    """How much of the first pace is sure to last. Nodes that start where they are told may scatter for good."""
    agents, motion = plan.scenario.agents, plan.scenario.motion
    if plan.ideal or (placed and not motion):
        return 1.0
    is_told = agents.positions_m or agents.start_actions or (motion and motion.model != "random_waypoint")
    return 0.0 if is_told else _KEPT_IN_MOTION


def _mean_neighbors(plan: "PacketPlan", senders: Ints) -> float:
    """The intended receivers of a broadcast at time 0, from a sample of senders."""
    replication = plan.scenario.replication
    points_m = positions_at(plan.tracks(replication), 0)
    sample = senders[:: 1 + len(senders) * plan.agent_count // _SAMPLED_LINKS]
    world = plan.world(replication)
    powers_dbm = Channel(world, 0).mean_power_dbm(points_m[sample, None], points_m[plan.steady])
    return max(float((powers_dbm >= world.sensitivity_dbm).sum(axis=1).mean()) - 1, 0)
