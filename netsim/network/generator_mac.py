"""The MAC of nodes that a user's generator plays: it sends on orders, and pauses the engine to report."""

from typing import Any, NamedTuple

import numpy as np

from netsim.core.arrays import Bools, Floats, Ints, Records
from netsim.core.jit import Box, kernel
from netsim.layers.mac import mac
from netsim.layers.node import Node
from netsim.layers.records import DATA
from netsim.network.state import MAC, Network
from netsim.spectrum.frames import EVERYONE

HEAD_OF_QUEUE = -2  # in place of a destination
_HELD_ARRIVALS = 1024
_FRAMES, _ARRIVALS, _NOTICES, _TIME_NS = range(4)
SENT = -1  # in a notice, in place of the origin of a packet that has come to the head of the queue
_HEARD = np.dtype(
    [(name, "i8") for name in ("sender", "channel", "time_ns", "end")]
)  # `end` is in `receivers`
_NOTICE = np.dtype([(name, "i8") for name in ("agent", "origin", "next_hop", "created_ns")])
_ORDER = np.dtype(
    [(name, "f8") for name in ("size_bytes", "tx_power_mw", "drawn_mw")]
    + [("destination", "i4"), ("channel", "i4")]
)


@mac
class GeneratorMac(NamedTuple):
    """It pauses for a notice, or for a frame that someone waits for. Other frames are reported with the next."""

    flow: int  # of the packets that generators make themselves
    sources: Ints  # by agent, its number as a source of that flow
    orders: Records  # by agent
    heading: Ints  # the rows in use of the next three, and the time
    heard: Records  # frames
    receivers: Ints  # of those frames
    notices: Records
    powers_mw: Floats  # beside `receivers`
    arrivals: Ints  # by node, in the whole run
    is_waiting: Bools  # by node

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
        notice = self.notify(node, packet["origin"] + 0)
        notice["next_hop"], notice["created_ns"] = packet["next_hop"], packet["created_ns"]

    def on_sent(self, node: Node, frame: Any) -> None:
        node.finish(node.packet(frame["packet"] + 0))
        self.notify(node, SENT)

    def on_frame(self, node: Node, frame: Any) -> None:
        if frame["kind"] == DATA and (frame["receiver"] == node.agent or frame["receiver"] == EVERYONE):
            heading, last = self.heading, self.heard[max(self.heading[_FRAMES] - 1, 0)]
            if not (
                heading[_FRAMES] and last["sender"] == frame["sender"] and last["time_ns"] == node.now_ns
            ):
                last = self.heard[heading[_FRAMES]]
                last["sender"], last["channel"], last["time_ns"] = (
                    frame["sender"],
                    frame["channel"],
                    node.now_ns,
                )
                heading[_FRAMES] += 1
            self.receivers[heading[_ARRIVALS]], self.powers_mw[heading[_ARRIVALS]] = (
                node.agent,
                frame["power_mw"],
            )
            last["end"] = heading[_ARRIVALS] = heading[_ARRIVALS] + 1
            self.arrivals[node.agent] += 1
            if self.is_waiting[node.agent] or heading[_ARRIVALS] >= _HELD_ARRIVALS:
                heading[_TIME_NS] = node.now_ns
                node.pause()

    def notify(self, node: Node, origin: int) -> Any:
        notice = self.notices[self.heading[_NOTICES]]
        notice["agent"], notice["origin"], self.heading[_TIME_NS] = node.agent, origin, node.now_ns
        self.heading[_NOTICES] += 1
        node.pause()
        return notice


def new_generator_mac(count: int, flow: int, sources: Ints) -> GeneratorMac:
    return GeneratorMac(
        flow=flow,
        sources=sources,
        orders=np.zeros(count, _ORDER),
        heading=np.zeros(4, np.int64),
        heard=np.zeros(_HELD_ARRIVALS + 1, _HEARD),
        receivers=np.zeros(_HELD_ARRIVALS + count, np.int64),
        notices=np.zeros(2 * count, _NOTICE),
        powers_mw=np.zeros(_HELD_ARRIVALS + count),
        arrivals=np.zeros(count, np.int64),
        is_waiting=np.zeros(count, np.bool_),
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
