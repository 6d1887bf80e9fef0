"""End-to-end figures for sets of sources: all of them, or those of each flow, group or agent."""

from typing import Any, NamedTuple

import numpy as np

from netsim.core.arrays import Bools, Floats, Ints
from netsim.core.environment import NEVER_NS, NS_PER_S
from netsim.core.events import Columns
from netsim.core.numerics import shares
from netsim.core.withholding import TOLERATED_SHARE
from netsim.layers.records import DELIVERED, IN_FLIGHT, OUTCOMES, QUEUE_FULL
from netsim.metrics.backlog import Backlog, find_unsettled
from netsim.metrics.packet_counters import PacketCounters

_QUANTILES = {"median_delay_s": 0.5, "p95_delay_s": 0.95, "p99_delay_s": 0.99}
_SUMMED = ("packets", "reached", "hops", "delay_ns", "payload_bytes", "carried_pairs", "carried_deliveries")
_BACKLOGGED = (
    "too many packets are still queued or on their way at the end; lengthen duration_s, and if the network "
    "is overloaded, set warmup_s to the time that its queues take to fill, or lower traffic.queue_packets"
)
_CUT_OFF = (
    "a source's packets never arrive, or have stopped arriving, so their age only grows with duration_s; "
    "see the agents table for the others"
)


class Delivery(NamedTuple):
    """A row for each set."""

    columns: Columns  # with NaN for what is withheld
    doubts: list[tuple[list[str], Bools, str]]  # keys, the rows that withhold them, and why


def delivery_figures(
    counters: PacketCounters,
    backlog: Backlog,
    now_ns: int,
    labels: Any,
    delays: Any,
    bins_per_octave: int,
    spare_packets: int = 0,
) -> Delivery:
    """`labels` gives each source's set, and `delays` each set's histogram."""
    sources, rows = counters.sources, len(delays)

    def total(values: Any) -> Floats:
        return np.bincount(labels, values, rows).astype(float)

    sums = {key: total(sources[key]) for key in _SUMMED} | {
        key: total(own) for key, own in backlog._asdict().items()
    }
    sums |= dict(zip(OUTCOMES, map(total, counters.outcomes.T), strict=True))
    sums["settled"] = np.sum([sums[outcome] for outcome in OUTCOMES[:IN_FLIGHT]], axis=0)
    # Waiting packets move the delays only as far as their source's packets arrive at all.
    tried = counters.outcomes[:, :IN_FLIGHT].sum(axis=1) - counters.outcomes[:, QUEUE_FULL]
    sums["waited_ns"] = total(backlog.waited_ns * (counters.outcomes[:, DELIVERED] + 1) / (tried + 1))
    least_ns, most_ns = np.full(rows, NEVER_NS), np.zeros(rows, np.int64)
    np.minimum.at(least_ns, labels, sources["least_delay_ns"])
    np.maximum.at(most_ns, labels, sources["most_delay_ns"])
    age_ns2, aged_ns, is_cut_off = _ages(counters, backlog, now_ns)
    columns = {
        "packets": sums["packets"].astype(np.int64),
        "mean_nodes_reached": shares(sums["reached"], sums["packets"] - sums["held"] + sums["spreading"]),
        "delivery_ratio": shares(sums["delivered"], sums["settled"]),
        "goodput_bps": shares(8 * NS_PER_S * sums["payload_bytes"], now_ns - counters.warmup_ns),
        "mean_delay_s": shares(sums["delay_ns"] / NS_PER_S, sums["delivered"]),
        **_quantiles_s(delays, counters.first_octave, bins_per_octave, least_ns, most_ns),
        "mean_hops": shares(sums["hops"], sums["delivered"]),
        "mean_age_s": shares(total(age_ns2) / NS_PER_S, total(aged_ns)),
        "longest_gap_s": _longest_gaps_s(counters, backlog, now_ns, labels, rows),
        **{outcome: sums[outcome].astype(np.int64) for outcome in OUTCOMES},
    }
    ratio_moves, delays_move = find_unsettled(sums, spare_packets)
    doubts = [
        (["mean_nodes_reached", "delivery_ratio"], ratio_moves, _BACKLOGGED),
        (["mean_delay_s", *_QUANTILES], delays_move, _BACKLOGGED),
        (["mean_age_s"], (total(is_cut_off) > 0) & (total(aged_ns) > 0), _CUT_OFF),
        (["mean_age_s"], delays_move & (total(aged_ns) > 0), _BACKLOGGED),
    ]
    for keys, withheld, _ in doubts:
        for key in keys:
            columns[key][withheld] = np.nan
    return Delivery(columns, doubts)


def _ages(counters: PacketCounters, backlog: Backlog, now_ns: int) -> tuple[Floats, Ints, Bools]:
    """By source, since its first delivery: the area under the age, its span, and whether the end decides it."""
    sources = counters.sources
    has_age = sources["newest_ns"] >= 0
    gap_ns = np.maximum(now_ns - np.maximum(sources["refreshed_ns"], counters.warmup_ns), 0) * has_age
    last_ns2 = gap_ns * (now_ns - sources["newest_ns"] - gap_ns / 2)
    age_ns2 = sources["age_ns2"] + last_ns2
    has_stopped = (gap_ns > 3 * sources["longest_gap_ns"]) & (last_ns2 > TOLERATED_SHARE * age_ns2)
    has_tried = (sources["packets"] > backlog.held) | (backlog.waited_ns > TOLERATED_SHARE * now_ns)
    never_arrives = ~has_age & has_tried & (sources["has_one_destination"] > 0)
    return age_ns2, sources["aged_ns"] + gap_ns, has_stopped | never_arrives


def _longest_gaps_s(
    counters: PacketCounters, backlog: Backlog, now_ns: int, labels: Any, rows: int
) -> Floats:
    """The longest that any one source went without a newer delivery, before its first and after its last too."""
    sources, warmup_ns = counters.sources, counters.warmup_ns
    first_ns, last_ns = (
        sources["first_ns"] - warmup_ns,
        now_ns - np.maximum(sources["refreshed_ns"], warmup_ns),
    )
    gaps_ns = np.max([sources["longest_gap_ns"], first_ns, last_ns], axis=0)
    has_sent = (sources["packets"] > 0) | (sources["newest_ns"] >= 0) | (backlog.waited_ns > 0)
    has_sent &= sources["has_one_destination"] > 0
    longest_s = np.full(rows, np.nan)
    np.fmax.at(longest_s, labels[has_sent], gaps_ns[has_sent] / NS_PER_S)
    return longest_s


def _quantiles_s(
    counts: Any, first_octave: int, bins_per_octave: int, least_ns: Ints, most_ns: Ints
) -> Columns:
    """For each row of a histogram: the middle of the quantile's bin, kept within the delays seen."""
    running = counts.cumsum(axis=1, dtype=counts.dtype)
    quantiles = {}
    for name, share in _QUANTILES.items():
        middle = (running >= np.ceil(share * running[:, -1:]).astype(counts.dtype)).argmax(axis=1) + 0.5
        delays_ns = np.clip(2 ** (first_octave + middle / bins_per_octave), least_ns, most_ns)
        quantiles[name] = np.where(running[:, -1] > 0, delays_ns / NS_PER_S, np.nan)
    return quantiles
