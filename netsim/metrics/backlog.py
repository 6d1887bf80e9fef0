"""The packets that are still held, and whether they could move a delivery ratio or a delay."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from netsim.core.arrays import Bools, Floats, Records
from netsim.core.withholding import TOLERATED_SHARE
from netsim.layers.records import ALL_NODES
from netsim.metrics.packet_counters import PacketCounters


class Backlog(NamedTuple):
    """By source."""

    held: Floats  # packets that arose after the warm-up
    spreading: Floats  # those of them that are floods, and so may have reached some nodes
    waited_ns: Floats  # since the warm-up, by all that are held


def measure_backlog(counters: PacketCounters, held: Records, now_ns: int) -> Backlog:
    """From the flows' packets that have not ended yet."""
    counted = held["created_ns"] >= counters.warmup_ns
    waited_ns = np.maximum(now_ns - np.maximum(held["created_ns"], counters.warmup_ns), 0)
    weights = counted, counted & (held["destination"] == ALL_NODES), waited_ns
    return Backlog(
        *(np.bincount(held["source"], own, len(counters.sources)).astype(float) for own in weights)
    )


def find_unsettled(sums: Mapping[str, Floats], spare_packets: int) -> tuple[Bools, Bools]:
    """Whether the delivery ratio, and whether the delays, could be off by more than the tolerated share.

    `sums` are over sets of sources. So many held packets as `spare_packets` are let pass.
    """
    packets, held, delivered, settled = (sums[key] for key in ("packets", "held", "delivered", "settled"))
    tried, carried = settled - sums["queue_full"], sums["carried_pairs"]
    packets_per_pair = (packets - held) / np.maximum(settled, 1)
    served, held_at_warmup = tried * packets_per_pair, carried * packets_per_pair
    # Queues that are as long as after the warm-up, but for chance, hide nothing.
    usual = held_at_warmup + 2 * np.sqrt(held_at_warmup) + spare_packets
    growth = held - usual

    # Where queues are full, a packet is dropped at once and delivered late, so the end cuts only deliveries.
    ratio = delivered / np.maximum(settled, 1)
    with_carried = (delivered + sums["carried_deliveries"]) / np.maximum(settled + carried, 1)
    ends_early = (tried < settled) | (
        sums["expired"] > 0
    )  # likewise where packets expire, which they do late
    lopsided = ends_early & (abs(ratio - with_carried) > TOLERATED_SHARE * with_carried)
    any_can_arrive = (delivered > 0) | (tried == 0)
    ratio_moves = lopsided | (any_can_arrive & (growth > TOLERATED_SHARE * packets))

    mean_delay_ns = sums["delay_ns"] / np.maximum(delivered, 1)
    unseen_ns = sums["waited_ns"] - mean_delay_ns * (usual + 2)
    delays_move = (growth > TOLERATED_SHARE * served) | (unseen_ns > TOLERATED_SHARE * mean_delay_ns * served)
    return ratio_moves, delays_move & ((delivered > 0) | ratio_moves)
