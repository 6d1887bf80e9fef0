"""The MAC of nodes that a user's generator plays: it sends on orders, and pauses the engine to report."""

from typing import Any, NamedTuple

import numpy as np

from netsim.core.arrays import Floats, Ints, Records
from netsim.core.jit import Box, kernel
from netsim.layers.mac import mac
from netsim.layers.node import Node
from netsim.layers.records import DATA
from netsim.network.state import MAC, Network
from netsim.spectrum.frames import EVERYONE

HEAD_OF_QUEUE = -2  # in place of a destination
_SENDER, _TIME_NS, _ARRIVALS, _NOTICES = range(4)
_ORDER = np.dtype(
    [(name, "f8") for name in ("size_bytes", "tx_power_mw", "drawn_mw")]
    + [("destination", "i4"), ("channel", "i4")]
)


@mac
class GeneratorMac(NamedTuple):
    """What it reports is all from one step of the engine."""

    flow: int  # of the packets that generators make themselves
    sources: Ints  # by agent, its number as a source of that flow
    orders: Records  # by agent
    heading: Ints  # the sender of the frame that has ended, the time, and the two counts
    receivers: Ints  # of that frame
    powers_mw: Floats
    notices: (
        Ints  # twice a node that has a packet at the head of its queue; plus 1 if its frame has been sent
    )
    arrivals: Ints  # by node, in the whole run

    def on_timer(self, node: Node, timer: int) -> None:
        order = self.orders[node.agent]
        if order["destination"] == HEAD_OF_QUEUE:
            packet = node.head()
        else:
            made = node.create_packet(
                self.flow, self.sources[node.agent], order["destination"] + 0, order["size_bytes"]
            )
            packet = node.packet(node.hold(made))
            packet["hops"] = 1
        frame = node.send(packet, order["channel"] + 0)
        frame["tx_power_mw"], frame["drawn_mw"] = order["tx_power_mw"], order["drawn_mw"]
        if order["size_bytes"]:
            frame["size_bytes"] = order["size_bytes"]

    def on_packet(self, node: Node, packet: Any) -> None:
        self.notify(node, 2 * node.agent)

    def on_sent(self, node: Node, frame: Any) -> None:
        node.finish(node.packet(frame["packet"] + 0))
        self.notify(node, 2 * node.agent + 1)

    def on_frame(self, node: Node, frame: Any) -> None:
        if frame["kind"] == DATA and (frame["receiver"] == node.agent or frame["receiver"] == EVERYONE):
            heading = self.heading
            self.receivers[heading[_ARRIVALS]], self.powers_mw[heading[_ARRIVALS]] = (
                node.agent,
                frame["power_mw"],
            )
            heading[_SENDER], heading[_TIME_NS] = frame["sender"], node.now_ns
            heading[_ARRIVALS] += 1
            self.arrivals[node.agent] += 1
            node.pause()

    def notify(self, node: Node, notice: int) -> None:
        self.notices[self.heading[_NOTICES]], self.heading[_TIME_NS] = notice, node.now_ns
        self.heading[_NOTICES] += 1
        node.pause()


def new_generator_mac(count: int, flow: int, sources: Ints) -> GeneratorMac:
    heading, receivers, notices, arrivals = (
        np.zeros(size, np.int64) for size in (4, count, 2 * count, count)
    )
    return GeneratorMac(
        flow, sources, np.zeros(count, _ORDER), heading, receivers, np.zeros(count), notices, arrivals
    )


@kernel
def order_frame(
    box: Box[Network],
    own: Box[GeneratorMac],
    agent: int,
    destination: int,
    channel: int,
    size_bytes: float,
    tx_power_mw: float,
    drawn_mw: float,
    now_ns: int,
) -> int:
    """Send a new packet, or the first in the queue, whose size 0 leaves as it is. Returns the next alarm."""
    net, order = box.value, own.value.orders[agent]
    order["destination"], order["channel"], order["size_bytes"] = destination, channel, size_bytes
    order["tx_power_mw"], order["drawn_mw"] = tx_power_mw, drawn_mw
    net.port.events.reschedule(net.stack[2 * agent + MAC]["first_timer"] + 0, now_ns)
    return net.next_alarm()


@kernel
def sense(box: Box[Network], agent: int, channel: int, now_ns: int) -> bool:
    return box.value.senses_busy(agent, channel, now_ns, now_ns)
