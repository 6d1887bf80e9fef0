"""Control packets: what they say, and how they fit into frames."""

import math
from typing import Any, NamedTuple

import numpy as np

from netsim.core.arrays import Bools, Int32s, Records
from netsim.core.errors import InputError
from netsim.core.jit import rules
from netsim.layers.node import Node
from netsim.layers.routing import RoutingContext

_MOST_PAYLOAD_BYTES = 1472  # what UDP carries in one IP packet over Ethernet or Wi-Fi
_LEAST_PAYLOAD_BYTES = 24  # AODV's route request
_SENDER = np.dtype([("messages", "i8"), ("fragments", "i8")])  # so far
# A packet's `content` is its first message's number times this, plus how many it has.
_MOST_MESSAGES = 2**20
# Its `header` is the number of the fragment times 4, plus these.
_IS_FIRST, _IS_LAST = 1, 2


@rules
class Control(NamedTuple):
    """A control packet goes one hop, and stands for a range of its sender's messages.

    Only a node's latest messages are kept. A packet that has been queued for longer than that is ignored.
    """

    messages: Records  # [sender, number % depth]
    senders: Records
    members: Bools  # the agents that run this protocol
    awaited: Int32s  # [receiver, sender]: the fragment that follows those which have come
    header_bytes: float
    room_bytes: int  # in one frame, after the header

    def next_number(self, agent: int) -> int:
        return self.senders[agent]["messages"] + 0  # type: ignore[no-any-return]

    def message(self, agent: int, number: int) -> Any:
        return self.messages[agent, number % self.messages.shape[1]]

    def write(self, agent: int) -> Any:
        """A new message, all of whose fields the caller fills in."""
        self.senders[agent]["messages"] += 1
        return self.message(agent, self.next_number(agent) - 1)

    def send(self, node: Node, receiver: int, first: int, end: int, size_bytes: int) -> None:
        """The messages from number `first` to before `end`, in as many frames as they need."""
        sender = self.senders[node.agent]
        for sent_bytes in range(0, size_bytes, self.room_bytes):
            part_bytes = min(size_bytes - sent_bytes, self.room_bytes)
            packet = node.control_packet(receiver, self.header_bytes + part_bytes)
            sender["fragments"] += 1
            flags = _IS_FIRST * (sent_bytes == 0) + _IS_LAST * (sent_bytes + part_bytes == size_bytes)
            packet["content"] = first * _MOST_MESSAGES + end - first
            packet["header"] = 4 * sender["fragments"] + flags
            node.forward(packet, receiver, 0)

    def send_since(self, node: Node, receiver: int, first: int, size_bytes: int) -> None:
        self.send(node, receiver, first, self.next_number(node.agent), size_bytes)

    def receive(self, node: Node, packet: Any) -> tuple[int, int]:
        """The range of the sender's messages. It is empty until all fragments have come."""
        sender, fragment, flags = packet["sender"] + 0, packet["header"] >> 2, packet["header"] & 3
        if not self.members[sender]:
            return 0, 0
        if flags != _IS_FIRST + _IS_LAST:
            follows = flags == _IS_FIRST or self.awaited[node.agent, sender] == fragment
            self.awaited[node.agent, sender] = (fragment + 1) * follows
            if not (follows and flags == _IS_LAST):
                return 0, 0
        return self.contents(packet)

    def contents(self, packet: Any) -> tuple[int, int]:
        first, count = packet["content"] // _MOST_MESSAGES, packet["content"] % _MOST_MESSAGES
        is_kept = self.next_number(packet["sender"] + 0) - first <= self.messages.shape[1]
        return first, first + count * is_kept


def new_control(context: RoutingContext, message: np.dtype[np.void], depth: int) -> Control:
    """Each node's last `depth` messages are kept."""
    count = context.all_agents
    room_bytes = math.floor(min(context.frame_bytes - context.header_bytes, _MOST_PAYLOAD_BYTES))
    if room_bytes < _LEAST_PAYLOAD_BYTES:
        raise InputError(
            f"routing.protocol: its control packets need frames of {context.header_bytes + _LEAST_PAYLOAD_BYTES} "
            f"bytes, and a slot holds {context.frame_bytes:g}; lengthen spectrum.slot_s"
        )
    return Control(
        messages=context.new_table(message, count, depth),
        senders=np.zeros(count, _SENDER),
        members=context.members(),
        awaited=context.new_table(np.int32, count, count),
        header_bytes=float(context.header_bytes),
        room_bytes=room_bytes,
    )
