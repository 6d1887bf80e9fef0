"""Packets, which go end to end, and frames, which go one hop."""

import numpy as np

from netsim.core.jit import rule
from netsim.spectrum.frames import VERDICTS

# A destination is an agent, EVERYONE in range, one of these, or `any_of` a group.
ALL_NODES, NEAREST = -2, -3
_FIRST_GROUP = -4
NONE = -1  # in place of a packet's handle, a flow or a row

OUTCOMES = (*VERDICTS, "queue_full", "access_failed", "no_route", "hop_limit", "expired", "in_flight")
DELIVERED = 0
QUEUE_FULL, ACCESS_FAILED, NO_ROUTE, HOP_LIMIT, EXPIRED, IN_FLIGHT = range(len(VERDICTS), len(OUTCOMES))

PRIORITIES = ("background", "best_effort", "video", "voice")
BEST_EFFORT = 1

# Each node that holds a packet has a copy of its own. The original stays until the last copy is gone.
PACKET = np.dtype(
    [
        ("created_ns", "i8"),
        ("number", "i8"),  # at its origin
        ("content", "i8"),  # its application's, or in a control packet its routing's
        ("header", "i8"),  # its routing's
        ("size_bytes", "f8"),  # on the air
        ("ready_ns", "i8"),  # when its MAC may have it
        ("flow", "i4"),  # NONE in a control packet
        ("source", "i4"),  # the number of its (flow, origin) pair
        ("origin", "i4"),
        ("destination", "i4"),
        ("sender", "i4"),  # who holds this copy, and so in a packet that has arrived the previous hop
        ("next_hop", "i4"),
        ("hops", "i4"),  # the one to `next_hop` included
        ("attempts", "i2"),  # its MAC's, to count with
        ("is_taken", "?"),  # its MAC's, to mark it with
        ("priority", "i1"),
        ("is_backlog", "?"),  # its source keeps a number of such packets queued, whatever the queue's limit
        # The rest is the engine's.
        ("handle", "i4"),
        ("original", "i4"),
        ("before", "i4"),
        ("after", "i4"),
        ("next_in_frame", "i4"),
        ("deliveries", "i4"),  # by the frame that is ending
        ("fate", "i1"),  # why its last frame failed
        ("is_queued", "?"),
        ("is_announced", "?"),
        ("handed_over", "?"),
        # These hold in the original only.
        ("copies", "i4"),
        ("row", "i4"),  # of the table of who has had it
        ("last_sender", "i4"),
        ("last_receiver", "i4"),
        ("loss", "i1"),  # its outcome, unless it arrives
        ("is_settled", "?"),
    ],
    align=True,
)

FRAME_KINDS = ("data", "acknowledgment", "filler", "control", "request_to_send", "clear_to_send")
DATA, ACK, FILLER, CONTROL, RTS, CTS = range(len(FRAME_KINDS))
# A node's frame, from when its MAC sends it until it sends the next
FRAME = np.dtype(
    [
        ("size_bytes", "f8"),
        ("tx_power_mw", "f8"),
        ("drawn_mw", "f8"),
        ("header", "i8"),  # its MAC's
        ("power_mw", "f8"),  # at the node that is told of it; NaN under `collision`
        ("sender", "i4"),
        ("receiver", "i4"),
        ("channel", "i4"),
        ("mode", "i4"),
        ("packet", "i4"),  # a handle, or NONE
        ("last_packet", "i4"),
        ("parts", "i4"),  # how many packets it holds
        ("kind", "i1"),
        ("is_private", "?"),  # nodes that overhear it do not take its packets
        # For yardsticks only, as no radio could know it: the verdict at its receiver, or whether a broadcast collided
        ("verdict", "i1"),
        ("is_on_air", "?"),  # until its MAC is told that it has ended
    ],
    align=True,
)


@rule
def any_of(group: int) -> int:
    """The destination that means any one member of the group. Applied to that, it gives the group again."""
    return _FIRST_GROUP - group


@rule
def is_group(destination: int) -> bool:
    return destination <= _FIRST_GROUP
