"""No routing: one hop."""

from typing import Any, Literal, NamedTuple

from netsim.layers.layer import Layer
from netsim.layers.node import Node
from netsim.layers.routing import RoutingContext, RoutingModel, routing


@routing
class Direct(NamedTuple):
    unused: int = 0

    def on_send(self, node: Node, packet: Any) -> None:
        node.forward(packet, packet["destination"] + 0, 0)


class DirectSettings(RoutingModel):
    """Send straight to the destination, or to the member of its group that has the best link, and relay nothing."""

    protocol: Literal["direct"]

    def build(self, context: RoutingContext) -> Layer:
        return Layer(Direct())
