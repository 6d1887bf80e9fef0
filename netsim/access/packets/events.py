"""What happens at each of a network's timers. Both drivers run this one loop."""

import math
from typing import Any

from netsim.access.packets import mac, queues
from netsim.access.packets.ledger import ACCESS_FAILED, DELIVERED, IN_FLIGHT, QUEUE_FULL
from netsim.access.packets.state import (
    ACCESS,
    ACK,
    ACK_DUE,
    ARRIVAL,
    DATA,
    FILLER,
    FRAME_END,
    Network,
)
from netsim.core.environment import NEVER_NS
from netsim.core.jit import Box, call_address, kernel, rule
from netsim.core.streams import branch
from netsim.spectrum import slots
from netsim.spectrum.frames import ARRIVED, COLLIDED, EVERYONE, RECEIVER_BUSY, TOO_WEAK

_STILL_TO_SEND = -1  # in place of an event: the radio was taken when the protocol said SEND
_TIME_IS_UP = -2  # in place of an event: write the queue off
_NOTHING = -1
NEEDS_ROOM, MORE_DUE = -1, -2


@kernel
def run_events(box: Box[Network], before_ns: int, ends_until_ns: int, most: int) -> int:
    """Timers before a time, and frame ends up to another. Returns the next alarm, or else NEEDS_ROOM,
    or MORE_DUE after `most` timers. It pauses when a user's generator has news.
    """
    net = box.value
    agenda, count = net.agenda, len(net.nodes)
    for done in range(most + 1):
        now_ns, index = agenda.due_ns[1], agenda.owner[1]
        if (now_ns >= before_ns and (index >= count or now_ns > ends_until_ns)) or net.news.is_waiting():
            break
        if done == most:
            return MORE_DUE
        if net.needs_room():
            return NEEDS_ROOM
        net.ledger.sample_before(now_ns)
        net.news.note_timer(index, now_ns)
        if index < count:
            _end_frame(net, index, now_ns)
        else:
            node, timer = divmod(index - count, 3)
            _fire(net, node, timer + 1, now_ns)
    return net.next_alarm()


@rule
def _fire(net: Network, node: int, timer: int, now_ns: int) -> None:
    """The costly steps, sending and writing off, each stand here once, so that they are compiled once."""
    state, command = net.nodes[node], _NOTHING
    packet, outcome = net.queues[len(net.nodes), 0], _NOTHING
    if timer == ARRIVAL:
        outcome = QUEUE_FULL if queues.arrive(net, node, now_ns, packet) else _NOTHING
    elif timer == ACK_DUE:
        net.set_timer(ACK_DUE, node, NEVER_NS)
        if not net.medium.radios[node]["on"]:
            _stop_acknowledging(net, node, now_ns)
            return
    elif state["event"] == _TIME_IS_UP:
        packet = _last_in_hand(net, node)
        # A frame that has failed is not sent again unless frames are acknowledged.
        lost = packet["fate"] != ACCESS_FAILED and not net.mac.ack_ns
        outcome = packet["fate"] if lost else IN_FLIGHT
    else:
        command, packet = _consult(net, node, now_ns), net.in_service(node)
        if command in (mac.DONE, mac.GIVE_UP):
            outcome = ACCESS_FAILED if command == mac.GIVE_UP else packet["fate"]

    if timer == ACK_DUE or command == mac.SEND:
        _send(net, node, timer == ACK_DUE, now_ns)
    elif outcome != _NOTHING:
        queues.write_off(net, node, packet, outcome, now_ns)
        if command != _NOTHING:
            queues.remove_served(net, node, now_ns)


