"""The application behind controllers' messages. Payloads stay in Python, and a packet holds its message's number."""

from typing import Any, NamedTuple

import numpy as np

from netsim.core.arrays import Bools, Ints, Records
from netsim.layers.application import application
from netsim.layers.node import Node
from netsim.spectrum.frames import EVERYONE

_ARRIVAL = np.dtype([("message", "i8"), ("receiver", "i8"), ("time_ns", "i8"), ("power_mw", "f8")])


@application
class Messages(NamedTuple):
    arrivals: Records
    arrived: Ints  # one entry: the rows in use
    is_waiting: Bools  # by agent

    def on_packet(self, node: Node, packet: Any) -> None:
        """A broadcast may reach more nodes than it is intended for."""
        is_on_last_hop = node.port.frames[packet["sender"]]["receiver"] == EVERYONE
        if packet["destination"] == EVERYONE and is_on_last_hop and packet["origin"] != node.agent:
            self.note_arrival(node, packet)

    def on_delivery(self, node: Node, packet: Any) -> None:
        if packet["destination"] != EVERYONE:
            self.note_arrival(node, packet)

    def note_arrival(self, node: Node, packet: Any) -> None:
        row = self.arrivals[self.arrived[0]]
        row["message"], row["receiver"], row["time_ns"] = packet["content"], node.agent, node.now_ns
        row["power_mw"] = node.port.frames[packet["sender"]]["power_mw"]
        self.arrived[0] += 1
        if self.is_waiting[node.agent] or 2 * self.arrived[0] >= len(self.arrivals):
            node.pause()


def new_messages(count: int) -> Messages:
    """Half of its rows hold whatever one frame can bring."""
    return Messages(np.zeros(2 * count + 4096, _ARRIVAL), np.zeros(1, np.int64), np.zeros(count, np.bool_))
