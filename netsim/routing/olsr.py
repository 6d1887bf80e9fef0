"""Optimized Link State Routing (RFC 3626), for nodes with one interface and the default willingness.

Every HELLO and TC lists its whole set. So a node's two-hop and topology sets are just the last message that it has
from each origin, and each message's lists are stored once, at its origin.
"""

from typing import Any, Literal, NamedTuple

import numpy as np

from netsim.core.arrays import Ints, Records
from netsim.core.settings import setting
from netsim.layers.layer import Layer
from netsim.layers.node import Node
from netsim.layers.records import NONE
from netsim.layers.routing import RoutingContext, routing
from netsim.routing.bitsets import contains, count_common, exclude, include, lowest_member, words_for
from netsim.routing.control import Control, new_control
from netsim.routing.relaying import Interval, RelayingModel, belongs_to, forget, needs_route
from netsim.spectrum.frames import EVERYONE

# Section 18.3: a message holds for this many of its intervals, and MAXJITTER is this share of the HELLO's.
HOLD_INTERVALS, JITTER_SHARE = 3, 0.25
# Sections 3.3, 6.1 and 9.1. The last is an address, or a link code, or the fixed part of a HELLO or a TC.
PACKET_HEADER_BYTES, MESSAGE_HEADER_BYTES, WORD_BYTES = 4, 12, 4

_HELLO, _TC, _FLUSH = range(3)  # timers; the first two are also the kinds of message
# The lists of a HELLO, and then that of a TC
_HEARD, _SYMMETRIC, _MPRS, _LOST, _SELECTORS = range(5)
# So many of each origin's messages are kept. One that arrives when half as many have followed it is ignored.
_VERSIONS = 32
_MOST_WAITING = 64  # messages, which are then sent without more jitter

_MESSAGE = np.dtype([(name, "i4") for name in ("kind", "origin", "number", "size_bytes")])
_STATE = np.dtype(
    [
        (name, "i8")
        for name in ("hello_ns", "tc_ns", "hop_limit", "hellos", "tcs", "first_waiting", "tc_until_ns")
    ]
    + [("link_feedback", "i8")]
)
# What one node knows of another. The first three are L_ASYM_time, L_SYM_time and L_time.
_PEER = np.dtype(
    [(f"{name}_until_ns", "i8") for name in ("heard", "symmetric", "listed", "selector", "topology")]
    + [("symmetric_since_ns", "i8"), ("hello", "i4"), ("tc", "i4")]
)