@rule
def _consult(net: Network, node: int, now_ns: int) -> int:
    """Tell the protocol what has happened, and carry out its waiting and sensing."""
    state, mac_state = net.nodes[node], net.mac_states[node]
    mac_state[mac.NODE], mac_state[mac.UNICAST] = node, net.in_service(node)["destination"] != EVERYONE
    event, command, due_ns = state["event"], mac.SENSE, NEVER_NS
    while command == mac.SENSE:
        state["reactions"] += 1
        key = branch(branch(net.keys[1], node), state["reactions"])
        command = mac.SEND
        if event != _STILL_TO_SEND:
            command = int(
                call_address(net.mac.address, (net.mac.parameters, mac_state, event + 0, now_ns, key))
            )
        if command == mac.SENSE:
            channel, since_ns = mac_state[mac.CHANNEL], max(now_ns - net.mac.sensing_ns, 0)
            busy = state["ack_to"] >= 0 or net.medium.sounds_busy_at(node, channel, since_ns, now_ns)
            event = mac.BUSY if busy else mac.CLEAR
    if command == mac.WAIT:
        state["event"], due_ns = mac.TIMER, now_ns + mac_state[mac.WAIT_NS]
    elif command == mac.SEND and not net.medium.radios[node]["on"]:
        command = mac.GIVE_UP
    elif command == mac.SEND and state["ack_to"] >= 0:
        state["event"], command = _STILL_TO_SEND, mac.WAIT
    net.set_timer(ACCESS, node, due_ns)
    return command


@rule
def _send(net: Network, node: int, acknowledges: bool, now_ns: int) -> None:
    state, packet, ledger = net.nodes[node], net.in_service(node), net.ledger
    kind, airtime_ns = FILLER if state["filling"] else DATA, state["airtime_ns"]
    channel, destination = net.mac_states[node, mac.CHANNEL], packet["destination"]
    if acknowledges:
        kind, airtime_ns, channel, destination = ACK, net.mac.ack_ns, state["ack_channel"], state["ack_to"]
    state["frames"] += 1
    key, end_ns = branch(branch(net.keys[2], node), state["frames"]), now_ns + airtime_ns
    state["frame"] = net.medium.begin(node, channel, now_ns, end_ns, key, state["power_scale"], destination)
    state["sending"] = kind
    if len(net.gossip.actions):
        state["content"] = net.gossip.actions[node]
    net.set_timer(FRAME_END, node, end_ns)

    counts, counted = ledger.nodes[node], now_ns >= ledger.warmup_ns
    counts["transmissions"] += counted & (kind == DATA)
    counts["acknowledgments"] += counted & (kind == ACK)
    on_air_ns = max(min(end_ns, net.end_ns) - max(now_ns, ledger.warmup_ns), 0)
    counts["on_air_ns"] += on_air_ns
    counts["transmit_pj"] += on_air_ns * state["drawn_mw"]
    if net.frame_log.enabled:
        row = net.frame_log.rows[net.frame_log.claim()]
        row["time_ns"], row["agent"], row["frame"], row["channel"] = now_ns, node, kind, channel
        row["destination"], row["airtime_s"] = destination, airtime_ns / 1e9
        row["origin"], row["packet"] = (packet["origin"], packet["number"]) if kind == DATA else (-1, -1)


@rule
def _end_frame(net: Network, sender: int, now_ns: int) -> None:
    state, medium, packet = net.nodes[sender], net.medium, net.in_service(sender)
    frame, kind = medium.frames.numbered(state["frame"]), state["sending"]
    net.set_timer(FRAME_END, sender, NEVER_NS)
    first, end = medium.finish(state["frame"])
    collided, last_verdict, arrivals, deliveries = medium.ideal and frame["overlapped"] > 0, ARRIVED, 0, 0
    for index in range(first, end):
        hearing = medium.hearings.numbered(index)
        node, verdict = hearing["node"], hearing["verdict"]
        if verdict == ARRIVED:
            arrivals += 1
            _receive(net, frame, hearing, kind, now_ns)
        if hearing["intended"]:
            last_verdict = verdict
            collided |= verdict == COLLIDED or (verdict == RECEIVER_BUSY and _busy_here(net, frame, node))
        if kind == DATA:
            deliveries += _deliver(net, packet, hearing, now_ns)

    unicast = frame["destination"] != EVERYONE
    if kind == ACK:
        _stop_acknowledging(net, sender, now_ns)
        if last_verdict == ARRIVED:
            _wake(net, frame["destination"], mac.ACKNOWLEDGED, now_ns)
        return
    if kind == DATA:
        packet["settled"] |= not unicast
        reached = deliveries if unicast or packet["flood"] >= 0 else arrivals
        net.ledger.nodes[packet["origin"]]["reached"] += reached * (
            packet["created_ns"] >= net.ledger.warmup_ns
        )
        net.ledger.count_delay(packet, deliveries, now_ns)
        net.ledger.count_frame(frame, collided, deliveries > 0 if unicast else arrivals > 0)
    failed = last_verdict != ARRIVED if unicast else collided
    weak = unicast and last_verdict == TOO_WEAK
    state["slot_outcome"] = slots.TOO_WEAK if weak else slots.COLLIDED if failed else slots.SUCCESS
    _wake(net, sender, mac.SENT, now_ns)


