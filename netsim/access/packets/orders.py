"""Entries for what decides outside the network when to send: a slotted protocol, or a user's generator."""

import numpy as np

from netsim.access.packets import mac, queues
from netsim.access.packets.state import ACCESS, ARRIVAL, Network
from netsim.access.packets.traffic import Traffic
from netsim.access.slotted.base import Board
from netsim.core.arrays import Bools, Ints
from netsim.core.environment import NEVER_NS
from netsim.core.jit import Box, kernel, rule
from netsim.spectrum.frames import EVERYONE
from netsim.spectrum.slots import BUSY, IDLE, MONITOR, TRANSMIT

HEAD_OF_QUEUE = -2  # in place of a destination


@rule
def _order(net: Network, node: int, place: int, channel: int, airtime_ns: int, now_ns: int) -> None:
    state = net.nodes[node]
    state["serving"], state["event"], state["airtime_ns"] = place, mac.PACKET, airtime_ns
    state["under_order"], net.mac_states[node, mac.CHANNEL] = True, channel
    net.set_timer(ACCESS, node, now_ns)


@kernel
def order_frame(
    box: Box[Network],
    node: int,
    destination: int,
    channel: int,
    airtime_ns: int,
    power_scale: float,
    drawn_mw: float,
    now_ns: int,
) -> int:
    """Send the first packet in the queue, or a new one, and return the next alarm. The log needs room for a packet."""
    net = box.value
    place = net.nodes[node]["head"]
    if destination != HEAD_OF_QUEUE:
        place = net.queues.shape[1] - 1
        queues.create_packet(net, node, net.queues[node, place], destination, now_ns)
    net.nodes[node]["power_scale"], net.nodes[node]["drawn_mw"] = power_scale, drawn_mw
    _order(net, node, place, channel, airtime_ns, now_ns)
    return net.next_alarm()


@kernel
def order_retreat(box: Box[Network], node: int, now_ns: int) -> None:
    """A node that has left gives its queue up: now, or else after the frame in hand."""
    state = box.value.nodes[node]
    if state["length"] and not state["under_order"]:
        queues.serve_head(box.value, node, now_ns)


@kernel
def sense(box: Box[Network], node: int, channel: int, time_ns: int) -> bool:
    return box.value.medium.sounds_busy_at(node, channel, time_ns, time_ns)


@kernel
def order_slot(box: Box[tuple[Network, Board, Bools]], now_ns: int) -> None:
    """Each agent that chose to transmit sends a packet. Without one it sends filler if it learns, or else idles."""
    net, board, present = box.value
    air = board.air
    for node in range(len(present)):
        if present[node] and air.modes[node] == TRANSMIT:
            state, place = net.nodes[node], net.nodes[node]["head"]
            state["filling"] = not (state["length"] and net.queues[node, place]["ready_ns"] <= now_ns)
            if state["filling"]:
                place = net.queues.shape[1] - 1
                net.queues[node, place]["destination"] = max(
                    queues.destination_of(net, node, now_ns), EVERYONE
                )
            if state["filling"] and not board.strategies.are_learned():
                air.modes[node] = IDLE
            else:
                _order(net, node, place, air.channels[node], net.airtime_ns, now_ns)


@kernel
def report_slot(box: Box[tuple[Network, Board, Bools]], start_ns: int) -> None:
    net, board, present = box.value
    air = board.air
    for node in range(len(present)):
        outcome = air.blocked[air.channels[node]]
        if present[node] and not outcome:
            if air.modes[node] == TRANSMIT:
                outcome = net.nodes[node]["slot_outcome"]
            elif air.modes[node] == MONITOR:
                outcome = BUSY * net.medium.sounds_busy_at(node, air.channels[node], start_ns, start_ns + 1)
        air.outcomes[node] = outcome


@kernel
def first_timers(traffic: Traffic, key: int) -> Ints:
    count = len(traffic.destinations)
    due_ns = np.full(4 * count, NEVER_NS)
    for node in range(count):
        due_ns[count + 3 * node + ARRIVAL - 1] = traffic.arrival_ns(key, node, 0, 0)
    return due_ns
