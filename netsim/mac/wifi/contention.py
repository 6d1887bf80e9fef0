"""Who may send next: the back-off of DCF, or one for each priority under EDCA.

A node has one timer, for the end of its shortest back-off. The idle slots that have passed are counted only when
the channel turns busy, and a node with no back-off does not watch the channel at all.
"""

from typing import Any, NamedTuple

import numpy as np

from netsim.core.arrays import Records
from netsim.core.environment import NEVER_NS
from netsim.core.jit import rules
from netsim.layers.node import Node
from netsim.mac.wifi.timing import ACCESS_TIMER, SIFS_NS, SLOT_NS, SLOWEST_ACK_NS
from netsim.phy.wifi import PREAMBLE_DETECTION_NS

CONTENDER = np.dtype(
    [(name, "i8") for name in ("due_ns", "nav_until_ns", "eifs_until_ns")]
    # `running` has a bit for each priority with a back-off, and `holds` counts the node's own exchanges and answers.
    + [(name, "i4") for name in ("channel", "running", "holds")]
    + [("is_busy", "?"), ("is_counting", "?")],
    align=True,
)
# A packet that finds the channel idle needs no back-off, unless it turns busy first: then `slots_if_busy` apply.
BACKOFF = np.dtype(
    [("start_ns", "i8")] + [(name, "i4") for name in ("slots", "slots_if_busy", "window")], align=True
)


@rules
class Contention(NamedTuple):
    categories: Records  # by priority
    lowest: int  # of the priorities in use
    highest: int
    is_edca: bool  # which also counts the slot that starts as the channel turns busy
    states: Records
    backoffs: Records  # [agent, priority]

    def reset(self, node: Node) -> None:
        state = self.states[node.agent]
        state["running"] = state["holds"] = state["nav_until_ns"] = state["eifs_until_ns"] = 0
        state["is_counting"] = False

    def request(self, node: Node, priority: int) -> None:
        """A packet is ready."""
        state, backoff = self.states[node.agent], self.backoffs[node.agent, priority]
        if state["running"] >> priority & 1:
            return
        backoff["window"] = self.categories[priority]["least_window"]
        backoff["slots"], backoff["slots_if_busy"] = 0, node.below(priority, backoff["window"] + 1)
        if not state["running"]:
            state["is_busy"] = True  # until it is told
            node.watch(state["channel"] + 0)
        elif state["is_counting"] and not state["is_busy"]:
            state["due_ns"] = min(state["due_ns"], self.start_count(node, priority))
            node.set_timer(ACCESS_TIMER, state["due_ns"] - node.now_ns)
        else:
            backoff["start_ns"] = NEVER_NS
            self.defer(backoff)
        state["running"] |= 1 << priority

    def back_off(self, node: Node, priority: int, has_failed: bool) -> None:
        """After every exchange, whether or not another packet waits."""
        backoff, category = self.backoffs[node.agent, priority], self.categories[priority]
        doubled = min(2 * backoff["window"] + 1, category["most_window"])
        backoff["window"] = doubled if has_failed else category["least_window"]
        backoff["slots"] = node.below(priority, backoff["window"] + 1)

    def withdraw(self, node: Node, priority: int) -> None:
        """Its back-off has run out with nothing to send."""
        state = self.states[node.agent]
        state["running"] &= ~(1 << priority)
        if not state["running"]:
            node.unwatch()

    def expire(self, node: Node) -> int:
        """At the timer: a bit for each priority whose back-off has run out. `resume` must follow."""
        state, expired = self.states[node.agent], 0
        for priority in range(self.lowest, self.highest + 1):
            backoff = self.backoffs[node.agent, priority]
            if backoff["start_ns"] + backoff["slots"] * SLOT_NS <= node.now_ns:
                expired |= 1 << priority
        self.freeze(node, node.now_ns)
        return int(expired & state["running"])

    def sense(self, node: Node, is_busy: bool) -> None:
        state, noticed_ns = self.states[node.agent], node.now_ns + PREAMBLE_DETECTION_NS - 2
        state["is_busy"] = is_busy
        if not is_busy:
            self.resume(node)
        elif not (state["is_counting"] and state["due_ns"] <= noticed_ns):  # or else it collides
            self.freeze(node, noticed_ns)

    def overhear(self, node: Node, reserved_ns: int) -> None:
        state = self.states[node.agent]
        state["nav_until_ns"], state["eifs_until_ns"] = (
            max(state["nav_until_ns"], node.now_ns + reserved_ns),
            0,
        )

    def leave_room_for_ack(self, node: Node) -> None:
        """EIFS: a frame that this node could not decode may have reached its receiver."""
        self.states[node.agent]["eifs_until_ns"] = node.now_ns + SIFS_NS + SLOWEST_ACK_NS

    def hold(self, node: Node) -> None:
        self.states[node.agent]["holds"] += 1
        self.freeze(node, node.now_ns)

    def release(self, node: Node) -> None:
        self.states[node.agent]["holds"] -= 1
        self.resume(node)

    def tune(self, node: Node, channel: int) -> None:
        state = self.states[node.agent]
        self.freeze(node, node.now_ns)
        state["channel"], state["is_busy"], state["nav_until_ns"] = channel, True, 0
        node.tune(channel)
        if state["running"]:
            node.watch(channel)

    def freeze(self, node: Node, at_ns: int) -> None:
        state = self.states[node.agent]
        for priority in range(self.lowest, self.highest + 1):
            backoff = self.backoffs[node.agent, priority]
            if state["is_counting"] and at_ns >= backoff["start_ns"]:
                passed = (at_ns - backoff["start_ns"]) // SLOT_NS + self.is_edca
                backoff["slots"] = max(backoff["slots"] - passed, 0)
            self.defer(backoff)
        if state["is_counting"]:
            state["is_counting"] = False
            node.cancel_timer(ACCESS_TIMER)

    def resume(self, node: Node) -> None:
        state = self.states[node.agent]
        if state["is_busy"] or state["holds"] or state["is_counting"] or not state["running"]:
            return
        state["is_counting"], state["due_ns"] = True, NEVER_NS
        for priority in range(self.lowest, self.highest + 1):
            if state["running"] >> priority & 1:
                state["due_ns"] = min(state["due_ns"], self.start_count(node, priority))
        node.set_timer(ACCESS_TIMER, state["due_ns"] - node.now_ns)

    def start_count(self, node: Node, priority: int) -> int:
        """Returns when the back-off will run out, if the channel stays idle."""
        state, backoff = self.states[node.agent], self.backoffs[node.agent, priority]
        if state["nav_until_ns"] > node.now_ns:
            self.defer(backoff)
        idle_ns = max(node.now_ns, max(state["nav_until_ns"], state["eifs_until_ns"]))
        backoff["start_ns"] = idle_ns + self.categories[priority]["aifs_ns"]
        return int(backoff["start_ns"] + backoff["slots"] * SLOT_NS)

    def defer(self, backoff: Any) -> None:
        backoff["slots"] += backoff["slots_if_busy"]
        backoff["slots_if_busy"] = 0
