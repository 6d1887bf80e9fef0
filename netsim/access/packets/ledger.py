"""What became of every packet, for each of its intended receivers."""

import math
from typing import Any, NamedTuple

import numpy as np

from netsim.core.arrays import Int32s, Ints, Records
from netsim.core.environment import NEVER_NS
from netsim.core.events import Buffer, event_row
from netsim.core.jit import rules
from netsim.spectrum.frames import VERDICTS

OUTCOMES = (*VERDICTS, "queue_full", "access_failed", "in_flight")
DELIVERED = 0
QUEUE_FULL, ACCESS_FAILED, IN_FLIGHT = range(len(VERDICTS), len(OUTCOMES))
OUTCOME_ROW = event_row(origin="i4", packet="i8", outcome="i1", delay_s="f8")

_COUNTS = ("packets", "transmissions", "acknowledgments", "receptions", "ended", "collisions")
_NODE = np.dtype(
    [(name, "i8") for name in (*_COUNTS, "on_air_ns", "arrived_ns", "least_delay_ns", "most_delay_ns")]
    + [
        (name, "i8") for name in ("reached", "carried_pairs", "carried_deliveries")
    ]  # carried over the warm-up
    + [("delay_ns", "f8"), ("transmit_pj", "f8")]
)
# Running totals, warm-up included, that are sampled over time
ENDED, COLLISIONS, ARRIVED_NS, PAIRS, DELIVERIES = range(5)
# Delays are counted in bins, this many to a doubling.
FINE_BINS, COARSE_BINS = 512, 8


@rules
class Ledger(NamedTuple):
    """A packet counts if it arose after the warm-up, and a frame if it started after it."""

    warmup_ns: int
    nodes: Records
    outcomes: Ints  # [origin, outcome]
    first_octave: int  # the bins start at 2**first_octave nanoseconds
    delays: Ints  # [fine bin]
    node_delays: Int32s  # [origin, coarse bin]
    totals: Ints
    sample_times_ns: Ints  # ends with NEVER_NS
    samples: Ints
    samples_taken: Ints
    log: Buffer

    def settle(self, packet: Any, receiver: int, outcome: int, now_ns: int) -> None:
        """The one outcome of a packet for a receiver. Deliveries must also go to `count_delay`."""
        self.totals[PAIRS] += outcome != IN_FLIGHT
        self.totals[DELIVERIES] += outcome == DELIVERED
        if packet["created_ns"] >= self.warmup_ns:
            self.outcomes[packet["origin"], outcome] += 1
        elif now_ns >= self.warmup_ns and outcome != IN_FLIGHT:
            self.nodes[packet["origin"]]["carried_pairs"] += 1
            self.nodes[packet["origin"]]["carried_deliveries"] += outcome == DELIVERED
        if self.log.enabled:
            row = self.log.rows[self.log.claim()]
            row["time_ns"], row["agent"], row["outcome"] = now_ns, receiver, outcome
            row["origin"], row["packet"] = packet["origin"], packet["number"]
            row["delay_s"] = (now_ns - packet["created_ns"]) / 1e9 if outcome == DELIVERED else math.nan

    def count_delay(self, packet: Any, deliveries: int, now_ns: int) -> None:
        if deliveries and packet["created_ns"] >= self.warmup_ns:
            origin, delay_ns = self.nodes[packet["origin"]], now_ns - packet["created_ns"]
            origin["delay_ns"] += float(delay_ns) * deliveries
            origin["least_delay_ns"] = min(origin["least_delay_ns"], delay_ns)
            origin["most_delay_ns"] = max(origin["most_delay_ns"], delay_ns)
            fine = min(
                max(int((math.log2(delay_ns) - self.first_octave) * FINE_BINS), 0), len(self.delays) - 1
            )
            self.delays[fine] += deliveries
            self.node_delays[packet["origin"], fine // (FINE_BINS // COARSE_BINS)] += deliveries

    def count_frame(self, frame: Any, collided: bool, useful: bool) -> None:
        """A data frame has ended. It was useful if it brought its packet to someone."""
        arrived_ns = (frame["end_ns"] - frame["start_ns"]) * useful
        self.totals[ENDED] += 1
        self.totals[COLLISIONS] += collided
        self.totals[ARRIVED_NS] += arrived_ns
        if frame["start_ns"] >= self.warmup_ns:
            sender = self.nodes[frame["sender"]]
            sender["ended"] += 1
            sender["collisions"] += collided
            sender["arrived_ns"] += arrived_ns

    def sample_before(self, time_ns: int) -> None:
        while self.sample_times_ns[self.samples_taken[0]] < time_ns:
            for column in range(len(self.totals)):
                self.samples[self.samples_taken[0], column] = self.totals[column]
            self.samples_taken[0] += 1


def new_ledger(count: int, warmup_ns: int, least_delay_ns: int, sample_times_ns: Ints, log: Buffer) -> Ledger:
    """The last sample is at the end of the run. Bins span only the delays that can occur, as each node has its own."""
    first_octave = least_delay_ns.bit_length() - 1
    octaves = max(int(sample_times_ns[-1]).bit_length() - first_octave, 1)
    nodes = np.zeros(count, _NODE)
    nodes["least_delay_ns"] = NEVER_NS
    return Ledger(
        warmup_ns=warmup_ns,
        nodes=nodes,
        outcomes=np.zeros((count, len(OUTCOMES)), np.int64),
        first_octave=first_octave,
        delays=np.zeros(octaves * FINE_BINS, np.int64),
        node_delays=np.zeros((count, octaves * COARSE_BINS), np.int32),
        totals=np.zeros(5, np.int64),
        sample_times_ns=np.append(sample_times_ns, NEVER_NS),
        samples=np.zeros((len(sample_times_ns), 5), np.int64),
        samples_taken=np.zeros(1, np.int64),
        log=log,
    )
