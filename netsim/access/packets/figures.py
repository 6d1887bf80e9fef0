"""The summary and the tables of a packet network."""

import math
from typing import Any

import numpy as np

from netsim.access.packets import ledger as books
from netsim.access.packets.backlog import Backlog, find_unsettled
from netsim.access.packets.ledger import COARSE_BINS, DELIVERED, FINE_BINS, IN_FLIGHT, OUTCOMES
from netsim.access.packets.state import Network
from netsim.access.packets.traffic import SATURATED
from netsim.channel.radio import RadioSettings
from netsim.core.arrays import Bools, Floats, Ints
from netsim.core.environment import NS_PER_S
from netsim.core.events import Columns
from netsim.core.jit import kernel
from netsim.core.numerics import jain_index, ratio, shares
from netsim.core.withholding import TOLERATED_SHARE

_COUNTS = ("packets", "transmissions", "acknowledgments", "receptions")
_QUANTILES = {"median_delay_s": 0.5, "p95_delay_s": 0.95, "p99_delay_s": 0.99}
_DELAYS = ("mean_delay_s", *_QUANTILES)
_BACKLOGGED = (
    "too many packets are still queued or on their way at the end; lengthen duration_s, and if the network "
    "is overloaded, set warmup_s to the time that its queues take to fill, or lower traffic.queue_packets"
)
_LONG_FRAMES = "the run is only a few frames long, and ends in the middle of one; lengthen duration_s"


def energies_j(net: Network, now_ns: int, radio: RadioSettings, on_ns: Floats) -> Floats:
    """By node, from the time that each was switched on."""
    transmit_pj = net.ledger.nodes["transmit_pj"] - _yet_to_send_ns(net, now_ns) * net.nodes["drawn_mw"]
    return np.asarray(
        (transmit_pj + np.maximum(on_ns - _on_air_ns(net, now_ns), 0) * radio.listen_mw) * 1e-12
    )


def withheld(net: Network, now_ns: int, backlog: Backlog) -> dict[str, str]:
    ratio_moves, delays_move = find_unsettled(net, backlog, by_node=False)
    keys = [*["delivery_ratio"] * bool(ratio_moves), *_DELAYS * bool(delays_move)]
    reasons = dict.fromkeys(keys, _BACKLOGGED)
    sending = net.medium.radios["deaf_until_ns"] > now_ns
    if net.nodes["airtime_ns"][sending].sum() > TOLERATED_SHARE * net.ledger.nodes["on_air_ns"].sum() > 0:
        reasons["throughput"] = _LONG_FRAMES
    return reasons


def reach(net: Network, backlog: Backlog, isolated: Bools) -> dict[str, Any]:
    """For packets to everyone. A delivery ratio counts only neighbors, so it rises as the network falls apart."""
    nodes = net.ledger.nodes
    return {
        "mean_nodes_reached": ratio(nodes["reached"].sum(), _packets_on_their_way(net, backlog).sum()),
        "isolated_nodes": int(isolated.sum()),
    }


def reach_by_node(net: Network, backlog: Backlog, isolated: Bools) -> Columns:
    reached = shares(net.ledger.nodes["reached"], _packets_on_their_way(net, backlog))
    return {"mean_nodes_reached": reached, "isolated": isolated}


def _packets_on_their_way(net: Network, backlog: Backlog) -> Floats:
    """Those whose receivers are counted: a flood that still spreads has some, and a queued broadcast none."""
    return np.asarray(net.ledger.nodes["packets"] - backlog.packets * (not net.flooding))


def summary(net: Network, now_ns: int, energy_j: Floats) -> dict[str, Any]:
    ledger, nodes = net.ledger, net.ledger.nodes
    outcomes = ledger.outcomes.sum(axis=0).tolist()
    # A saturated node that is starved makes no new packet after the warm-up, but it still wants the channel.
    starved = (net.traffic.law == SATURATED) & np.isfinite(net.traffic.mean_gap_ns) & net.medium.radios["on"]
    senders = np.flatnonzero((nodes["packets"] > 0) | starved)
    jain = _jain(
        ledger.outcomes[:, DELIVERED] / np.maximum(ledger.outcomes.sum(axis=1), 1) * nodes["packets"], senders
    )
    limits_ns = np.array([nodes["least_delay_ns"].min()]), np.array([nodes["most_delay_ns"].max()])
    quantiles = _delay_quantiles(ledger.delays[None], ledger.first_octave, FINE_BINS, *limits_ns)
    return {
        **{name: int(nodes[name].sum()) for name in _COUNTS},
        "throughput": ratio(
            nodes["arrived_ns"].sum(), (now_ns - ledger.warmup_ns) * len(net.medium.channels)
        ),
        "collision_rate": ratio(nodes["collisions"].sum(), nodes["ended"].sum()),
        "delivery_ratio": ratio(outcomes[DELIVERED], sum(outcomes[:IN_FLIGHT])),
        "mean_delay_s": ratio(nodes["delay_ns"].sum() / NS_PER_S, outcomes[DELIVERED]),
        **{name: float(values[0]) if outcomes[DELIVERED] else None for name, values in quantiles.items()},
        "jain_index": None if math.isnan(jain) else jain,
        "energy_j": float(energy_j.sum()),
        **dict(zip(OUTCOMES, outcomes, strict=True)),
    }


