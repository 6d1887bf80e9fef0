"""A packet's life, from when it arises until it leaves its queue."""

from typing import Any

from netsim.access.packets import mac
from netsim.access.packets.ledger import ACCESS_FAILED, QUEUE_FULL
from netsim.access.packets.state import ACCESS, ARRIVAL, Network
from netsim.access.packets.traffic import FLOOD, NEAREST, SATURATED
from netsim.core.jit import rule
from netsim.core.streams import branch, uniform
from netsim.spectrum.frames import EVERYONE


@rule
def create_packet(net: Network, node: int, packet: Any, destination: int, now_ns: int) -> None:
    state = net.nodes[node]
    packet["number"], packet["origin"], packet["created_ns"], packet["ready_ns"] = (
        state["packets"],
        node,
        now_ns,
        now_ns,
    )
    packet["flood"] = net.floods.open_flood(node) if destination == FLOOD else -1
    packet["destination"], packet["fate"], packet["settled"] = (
        max(destination, EVERYONE),
        ACCESS_FAILED,
        False,
    )
    state["packets"] += 1
    net.ledger.nodes[node]["packets"] += now_ns >= net.ledger.warmup_ns
    if net.packet_log.enabled:
        row = net.packet_log.rows[net.packet_log.claim()]
        row["time_ns"], row["agent"] = now_ns, node
        row["packet"], row["destination"] = packet["number"], packet["destination"]


@rule
def destination_of(net: Network, node: int, now_ns: int) -> int:
    destination = net.traffic.destinations[node]
    return net.medium.audience.places.nearest_to(node, now_ns) if destination == NEAREST else int(destination)


@rule
def arrive(net: Network, node: int, now_ns: int, spare: Any) -> bool:
    """A packet arises. Returns whether it found the queue full, and was left in `spare` to be written off."""
    state = net.nodes[node]
    state["arrivals"] += 1
    net.set_timer(ARRIVAL, node, net.traffic.arrival_ns(net.keys[0], node, state["arrivals"], now_ns))
    if not net.medium.radios[node]["on"]:
        return False
    full = state["length"] == net.queues.shape[1] - 1
    create_packet(net, node, spare if full else _tail(net, node), destination_of(net, node, now_ns), now_ns)
    if not full:
        _lengthen(net, node, now_ns)
    return bool(full)


@rule
def pass_on(net: Network, node: int, packet: Any, now_ns: int) -> None:
    """Queue a copy of a flood that the node has just heard for the first time."""
    if net.nodes[node]["length"] == net.queues.shape[1] - 1:
        net.floods.note_loss(packet["flood"], QUEUE_FULL)
        return
    copy, key = _tail(net, node), branch(branch(net.keys[3], packet["origin"]), packet["number"])
    copy["number"], copy["origin"], copy["created_ns"] = (
        packet["number"],
        packet["origin"],
        packet["created_ns"],
    )
    copy["flood"], copy["destination"], copy["fate"], copy["settled"] = (
        packet["flood"],
        EVERYONE,
        ACCESS_FAILED,
        False,
    )
    copy["ready_ns"] = now_ns + int(uniform(key, node) * net.traffic.jitter_ns)
    net.floods.copies[packet["flood"]] += 1
    _lengthen(net, node, now_ns)


@rule
def remove_served(net: Network, node: int, now_ns: int) -> None:
    state, capacity = net.nodes[node], net.queues.shape[1] - 1
    state["under_order"], queued = False, state["serving"] < capacity
    if queued:
        state["head"] = state["head"] + 1 if state["head"] + 1 < capacity else 0
        state["length"] -= 1
    if state["length"]:
        serve_head(net, node, now_ns)
    elif queued:
        refill(net, node, now_ns)
    net.news.notify(node, True)


@rule
def refill(net: Network, node: int, now_ns: int) -> None:
    if net.traffic.law == SATURATED and net.traffic.arrival_ns(0, node, 0, 0) == 0:
        net.set_timer(ARRIVAL, node, now_ns)


@rule
def write_off(net: Network, node: int, packet: Any, outcome: int, now_ns: int) -> None:
    """The node is through with a packet. Any intended receiver that has no outcome yet gets this one."""
    medium = net.medium
    if packet["flood"] >= 0:
        if not packet["settled"]:
            net.floods.note_loss(packet["flood"], outcome)
        net.floods.release(packet, net.ledger, medium.radios, now_ns)
    elif packet["settled"]:
        return
    elif packet["destination"] != EVERYONE:
        net.ledger.settle(packet, packet["destination"], outcome, now_ns)
    else:
        audience, scale, count = medium.audience, net.nodes[node]["power_scale"], len(net.nodes)
        if not medium.ideal:
            count = audience.find(node, audience.places.place_of(node, now_ns), now_ns, 0, scale)
        for place in range(count):
            other = place if medium.ideal else audience.nodes[place]
            if other != node and medium.expects(
                other, 1e300 if medium.ideal else audience.means_mw[place] * scale
            ):
                net.ledger.settle(packet, other, outcome, now_ns)
    packet["settled"] = True  # the place after the ring is looked at again when time is up


@rule
def _tail(net: Network, node: int) -> Any:
    return net.queues[node, (net.nodes[node]["head"] + net.nodes[node]["length"]) % (net.queues.shape[1] - 1)]


@rule
def _lengthen(net: Network, node: int, now_ns: int) -> None:
    net.nodes[node]["length"] += 1
    if net.nodes[node]["length"] == 1:
        serve_head(net, node, now_ns)


@rule
def serve_head(net: Network, node: int, now_ns: int) -> None:
    state = net.nodes[node]
    if net.mac.ordered and net.medium.radios[node]["on"]:
        net.news.notify(node, False)
    elif net.mac.ordered:
        state["serving"], state["event"] = state["head"], mac.LEFT
        net.set_timer(ACCESS, node, now_ns)
    else:
        state["serving"], state["event"] = state["head"], mac.PACKET
        net.set_timer(ACCESS, node, max(now_ns, net.queues[node, state["head"]]["ready_ns"]))
