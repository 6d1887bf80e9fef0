"""Flooding."""

from typing import Any, Literal, NamedTuple

from netsim.core.environment import to_ns
from netsim.core.settings import Seconds, setting
from netsim.core.streams import branch, uniform
from netsim.layers.layer import Layer
from netsim.layers.node import Node
from netsim.layers.routing import RoutingContext, RoutingModel, routing
from netsim.spectrum.frames import EVERYONE

_JITTER_AIRTIMES = 20


@routing
class Flood(NamedTuple):
    jitter_ns: int
    key: int

    def on_send(self, node: Node, packet: Any) -> None:
        node.forward(packet, EVERYONE, 0)

    def on_receive(self, node: Node, packet: Any) -> None:
        if packet["destination"] != EVERYONE and not node.is_destination(packet):
            # By the packet, so that it waits as long here whichever copy came first.
            draw = uniform(branch(branch(self.key, packet["origin"] + 0), packet["number"]), node.agent)
            node.forward(packet, EVERYONE, int(draw * self.jitter_ns))


class FloodSettings(RoutingModel):
    """Every node but the destination broadcasts each packet once. A broadcast then goes to all nodes."""

    floods = True
    protocol: Literal["flood"]
    jitter_s: Seconds | None = setting(
        None, "A packet is passed on after a uniform wait of up to this. By default, 20 airtimes."
    )

    def build(self, context: RoutingContext) -> Layer:
        jitter_ns = _JITTER_AIRTIMES * context.longest_ns if self.jitter_s is None else to_ns(self.jitter_s)
        return Layer(Flood(jitter_ns, context.key))