def by_node(net: Network, now_ns: int, energy_j: Floats, backlog: Backlog) -> Columns:
    ledger, nodes = net.ledger, net.ledger.nodes
    delivered, limits_ns = ledger.outcomes[:, DELIVERED], (nodes["least_delay_ns"], nodes["most_delay_ns"])
    columns = {
        "agent": np.arange(len(nodes), dtype=np.int32),
        "on": net.medium.radios["on"].copy(),
        **{name: nodes[name].copy() for name in _COUNTS},
        "throughput": shares(nodes["arrived_ns"], (now_ns - ledger.warmup_ns) * len(net.medium.channels)),
        "collision_rate": shares(nodes["collisions"], nodes["ended"]),
        "delivery_ratio": shares(delivered, ledger.outcomes[:, :IN_FLIGHT].sum(axis=1)),
        "mean_delay_s": shares(nodes["delay_ns"] / NS_PER_S, delivered),
        **_delay_quantiles(ledger.node_delays, ledger.first_octave, COARSE_BINS, *limits_ns),
        "airtime_s": _on_air_ns(net, now_ns) / NS_PER_S,
        "energy_j": energy_j,
        **dict(zip(OUTCOMES, ledger.outcomes.T.copy(), strict=True)),
    }
    own, overall = (find_unsettled(net, backlog, by_node) for by_node in (True, False))
    for keys, moves, all_move in zip((["delivery_ratio"], _DELAYS), own, overall, strict=True):
        for key in keys:
            columns[key][moves | (all_move & (backlog.waited_ns > 0))] = math.nan
    return columns


def series(net: Network, now_ns: int) -> Columns:
    """Rates are over the time since the row before."""
    ledger = net.ledger
    times_ns = ledger.sample_times_ns[ledger.sample_times_ns <= now_ns]
    totals = ledger.samples[: len(times_ns)].copy()
    totals[ledger.samples_taken[0] :] = ledger.totals
    steps = np.diff(totals, axis=0)
    return {
        "time_s": times_ns[1:] / NS_PER_S,
        "throughput": steps[:, books.ARRIVED_NS] / (np.diff(times_ns) * len(net.medium.channels)),
        "collision_rate": shares(steps[:, books.COLLISIONS], steps[:, books.ENDED]),
        "delivery_ratio": shares(steps[:, books.DELIVERIES], steps[:, books.PAIRS]),
    }


def _on_air_ns(net: Network, now_ns: int) -> Ints:
    return np.asarray(net.ledger.nodes["on_air_ns"] - _yet_to_send_ns(net, now_ns))


def _yet_to_send_ns(net: Network, now_ns: int) -> Ints:
    """The ledger books a frame whole at its start, so this much of it must be taken off."""
    until_ns = np.minimum(net.medium.radios["deaf_until_ns"], net.end_ns)
    return np.asarray(np.maximum(until_ns - max(now_ns, net.ledger.warmup_ns), 0))


def _delay_quantiles(
    counts: Any, first_octave: int, bins_per_octave: int, least_ns: Any, most_ns: Any
) -> dict[str, Floats]:
    """For each row of a histogram: the middle of the quantile's bin, kept within the delays seen."""
    running = counts.cumsum(axis=1, dtype=counts.dtype)
    quantiles = {}
    for name, share in _QUANTILES.items():
        middle = (running >= np.ceil(share * running[:, -1:]).astype(counts.dtype)).argmax(axis=1) + 0.5
        delays_ns = np.clip(2 ** (first_octave + middle / bins_per_octave), least_ns, most_ns)
        quantiles[name] = np.where(running[:, -1] > 0, delays_ns / NS_PER_S, np.nan)
    return quantiles


_jain = kernel(jain_index)
