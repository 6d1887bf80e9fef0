"""The packets that are still held, and whether they could move a delivery ratio or a delay."""

from typing import Any, NamedTuple

import numpy as np

from netsim.access.packets.ledger import DELIVERED, IN_FLIGHT, QUEUE_FULL
from netsim.access.packets.state import Network
from netsim.core.arrays import Bools, Floats
from netsim.core.withholding import TOLERATED_SHARE


class Backlog(NamedTuple):
    """By origin."""

    packets: Floats  # that arose after the warm-up
    waited_ns: Floats  # since the warm-up, by all that are held


def measure_backlog(net: Network, now_ns: int) -> Backlog:
    count, capacity, warmup_ns = len(net.nodes), net.queues.shape[1] - 1, net.ledger.warmup_ns
    lengths = net.nodes["length"]
    holders = np.repeat(np.arange(count), lengths)
    behind = np.arange(len(holders)) - (np.cumsum(lengths) - lengths)[holders]
    held = net.queues[holders, (net.nodes["head"][holders] + behind) % capacity]
    # A flood counts once, however many hold a copy.
    held = held[np.unique(held["flood"], return_index=True)[1] if net.flooding else ~held["settled"]]
    waited_ns = np.maximum(now_ns - np.maximum(held["created_ns"], warmup_ns), 0)
    return Backlog(
        np.bincount(held["origin"], held["created_ns"] >= warmup_ns, count).astype(float),
        np.bincount(held["origin"], waited_ns, count).astype(float),
    )


def find_unsettled(net: Network, backlog: Backlog, by_node: bool) -> tuple[Bools, Bools]:
    """Whether the delivery ratio, and whether the delays, could be off by more than the tolerated share."""

    def total(values: Any) -> Any:
        return np.asarray(values, float) if by_node else np.sum(values, dtype=float)

    nodes, outcomes = net.ledger.nodes, net.ledger.outcomes
    packets, held = total(nodes["packets"]), total(backlog.packets)
    delivered, settled = total(outcomes[:, DELIVERED]), total(outcomes[:, :IN_FLIGHT].sum(axis=1))
    tried, carried = settled - total(outcomes[:, QUEUE_FULL]), total(nodes["carried_pairs"])
    packets_per_pair = (packets - held) / np.maximum(settled, 1)
    served, held_at_warmup = tried * packets_per_pair, carried * packets_per_pair
    # Queues that are as long as after the warm-up, but for chance, hide nothing. Nor does a node's one packet.
    usual = held_at_warmup + 2 * np.sqrt(held_at_warmup) + by_node
    growth = held - usual

    # Where queues are full, a packet is dropped at once and delivered late, so the end cuts only deliveries.
    ratio = delivered / np.maximum(settled, 1)
    with_carried = (delivered + total(nodes["carried_deliveries"])) / np.maximum(settled + carried, 1)
    lopsided = (tried < settled) & (abs(ratio - with_carried) > TOLERATED_SHARE * with_carried)
    any_can_arrive = (delivered > 0) | (tried == 0)
    ratio_moves = lopsided | (any_can_arrive & (growth > TOLERATED_SHARE * packets))

    mean_delay_ns = total(nodes["delay_ns"]) / np.maximum(delivered, 1)
    unseen_ns = total(backlog.waited_ns) - mean_delay_ns * (usual + 2)
    delays_move = (growth > TOLERATED_SHARE * served) | (unseen_ns > TOLERATED_SHARE * mean_delay_ns * served)
    return ratio_moves, delays_move & ((delivered > 0) | ratio_moves)
