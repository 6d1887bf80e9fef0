"""What a continuous-time access protocol provides: one function from an event to a command.

The network calls it by address, so a new protocol compiles in a moment and the network only once.
"""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from netsim.core.arrays import Ints
from netsim.core.jit import function_address, rule, types
from netsim.core.settings import Settings

# Events: a packet is at the head of the queue; a wait is over; what sensing found; the frame has been sent;
# its acknowledgment has come, which cuts a wait short; and, where sending is ordered, the node has left.
PACKET, TIMER, CLEAR, BUSY, SENT, ACKNOWLEDGED, LEFT = range(7)
# Commands. SENSE and SEND use `state[CHANNEL]`. DONE and GIVE_UP remove the packet.
WAIT, SENSE, SEND, DONE, GIVE_UP = range(5)
# A node's state. The network fills in NODE and UNICAST; entries from OWN on are the protocol's own.
NODE, UNICAST, CHANNEL, WAIT_NS, OWN = range(5)
STATE_SIZE = 8

# react(parameters, state, event, now_ns, key), where `key` is fresh at every call
Reaction = Callable[[Ints, Ints, int, int, int], int]
_POINTER = types.CPointer(types.int64)
_SIGNATURE = types.float64(_POINTER, _POINTER, types.int64, types.int64, types.int64)


@rule
def wait(state: Ints, duration_ns: int) -> int:
    state[WAIT_NS] = duration_ns
    return WAIT


class Mac(NamedTuple):
    address: int
    parameters: Ints
    # A unicast frame that arrives is acknowledged after this gap, with a frame this long; or not, if 0.
    ack_gap_ns: int = 0
    ack_ns: int = 0
    sensing_ns: int = 0  # SENSE finds the channel busy if it was so at any instant this long before
    ordered: bool = False  # whether sending is decided outside, by slots or by a user's generator


def compile_mac(react: Reaction, parameters: Sequence[int]) -> Mac:
    return Mac(function_address(react, _SIGNATURE), np.array(parameters, np.int64))


def _obey(parameters: Ints, state: Ints, event: int, now_ns: int, key: int) -> int:
    return DONE if event == SENT else GIVE_UP if event == LEFT else SEND


def ordered_mac() -> Mac:
    return compile_mac(_obey, [])._replace(ordered=True)


class Framing(NamedTuple):
    nodes: int
    channels: int
    packet_bytes: int
    bitrate_bps: float
    slot_ns: int  # at least one frame's airtime

    @property
    def airtime_s(self) -> float:
        return 8 * self.packet_bytes / self.bitrate_bps


class PacketAccess(Settings):
    """The [access] table of a continuous-time protocol."""

    @abstractmethod
    def build(self, framing: Framing) -> Mac: ...

    @abstractmethod
    def least_packets_per_s(self, framing: Framing, senders: int) -> float:
        """A low estimate of how many are sent in all, if this many nodes always have one."""
