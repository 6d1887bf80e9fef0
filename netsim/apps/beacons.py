"""A team's beacons: each packet carries its origin's action, and whoever gets it remembers."""

from typing import Any, NamedTuple

from netsim.apps.source import Source
from netsim.core.arrays import Int32s, Ints
from netsim.layers.application import application
from netsim.layers.node import Node


class Knowledge(NamedTuple):
    """A team's own arrays. Agents past its players, such as a base, have no part in it."""

    actions: Ints
    memory: Int32s  # [receiver, origin]: the action last heard
    heard_ns: Ints  # likewise, when
    newest: Ints  # likewise, the number of that packet


@application
class Beacons(NamedTuple):
    source: Source
    team: Knowledge

    def on_start(self, node: Node) -> None:
        self.source.on_start(node)

    def on_timer(self, node: Node, timer: int) -> None:
        self.source.on_timer(node, timer)

    def on_room(self, node: Node) -> None:
        self.source.on_room(node)

    def on_sending(self, node: Node, packet: Any) -> None:
        if node.agent < len(self.team.actions):
            packet["content"] = self.team.actions[node.agent]

    def on_packet(self, node: Node, packet: Any) -> None:
        team, link = self.team, (node.agent, packet["origin"])
        # Over many hops, an older packet may come after a newer one.
        if max(node.agent, packet["origin"]) < len(team.actions) and packet["number"] >= team.newest[link]:
            team.memory[link], team.heard_ns[link], team.newest[link] = (
                packet["content"],
                node.now_ns,
                packet["number"],
            )