@routing
class Olsr(NamedTuple):
    control: Control
    states: Records
    peers: Records  # [agent, other]
    lists: Ints  # [origin, a message's number % _VERSIONS, which list]: a bitset
    # Scratch
    pending: Ints  # a bitset: the two-hop neighbors yet to cover, or the nodes yet to reach
    covered: Ints  # two bitsets: by at least one neighbor, and by at least two
    visited: Ints
    first_hops: Ints
    formed_ns: Ints  # of the way to each node

    def on_start(self, node: Node) -> None:
        state = self.states[node.agent]
        state["first_waiting"], state["tc_until_ns"] = self.control.next_number(node.agent), 0
        node.set_timer(_HELLO, self.jitter_ns(node, 0))
        node.set_timer(_TC, int(node.uniform(1) * state["tc_ns"]))

    def on_stop(self, node: Node) -> None:
        forget(self.peers[node.agent])

    def on_timer(self, node: Node, timer: int) -> None:
        state = self.states[node.agent]
        if timer == _HELLO:
            self.write_hello(node)
            node.set_timer(_HELLO, state["hello_ns"] - self.jitter_ns(node, 0))
        elif timer == _TC:
            self.write_tc(node)
            node.set_timer(_TC, state["tc_ns"] - min(self.jitter_ns(node, 0), state["tc_ns"] // 2))
        self.flush(node)

    def on_send(self, node: Node, packet: Any) -> None:
        self.relay(node, packet)

    def on_receive(self, node: Node, packet: Any) -> None:
        if packet["flow"] != NONE:
            self.relay(node, packet)
            return
        sender = packet["sender"] + 0
        first, end = self.control.receive(node, packet)
        for number in range(first, end):
            message = self.control.message(sender, number)
            if message["kind"] == _HELLO:
                self.take_hello(node, sender, message["number"] + 0)
            else:
                self.take_tc(node, sender, message)

    def on_failure(self, node: Node, packet: Any) -> None:
        """Section 13."""
        if self.states[node.agent]["link_feedback"]:
            peer = self.peers[node.agent, packet["next_hop"]]
            peer["heard_until_ns"] = peer["symmetric_until_ns"] = peer["selector_until_ns"] = 0

    # ---- Neighbors

    def write_hello(self, node: Node) -> None:
        """Section 6.2."""
        state, now_ns = self.states[node.agent], node.now_ns
        state["hellos"] += 1
        lists = self.lists[node.agent, state["hellos"] % _VERSIONS]
        lists[:_SELECTORS] = 0
        for other in range(len(self.states)):
            peer = self.peers[node.agent, other]
            if peer["listed_until_ns"] > now_ns:
                is_heard = max(peer["heard_until_ns"], peer["symmetric_until_ns"]) > now_ns
                include(lists[_HEARD if is_heard else _LOST], other)
                if peer["symmetric_until_ns"] > now_ns:
                    include(lists[_SYMMETRIC], other)
        self.choose_mprs(node, lists[_SYMMETRIC], lists[_MPRS])
        heard, symmetric = (
            count_common(lists[_HEARD], lists[_HEARD]),
            count_common(lists[_HEARD], lists[_SYMMETRIC]),
        )
        mprs, lost = count_common(lists[_MPRS], lists[_MPRS]), count_common(lists[_LOST], lists[_LOST])
        link_codes = (heard > symmetric) + (symmetric > mprs) + (mprs > 0) + (lost > 0)
        size_bytes = MESSAGE_HEADER_BYTES + WORD_BYTES * (1 + link_codes + heard + lost)
        self.write(node, _HELLO, node.agent, state["hellos"], size_bytes)

    def take_hello(self, node: Node, sender: int, number: int) -> None:
        """Sections 7.1.1, 8.2.1 and 8.4.1."""
        if self.states[sender]["hellos"] - number >= _VERSIONS // 2:
            return
        peer, lists = self.peers[node.agent, sender], self.lists[sender, number % _VERSIONS]
        until_ns = node.now_ns + HOLD_INTERVALS * self.states[sender]["hello_ns"]
        peer["hello"], peer["heard_until_ns"] = number, until_ns
        if contains(lists[_LOST], node.agent):
            peer["symmetric_until_ns"] = peer["selector_until_ns"] = 0
        elif contains(lists[_HEARD], node.agent):
            if peer["symmetric_until_ns"] <= node.now_ns:
                peer["symmetric_since_ns"] = node.now_ns
            peer["symmetric_until_ns"] = until_ns
            peer["listed_until_ns"] = until_ns + HOLD_INTERVALS * self.states[node.agent]["hello_ns"]
        peer["listed_until_ns"] = max(peer["listed_until_ns"], until_ns)
        if contains(lists[_MPRS], node.agent):
            peer["selector_until_ns"] = until_ns

    def choose_mprs(self, node: Node, neighbors: Ints, mprs: Ints) -> None:
        """Section 8.3.1: the neighbors that alone reach some two-hop neighbor, and then those that reach most."""
        uncovered, once, twice, count = self.pending, self.covered[0], self.covered[1], 0
        self.covered[:] = 0
        for place in range(len(neighbors)):
            word = neighbors[place]
            while word:
                self.visited[count] = lowest_member(word, place)
                word, count = word & (word - 1), count + 1
        for neighbor in self.visited[:count]:
            reached = self.lists[neighbor, self.hello_of(node, neighbor), _SYMMETRIC]
            for place in range(len(reached)):
                twice[place] |= once[place] & reached[place]
                once[place] |= reached[place] & ~neighbors[place]
        exclude(once, node.agent)
        for place in range(len(once)):
            uncovered[place] = once[place]
        while count_common(uncovered, uncovered):
            best, best_merit = NONE, (False, 0, 0)
            for neighbor in self.visited[:count]:
                reached = self.lists[neighbor, self.hello_of(node, neighbor), _SYMMETRIC]
                is_needed = False
                for place in range(len(reached)):
                    is_needed |= reached[place] & uncovered[place] & ~twice[place] != 0
                merit = is_needed, count_common(reached, uncovered), count_common(reached, once)
                if merit > best_merit:
                    best, best_merit = neighbor, merit
            include(mprs, best)
            for place in range(len(uncovered)):
                uncovered[place] &= ~self.lists[best, self.hello_of(node, best), _SYMMETRIC, place]

    def hello_of(self, node: Node, neighbor: int) -> int:
        """The version of its lists that this node last heard."""
        return self.peers[node.agent, neighbor]["hello"] % _VERSIONS  # type: ignore[no-any-return]

    # ---- Topology

    def write_tc(self, node: Node) -> None:
        """Section 9.3. A node that is no longer anyone's MPR says so, for as long as its last list holds."""
        state, count = self.states[node.agent], 0
        selectors = self.lists[node.agent, (state["tcs"] + 1) % _VERSIONS, _SELECTORS]
        selectors[:] = 0
        for other in range(len(self.states)):
            if self.peers[node.agent, other]["selector_until_ns"] > node.now_ns:
                include(selectors, other)
                count += 1
        if count:
            state["tc_until_ns"] = node.now_ns + HOLD_INTERVALS * state["tc_ns"]
        if node.now_ns < state["tc_until_ns"]:
            state["tcs"] += 1
            self.write(node, _TC, node.agent, state["tcs"], MESSAGE_HEADER_BYTES + WORD_BYTES * (1 + count))

    def take_tc(self, node: Node, sender: int, message: Any) -> None:
        """Sections 3.4.1 and 9.5."""
        origin, number = message["origin"] + 0, message["number"] + 0
        known, link = self.peers[node.agent, origin], self.peers[node.agent, sender]
        if number <= known["tc"] or origin == node.agent or link["symmetric_until_ns"] <= node.now_ns:
            return
        if self.states[origin]["tcs"] - number >= _VERSIONS // 2:
            return
        known["tc"] = number
        known["topology_until_ns"] = node.now_ns + HOLD_INTERVALS * self.states[origin]["tc_ns"]
        if link["selector_until_ns"] > node.now_ns:
            waiting = self.control.next_number(node.agent) - self.states[node.agent]["first_waiting"]
            if waiting in (0, _MOST_WAITING):
                node.set_timer(_FLUSH, 0 if waiting else self.jitter_ns(node, 0))
            self.write(node, _TC, origin, number, message["size_bytes"] + 0)

    # ---- Packets

    def jitter_ns(self, node: Node, draw: int) -> int:
        return int(node.uniform(draw) * JITTER_SHARE * self.states[node.agent]["hello_ns"])

    def write(self, node: Node, kind: int, origin: int, number: int, size_bytes: int) -> None:
        message = self.control.write(node.agent)
        message["kind"], message["origin"] = kind, origin
        message["number"], message["size_bytes"] = number, size_bytes

    def flush(self, node: Node) -> None:
        """Section 3.5: the messages that wait share as few packets as they fit in."""
        control, state = self.control, self.states[node.agent]
        end, size_bytes = control.next_number(node.agent), PACKET_HEADER_BYTES
        for after in range(state["first_waiting"] + 1, end + 1):
            size_bytes += control.message(node.agent, after - 1)["size_bytes"]
            if (
                after == end
                or size_bytes + control.message(node.agent, after)["size_bytes"] > control.room_bytes
            ):
                control.send(node, EVERYONE, state["first_waiting"], after, size_bytes)
                state["first_waiting"], size_bytes = after, PACKET_HEADER_BYTES
        node.cancel_timer(_FLUSH)

    def relay(self, node: Node, packet: Any) -> None:
        if needs_route(node, packet, self.states[node.agent]["hop_limit"]):
            next_hop = self.find_next_hop(node, packet["destination"] + 0)
            if next_hop != NONE:
                node.forward(packet, next_hop, 0)

    def find_next_hop(self, node: Node, destination: int) -> int:
        """Section 10, as a breadth-first search. It costs less than keeping a table up to date would."""
        self.pending[:] = -1
        exclude(self.pending, node.agent)
        first = end = 0
        for other in range(len(self.states)):
            peer = self.peers[node.agent, other]
            if peer["symmetric_until_ns"] > node.now_ns:
                exclude(self.pending, other)
                self.visited[end], end = other, end + 1
                self.first_hops[other], self.formed_ns[other] = other, peer["symmetric_since_ns"]
        while first < end:
            for reached in self.visited[first:end]:
                if belongs_to(node, reached, destination):
                    return self.first_hops[reached]  # type: ignore[no-any-return]
            first, end = end, self.visit_next_ring(node, first, end)
        return NONE

    def visit_next_ring(self, node: Node, first: int, end: int) -> int:
        """Add those that are one hop beyond this range of `visited`, and return its new end.

        The RFC leaves open which of several shortest ways is taken. Here it is the one whose first two hops are
        newest, since among nodes that move those have the longest to live.
        """
        unreached, farther, count = self.pending, self.covered[0], end
        for place in range(len(unreached)):
            farther[place] = unreached[place]
        for last in self.visited[first:end]:
            known, is_neighbor = self.peers[node.agent, last], first == 0
            if not is_neighbor and known["topology_until_ns"] <= node.now_ns:
                continue
            number, which = (known["hello"], _SYMMETRIC) if is_neighbor else (known["tc"], _SELECTORS)
            for place in range(len(farther)):
                word = self.lists[last, number % _VERSIONS, which, place] & farther[place]
                while word:
                    other, word, formed_ns = (
                        lowest_member(word, place),
                        word & (word - 1),
                        self.formed_ns[last],
                    )
                    if is_neighbor:  # about when its HELLOs began to list the other
                        formed_ns = max(formed_ns, self.peers[last, other]["symmetric_since_ns"])
                    if contains(unreached, other):
                        exclude(unreached, other)
                        self.visited[count], count = other, count + 1
                    elif formed_ns <= self.formed_ns[other]:
                        continue
                    self.first_hops[other], self.formed_ns[other] = self.first_hops[last], formed_ns
        return count


class OlsrSettings(RelayingModel):
    """Optimized Link State Routing (RFC 3626): every node keeps a shortest route to every other."""

    protocol: Literal["olsr"]
    hello_interval_s: Interval = setting(2.0, "HELLO_INTERVAL. A link is lost after three without a HELLO.")
    tc_interval_s: Interval = setting(5.0, "TC_INTERVAL. What a TC says holds for three of them.")
    link_feedback: bool = setting(
        False, "Whether a link is also lost as soon as the MAC gets no answer on it."
    )

    def build(self, context: RoutingContext) -> Layer:
        count, words = context.all_agents, words_for(context.all_agents)
        states = np.zeros(count, _STATE)
        states["hello_ns"], states["tc_ns"] = map(context.each_ns, ("hello_interval_s", "tc_interval_s"))
        states["hop_limit"], states["link_feedback"] = map(context.each, ("hop_limit", "link_feedback"))
        rules = Olsr(
            peers=context.new_table(_PEER, count, count),
            control=new_control(context, _MESSAGE, max(4 * count, 1024)),
            states=states,
            lists=context.new_table(np.int64, count, _VERSIONS, _SELECTORS + 1, words),
            pending=np.zeros(words, np.int64),
            covered=np.zeros((2, words), np.int64),
            visited=np.zeros(count, np.int64),
            first_hops=np.zeros(count, np.int64),
            formed_ns=np.zeros(count, np.int64),
        )
        return Layer(rules, timers=3)
