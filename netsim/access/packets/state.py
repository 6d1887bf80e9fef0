"""Everything that a packet network's events read and change."""

from typing import Any, NamedTuple

import numpy as np

from netsim.access.packets.floods import Floods
from netsim.access.packets.ledger import Ledger
from netsim.access.packets.mac import Mac
from netsim.access.packets.news import News
from netsim.access.packets.traffic import Traffic
from netsim.core.arrays import Int32s, Ints, Records
from netsim.core.clocks import Agenda
from netsim.core.environment import NEVER_NS
from netsim.core.events import Buffer, event_row
from netsim.core.jit import rules
from netsim.spectrum.medium import Medium

FRAME_KINDS = ("data", "acknowledgment", "filler")
DATA, ACK, FILLER = range(len(FRAME_KINDS))
# A node's timers. At one instant all frame ends come first, and then each node's other timers in this order.
FRAME_END, ARRIVAL, ACK_DUE, ACCESS = range(4)

PACKET_ROW = event_row(packet="i8", destination="i4")
FRAME_ROW = event_row(frame="i1", channel="i4", destination="i4", origin="i4", packet="i8", airtime_s="f8")
RECEPTION_ROW = event_row(sender="i4", frame="i1", channel="i4", intended="?", power_dbm="f8")

PACKET = np.dtype(
    [(name, "i8") for name in ("number", "created_ns", "ready_ns")]
    + [(name, "i4") for name in ("origin", "destination", "flood")]
    + [("fate", "i1"), ("settled", "?")],  # `fate` is why its last frame failed
    align=True,
)
NODE = np.dtype(
    [(name, "i8") for name in ("arrivals", "packets", "frames", "reactions", "frame", "airtime_ns")]
    + [("power_scale", "f8"), ("drawn_mw", "f8")]
    + [(name, "i4") for name in ("head", "length", "serving", "event", "ack_to", "ack_channel", "content")]
    + [(name, "i1") for name in ("sending", "filling", "slot_outcome", "under_order")],
    align=True,
)


class Gossip(NamedTuple):
    """For a team: each data frame carries its sender's action, and whoever gets it remembers."""

    actions: Ints
    memory: Int32s  # [receiver, sender]
    heard_ns: Ints


NO_GOSSIP = Gossip(np.zeros(0, np.int64), np.zeros((0, 0), np.int32), np.zeros((0, 0), np.int64))


@rules
class Network(NamedTuple):
    medium: Medium
    mac: Mac
    mac_states: Ints
    traffic: Traffic
    airtime_ns: int
    end_ns: int
    keys: tuple[int, int, int, int]  # of arrivals, access, frames and jitter
    agenda: Agenda
    nodes: Records
    queues: Records  # [node]: a ring, and then one more place for a packet that was never queued
    floods: Floods
    flooding: bool
    ledger: Ledger
    gossip: Gossip
    packet_log: Buffer
    frame_log: Buffer
    reception_log: Buffer
    news: News

    def set_timer(self, timer: int, node: int, due_ns: int) -> None:
        count = len(self.nodes)
        self.agenda.reschedule(node if timer == FRAME_END else count + 3 * node + timer - 1, due_ns)

    def next_alarm(self) -> int:
        """The time of the next timer, doubled, plus 1 unless it is a frame's end."""
        return 2 * min(int(self.agenda.due_ns[1]), NEVER_NS - 1) + int(
            self.agenda.owner[1] >= len(self.nodes)
        )

    def in_service(self, node: int) -> Any:
        """The packet that the node's protocol is working on."""
        return self.queues[node, self.nodes[node]["serving"]]

    def needs_room(self) -> bool:
        """Whether the next event might overflow something. It logs at most two rows of a kind per node."""
        rows = 2 * len(self.nodes)
        logs = self.packet_log.has_room(1) & self.frame_log.has_room(1)
        logs &= self.reception_log.has_room(rows) & self.ledger.log.has_room(rows)
        return bool(self.medium.needs_room() | (self.flooding & (self.floods.spare[0] == 0)) | (not logs))
