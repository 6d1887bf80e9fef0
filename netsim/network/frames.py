"""A frame's start and its end, where its packet goes up at the nodes that it reached."""

import math
from typing import Any

from netsim.core.errors import InputError
from netsim.core.jit import rule
from netsim.core.streams import branch
from netsim.layers import application, mac, routing
from netsim.layers import port as requests
from netsim.layers.records import ALL_NODES, DATA, DELIVERED, NO_ROUTE, NONE, is_group
from netsim.network.packets import resolve
from netsim.network.state import FRAMES_ENDED, FRAMES_STARTED, MAC, ROUTING, Network
from netsim.phy.base import airtime_ns
from netsim.spectrum.frames import ARRIVED, COLLIDED, EVERYONE, TOO_WEAK
from netsim.spectrum.medium import FRAME_ENDS, FRAME_STARTS


@rule
def start_frame(net: Network, agent: int, now_ns: int) -> None:
    port, medium, node, sent = net.port, net.medium, net.nodes[agent], net.port.frames[agent]
    if node["frame_is_orphan"]:  # the node left between its MAC's call and now
        sent["is_on_air"] = node["frame_is_orphan"] = False
        if sent["packet"] != NONE and not port.packets[sent["packet"]]["is_queued"]:
            port.request(
                requests.RELEASE, agent, sent["packet"] + 0, port.packets[sent["packet"]]["fate"] + 0
            )
        return
    if not (0 <= sent["channel"] < len(medium.channels) and 0 <= sent["mode"] < len(port.modes)):
        raise InputError("a MAC sent on a channel, or in a mode, that there is not")
    mode, packet, is_data = (
        port.modes[sent["mode"]],
        port.packets[max(sent["packet"], 0)],
        sent["kind"] == DATA,
    )
    end_ns = now_ns + airtime_ns(mode, sent["size_bytes"])
    sent["receiver"] = resolve(net, agent, sent["receiver"] + 0, now_ns)
    if is_data and packet["origin"] == agent and net.wants(packet["flow"] + 0, application.SENDING):
        net.tell_flow(packet["flow"] + 0, agent, application.SENDING, sent["packet"] + 0)
    node["frames"] += 1
    number = node["frame"] = medium.open_frame(agent, sent["channel"] + 0, now_ns, end_ns)
    frame = medium.frames.numbered(number)
    frame["key"], frame["receiver"] = branch(branch(net.frame_key, agent), node["frames"]), sent["receiver"]
    frame["power_mw"], frame["bits_per_ns"] = (
        sent["tx_power_mw"],
        mode["has_bit_errors"] * mode["bitrate_bps"] / 1e9,
    )
    if medium.by_power:
        net.ask_judge(FRAME_STARTS, number, now_ns)
    port.events.reschedule(agent, end_ns)
    if net.has_watchers:  # a nanosecond later, since those who send at this same instant cannot know of it
        port.events.reschedule(len(net.nodes) + FRAMES_STARTED, now_ns + 1)

    counters = net.counters
    counted = now_ns >= counters.warmup_ns
    counters.frames[agent, sent["kind"]] += counted
    if is_data:
        counters.sources[packet["source"]]["transmissions"] += counted
    on_air_ns = max(min(end_ns, net.end_ns) - max(now_ns, counters.warmup_ns), 0)
    counters.agents[agent]["on_air_ns"] += on_air_ns
    counters.agents[agent]["transmit_pj"] += on_air_ns * sent["drawn_mw"]
    if net.frame_log.enabled:
        row = net.frame_log.rows[net.frame_log.claim()]
        row["time_ns"], row["agent"], row["frame"], row["channel"] = (
            now_ns,
            agent,
            sent["kind"],
            sent["channel"],
        )
        row["next_hop"], row["airtime_s"] = sent["receiver"], (end_ns - now_ns) / 1e9
        row["destination"] = packet["destination"] if sent["packet"] != NONE else sent["receiver"]
        row["origin"], row["packet"] = (
            packet["origin"] if is_data else -1,
            packet["number"] if is_data else -1,
        )


