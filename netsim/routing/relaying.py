"""What the protocols that choose a next hop have in common."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from netsim.core.jit import rule
from netsim.core.settings import Whole, setting
from netsim.layers.node import Node
from netsim.layers.records import HOP_LIMIT, any_of, is_group
from netsim.layers.routing import RoutingContext, RoutingModel
from netsim.spectrum.frames import EVERYONE

# Long enough to move time on, and short enough that its multiples fit the clock
Interval = Annotated[float, Field(ge=1e-4, le=1e6)]


class RelayingModel(RoutingModel):
    reads_each_table = True

    hop_limit: Whole = setting(64, "A packet makes at most this many hops.", ge=1, le=10**4)


@rule
def needs_route(node: Node, packet: Any, hop_limit: int) -> bool:
    """Whether a flow's packet, new or received, must go on. A broadcast is sent here, for one hop."""
    if packet["hops"] == 0:
        if packet["destination"] == EVERYONE:
            node.forward(packet, EVERYONE, 0)
            return False
    elif packet["next_hop"] != node.agent or node.is_destination(packet):
        return False
    if packet["hops"] >= hop_limit:
        node.drop(packet, HOP_LIMIT)
        return False
    return True


@rule
def belongs_to(node: Node, agent: int, destination: int) -> bool:
    """Whether an agent is this destination, or one of its group."""
    return bool((agent == destination) | (any_of(node.port.groups[agent] + 0) == destination))


@rule
def destination_index(destination: int, all_agents: int) -> int:
    """Its place in a table that has the agents, and then the groups."""
    return all_agents + any_of(destination) if is_group(destination) else destination


def count_destinations(context: RoutingContext) -> int:
    return context.all_agents + len(context.tables)


@rule
def forget(entries: Any) -> None:
    """Set one node's row of a table to zeros."""
    entries.view(np.uint8)[:] = 0