@rule
def _stop_acknowledging(net: Network, node: int, now_ns: int) -> None:
    net.nodes[node]["ack_to"] = -1
    if net.nodes[node]["event"] == _STILL_TO_SEND:
        net.set_timer(ACCESS, node, now_ns)


@rule
def _busy_here(net: Network, frame: Any, node: int) -> bool:
    """Whether a receiver was busy with another frame on this channel, and not with something else."""
    medium = net.medium
    radio = medium.radios[node]
    sent_here = net.nodes[node]["frames"] > 0 and radio["sent_on"] == frame["channel"] and radio["on"]
    return bool(frame["overlapped"] and (medium.listens(node, frame) or sent_here))


@rule
def _receive(net: Network, frame: Any, hearing: Any, kind: int, now_ns: int) -> None:
    node, sender = hearing["node"], frame["sender"]
    if net.reception_log.enabled:
        row = net.reception_log.rows[net.reception_log.claim()]
        row["time_ns"], row["agent"], row["sender"], row["frame"] = now_ns, node, sender, kind
        row["channel"], row["intended"] = frame["channel"], hearing["intended"]
        row["power_dbm"] = 10 * math.log10(hearing["power_mw"])
    if kind != DATA:
        return
    net.ledger.nodes[node]["receptions"] += frame["start_ns"] >= net.ledger.warmup_ns
    if len(net.gossip.actions):
        net.gossip.memory[node, sender], net.gossip.heard_ns[node, sender] = (
            net.nodes[sender]["content"],
            now_ns,
        )
    if (frame["destination"] == node) | (frame["destination"] == EVERYONE):
        net.news.note_arrival(node, hearing["power_mw"])
    if frame["destination"] == node and net.mac.ack_ns and net.nodes[node]["ack_to"] < 0:
        net.nodes[node]["ack_to"], net.nodes[node]["ack_channel"] = sender, frame["channel"]
        net.set_timer(ACK_DUE, node, now_ns + net.mac.ack_gap_ns)


@rule
def _deliver(net: Network, packet: Any, hearing: Any, now_ns: int) -> bool:
    """Record what a data frame did for its packet at one node. Returns whether that is a new delivery."""
    node, verdict, flood = hearing["node"], hearing["verdict"], packet["flood"]
    if flood >= 0:
        if net.floods.fates[flood, node] == DELIVERED or not (verdict == ARRIVED or hearing["intended"]):
            return False
        net.floods.fates[flood, node] = verdict
        if verdict != ARRIVED:
            return False
        queues.pass_on(net, node, packet, now_ns)
    elif not hearing["intended"] or packet["settled"]:
        return False
    elif packet["destination"] != EVERYONE:
        packet["fate"], packet["settled"] = verdict, verdict == ARRIVED
        if verdict != ARRIVED:
            return False  # it may be sent again
    net.ledger.settle(packet, node, verdict, now_ns)
    return bool(verdict == ARRIVED)


@rule
def _wake(net: Network, node: int, event: int, now_ns: int) -> None:
    net.nodes[node]["event"] = event
    net.set_timer(ACCESS, node, now_ns)


@rule
def _last_in_hand(net: Network, node: int) -> Any:
    """Take one packet from a node whose time is up. Its timer stays due until the last."""
    state, capacity = net.nodes[node], net.queues.shape[1] - 1
    state["length"] -= 1
    if state["length"] >= 0:
        return net.queues[node, (state["head"] + state["length"]) % capacity]
    net.set_timer(ACCESS, node, NEVER_NS)
    return net.queues[node, capacity]


@kernel
def call_time(agenda: Any, nodes: Any, now_ns: int) -> None:
    """Replace all timers by ones that write every packet still held off as in flight."""
    count = len(nodes)
    for index in range(4 * count):
        is_access = index >= count and (index - count) % 3 == ACCESS - 1
        agenda.reschedule(index, now_ns if is_access else NEVER_NS)
    for node in range(count):
        nodes[node]["event"] = _TIME_IS_UP