@rule
def end_frame(net: Network, sender: int, now_ns: int) -> None:
    port, medium, counters, sent = net.port, net.medium, net.counters, net.port.frames[sender]
    frame, packet = medium.frames.numbered(net.nodes[sender]["frame"]), port.packets[max(sent["packet"], 0)]
    original, is_data, has_packet = (
        port.packets[packet["original"]],
        sent["kind"] == DATA,
        sent["packet"] != NONE,
    )
    was_handed_over, counted = packet["handed_over"], is_data and frame["start_ns"] >= counters.warmup_ns
    net.ask_judge(FRAME_ENDS, net.nodes[sender]["frame"], now_ns)
    collided, last_verdict, arrivals, deliveries = (
        not medium.by_power and frame["overlapped"] > 0,
        ARRIVED,
        0,
        0,
    )
    for index in range(medium.found[0], medium.found[1]):
        reception = medium.receptions.numbered(index)
        node, verdict, intended = reception["node"] + 0, reception["verdict"] + 0, reception["intended"]
        if verdict == ARRIVED:
            arrivals += 1
            counters.agents[node]["receptions"] += counted
            if net.reception_log.enabled:
                row = net.reception_log.rows[net.reception_log.claim()]
                row["time_ns"], row["agent"], row["sender"], row["frame"] = now_ns, node, sender, sent["kind"]
                row["channel"], row["intended"] = sent["channel"], intended
                row["power_dbm"] = 10 * math.log10(reception["power_mw"])
            sent["power_mw"] = reception["power_mw"]
            net.tell(2 * node + MAC, node, mac.FRAME, sender)
            if has_packet:
                deliveries += _pass_up(net, packet, original, sent["receiver"] + 0, node, intended, now_ns)
        elif intended:
            last_verdict = verdict
            collided |= medium.is_collision(frame, node, verdict)
            if has_packet:
                _note_failure(net, packet, original, sent["receiver"] + 0, node, verdict, now_ns)

    unicast = sent["receiver"] != EVERYONE
    sent["verdict"] = last_verdict if unicast else COLLIDED * collided
    if has_packet and not unicast:
        packet["handed_over"] = True
        original["is_settled"] |= original["destination"] == EVERYONE
        if original["loss"] == NO_ROUTE:
            original["loss"] = TOO_WEAK  # for those that no frame comes near
    if is_data:
        if deliveries:
            counters.count_deliveries(packet, deliveries, now_ns)
        if packet["created_ns"] >= counters.warmup_ns:
            reached = arrivals if original["destination"] == EVERYONE else deliveries
            counters.sources[packet["source"]]["reached"] += reached
        useful = deliveries > 0 or packet["handed_over"] > was_handed_over if unicast else arrivals > 0
        counters.count_frame(frame, collided, useful)
    net.nodes[sender]["frame_is_over"] = True
    port.events.reschedule(net.nodes[sender]["wake_timer"] + 0, now_ns)
    if net.has_watchers:
        port.events.reschedule(len(net.nodes) + FRAMES_ENDED, now_ns)


@rule
def _note_failure(
    net: Network, packet: Any, original: Any, receiver: int, node: int, verdict: int, now_ns: int
) -> None:
    """The frame was intended for this node."""
    destination = original["destination"]
    if receiver == node:
        packet["fate"] = verdict
        if is_group(destination) and net.port.is_destination(node, original):
            original["last_receiver"] = node
    elif original["flow"] == NONE or original["is_settled"]:
        return
    elif destination == EVERYONE:
        net.counters.settle(packet, node, verdict, now_ns)
    elif destination == ALL_NODES:
        if net.visits.fates[original["row"], node] != DELIVERED:
            net.visits.fates[original["row"], node] = verdict
    elif net.port.is_destination(node, original):
        original["loss"], original["last_receiver"] = verdict, node


@rule
def _pass_up(
    net: Network, packet: Any, original: Any, receiver: int, node: int, intended: bool, now_ns: int
) -> bool:
    """The frame has arrived at this node. Returns whether that is a new delivery."""
    destination, flow, handle = original["destination"], original["flow"] + 0, packet["handle"] + 0
    is_addressed, is_new = receiver == EVERYONE, True
    if receiver == node and not packet["handed_over"]:  # or else it is a repeat, after a lost acknowledgment
        is_addressed = packet["handed_over"] = True
        original["loss"] = NO_ROUTE
    if is_addressed and original["row"] != NONE:
        is_new = net.visits.fates[original["row"], node] != DELIVERED
        net.visits.fates[original["row"], node] = DELIVERED
    delivered = False
    if flow != NONE:
        if destination == EVERYONE:
            delivered = intended and not original["is_settled"]
        elif destination == ALL_NODES:
            delivered = is_new and is_addressed
        elif (is_addressed or is_group(destination)) and net.port.is_destination(node, original):
            delivered, original["is_settled"] = not original["is_settled"], True
        if delivered:
            net.counters.settle(packet, node, DELIVERED, now_ns)
        if is_new and net.wants(flow, application.PACKET):
            net.tell_flow(flow, node, application.PACKET, handle)
    if is_addressed:
        net.tell(2 * node + ROUTING, node, routing.RECEIVE if is_new else routing.DUPLICATE, handle)
    return bool(delivered)
