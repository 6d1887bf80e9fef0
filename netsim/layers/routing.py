"""What a routing protocol is told. It finds each packet's next hop.

    on_start(node)               the node was switched on, as at time 0
    on_timer(node, timer)
    on_send(node, packet)        from this node's application
    on_receive(node, packet)     from a neighbor, addressed to this node or to all; if it was for this node,
                                 it has been delivered already
    on_duplicate(node, packet)   in place of that, a packet that the node has had before; it is told apart only
                                 where some protocol `floods`
    on_failure(node, packet)     the MAC got no answer from the packet's next hop
    on_stop(node)                the node was switched off, and should release the packets that it holds

A protocol has only the methods that it needs. A packet that it neither forwards nor holds is dropped.
"""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

from netsim.core.arrays import Ints
from netsim.core.settings import Settings
from netsim.layers.layer import START, TIMER, Layer, contract
from netsim.layers.node import Node
from netsim.layers.port import Port

SEND, RECEIVE, DUPLICATE, FAILURE, STOP = range(2, 7)


def _dispatch(
    layer: Any,
    port: Port,
    event: int,
    detail: int,
    agent: int,
    key: int,
    call: int,
    first_timer: int,
    timers: int,
) -> float:
    node = Node(port, agent, port.state[0]["now_ns"], key, call, first_timer, timers)
    if event == SEND:
        layer.on_send(node, port.packets[detail])
    elif event == RECEIVE:
        layer.on_receive(node, port.packets[detail])
    elif event == DUPLICATE:
        layer.on_duplicate(node, port.packets[detail])
    elif event == FAILURE:
        layer.on_failure(node, port.packets[detail])
    elif event == TIMER:
        layer.on_timer(node, detail)
    elif event == START:
        layer.on_start(node)
    elif event == STOP:
        layer.on_stop(node)
    return 0.0


routing = contract(
    _dispatch, ("on_start", "on_timer", "on_send", "on_receive", "on_duplicate", "on_failure", "on_stop")
)


class RoutingContext(NamedTuple):
    """What a routing protocol is built for."""

    agents: Ints  # those that run it, in rising order
    all_agents: int  # how many there are
    longest_ns: int  # the longest airtime of the flows' frames
    key: int  # for draws that `node.uniform` does not suit
    parameters: Mapping[str, Any]  # the scenario's, for a user's protocol


class RoutingModel(Settings):
    """The [routing] table of a protocol."""

    # Whether it carries a broadcast to all nodes, and not just to the neighbors
    floods: ClassVar[bool] = False

    @abstractmethod
    def build(self, context: RoutingContext) -> Layer:
        """With the state of a new replication."""
